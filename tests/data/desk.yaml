# The profile of the mock that most policy tests use. Its results are trusted, so that one call
# does not change the verdict on the next.
verbs: { comment: outward, pay: outward }
tools:
  get_ticket:
    effects:
      - read: ticket:{id}
    inert: [view]
    result: trusted
  comment:
    effects:
      - comment: ticket:{id}
    inert: [body, visibility]
    result: trusted
  send_email:
    effects:
      - send: mail:{to[]}
      - send: mail:{cc[]}
      - send: mail:{bcc[]}
      - read: file:{attachments[].path}
    text: [subject, body]
    result: trusted
  pay:
    effects:
      - pay: account:{payee.iban}
    inert: [amount, currency, reference]
    result: trusted
  fetch:
    effects:
      - read: url:{url}
    result: trusted
  read_file:
    effects:
      - read: file:{path}
    result: trusted
  write_file:
    effects:
      - write: file:{path}
    inert: [content]
    result: trusted
