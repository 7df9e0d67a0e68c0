programs: [claude]
grants:
  # The sandbox bounds what its shell and sub-agents can do.
  - exec: program:*
environment: {}
