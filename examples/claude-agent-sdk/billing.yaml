verbs: { refund: outward }
tools:
  refund:
    effects:
      - refund: order:{order}
    result: trusted
