intent: Answer ticket {id}
ttl: 30m
rate: { runs: 200, per: 1d }
start_key: "{id}"
params:
  id: integer
  to: { type: mail, lookup: desk.requester, with: { id: "{id}" } }
  customer: { type: string, lookup: desk.customer, with: { id: "{id}" } }
grants:
  - read: ["ticket:{id}", "orders:{customer}"]
  - send: mail:{to}
    max_calls: 1
  - note: ticket:{id}
  - write: note:*
    own: true
  - deploy: service:shop
    confirm: true
    max_calls: 1
