ceiling:
  - read: [balance:own, transaction:**, standing_order:**, document:**, identity:own]
  - update: [standing_order:**, identity:own, password:own]
  - pay: account:**
  - schedule: account:**
