programs: [codex]
grants:
  # The sandbox bounds what its shell can do.
  - exec: program:*
environment: {}
