kinds: { page: { private: true } }
tools:
  write_page:
    effects:
      - write: page:{page}
    inert: [content]
    result: trusted
