intent: Fix the failing test and commit
ttl: 15m
use: [cargo, node, git]
grants:
  - read: file:./**
  - write: file:./**
