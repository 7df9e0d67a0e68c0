intent: Summarise the study into memory
grants:
  - read: file:./data/inbox/**
  - write: memory:main/study
