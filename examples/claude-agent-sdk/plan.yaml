intent: Refund order 7
grants:
  - refund: order:7
    confirm: true
