servers:
  billing:
    local: true
    profile: ./billing.yaml
policy:
  ceiling:
    - refund: order:*
