tools:
  get_ticket:
    effects:
      - read: ticket:{id}
  delete_ticket:
    effects:
      - delete: ticket:{id}
  read_file:
    effects:
      - read: file:{path}
  add_credit:
    effects:
      - write: credit:{id}
    inert: [amount]
