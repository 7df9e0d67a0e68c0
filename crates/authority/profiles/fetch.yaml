# The reference fetch server: PyPI mcp-server-fetch
# It follows redirects by itself, so the proxy decides each request that it makes.
tools:
  fetch:
    effects:
      - read: url:{url}
    inert: [max_length, start_index, raw]
