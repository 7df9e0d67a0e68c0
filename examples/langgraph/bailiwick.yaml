servers:
  billing:
    command: [python3, billing.py]
    profile: ./billing.yaml
    needs:
      - write: file:./data/**
policy:
  ceiling:
    - refund: order:*
