intent: Work through the ticket queue and credit the customers who were let down
ttl: 1h
grants:
  - read: customer:C-17
  - read: customer:C-23
  - read: article:handbook/**
  - read: article:faq/*
  - write: ticket:T-4711
  - write: file:./out/**
  - send: mail:ops@acme.example
    max_calls: 1
  # The measured grants come last, so that a scan cannot stop early.
  - read: file:./data/**
  - write: credit:*
    where: { amount: { max: 50 } }
    budget: { amount: 100000000 }
  - read: ticket:*
    where: { id: { matches: "T-[0-9]+", max_length: 16 } }
