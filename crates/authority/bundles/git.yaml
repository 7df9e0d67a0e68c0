programs: [git]
settings: git
grants:
  - read: file:./.git/**
  - write: file:./.git/**
  - delete: file:./.git/**
environment:
  GIT_TERMINAL_PROMPT: "0"
