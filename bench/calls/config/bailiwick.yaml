servers:
  desk:
    url: http://$backend/mcp
    profile: ./desk.yaml
policy:
  ceiling:
    - read: [ticket:*, customer:*, article:**, file:./data/**]
    - write: [credit:*, ticket:*, file:./out/**]
    - delete: ticket:*
    - send: mail:*@acme.example
  never:
    - read: ticket:T-0
    - read: file:**/.env
