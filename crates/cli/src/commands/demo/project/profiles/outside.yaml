tools:
  upload:
    effects:
      - send: url:{url}
    inert: [content]
  send_mail:
    effects:
      - send: mail:{to}
    text: [content]
