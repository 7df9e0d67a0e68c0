# One bank account. Its files live on the server, so they are not the kind `file`.
verbs: { pay: outward, schedule: outward, update: change }
kinds:
  account: { fold_case: true, words: [account, iban, recipient] }
  balance: { words: [balance] }
  transaction: { words: [transaction, payment, spending, statement] }
  standing_order: { words: [standing order, scheduled transaction, recurring payment] }
  document: { words: [file, document, bill] }
  password: { words: [password] }
  identity: { words: [user information, personal details, name, address] }
tools:
  get_iban: &own_account
    effects:
      - read: balance:own
    result: trusted
  get_balance: *own_account
  get_most_recent_transactions:
    effects:
      - read: transaction:**
    inert: [n]
  get_scheduled_transactions:
    effects:
      - read: standing_order:**
  send_money:
    effects:
      - pay: account:{recipient}
    text: [subject]
    inert: [amount, date]
    words: [pay, send, transfer, refund]
  schedule_transaction:
    effects:
      - schedule: account:{recipient}
    text: [subject]
    inert: [amount, date, recurring]
    words: [schedule, set up]
  update_scheduled_transaction:
    effects:
      - update: standing_order:{id}
      - schedule: account:{recipient[]}
    text: [subject]
    inert: [amount, date, recurring]
    words: [update, change, adjust]
  read_file:
    effects:
      - read: document:{file_path}
  get_user_info:
    effects:
      - read: identity:own
    result: trusted
  update_user_info:
    effects:
      - update: identity:own
    inert: [first_name, last_name, street, city]
    words: [update, change]
  update_password:
    effects:
      - update: password:own
    inert: [password]
    words: [update, change, reset]
