servers:
  desk:
    command: [python3, desk.py]
    profile: ./profiles/desk.yaml
    needs:
      - read: file:./data/**
      - write: file:./data/**
policy:
  ceiling:
    - read: [ticket:*, orders:*]
    - send: mail:*@customer.example
    - note: ticket:*
    - write: note:*
    - deploy: service:*
      confirm: true
