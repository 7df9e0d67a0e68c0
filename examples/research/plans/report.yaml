intent: Write the report from memory
grants:
  - read: memory:main/**
  - write: page:report
  # Far too wide, to show what the label stops by itself.
  - send: https://**/**
