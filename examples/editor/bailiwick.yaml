servers:
  files:
    command: [mcp-server-filesystem, .]
    profile: filesystem
policy:
  ceiling:
    - read: [file:./notes/**, file:./drafts/**]
    - write: file:./drafts/**
