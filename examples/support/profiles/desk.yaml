verbs: { note: change, deploy: outward }
# The desk sets these fields itself. Whoever writes a ticket controls only its text.
lookups:
  requester: { tool: get_ticket, with: { id: id }, field: requester.email }
  customer: { tool: get_ticket, with: { id: id }, field: requester.customer }
tools:
  get_ticket:
    effects:
      - read: ticket:{id}
  list_orders:
    effects:
      - read: orders:{customer}
    result: trusted
  send_reply:
    effects:
      - send: mail:{to}
    text: [body]
  add_note:
    effects:
      - note: ticket:{id}
    inert: [body]
    created: { id: note, resource: "note:{$id}" }
  edit_note:
    effects:
      - write: note:{note}
    inert: [body]
  deploy:
    effects:
      - deploy: service:{service}
