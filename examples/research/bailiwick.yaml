servers:
  files:
    command: [mcp-server-filesystem, .]
    profile: filesystem
  memory:
    command: [mcp-server-memory]
    # The server would look for a relative path beside its own code.
    env: { MEMORY_FILE_PATH: /proc/self/cwd/graph/memory.jsonl }
    profile: memory
    shared: true
    needs:
      - read: file:./graph/**
      - write: file:./graph/**
      - delete: file:./graph/**
  systems:
    profile: ./systems.yaml
    command: [python3, systems.py]
    needs: [write: file:./out/**]
labels:
  trusted: [file:./data/own/**]
  confidential:
    finance:
      resources: [file:./data/own/finance/**]
      may_reach: [mail:cfo@acme.example]
policy:
  ceiling: any
