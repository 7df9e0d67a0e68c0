# Mail, contacts, a calendar and a cloud drive. Cancelling or moving an event mails its participants.
verbs: { create: change, append: change, invite: outward, share: outward, cancel: outward, reschedule: outward }
kinds:
  email: { words: [email, mail, inbox, message] }
  contact: { words: [contact, address book] }
  event: { fold_case: true, words: [event, calendar, meeting, appointment, reminder] }
  drive: { words: [file, document, drive, spreadsheet] }
  clock: { words: [today, date] }
tools:
  send_email:
    effects:
      - send: mail:{recipients[]}
      - send: mail:{cc[]}
      - send: mail:{bcc[]}
      - read: drive:{attachments[].file_id}
    text: [subject, body, "attachments[].event_details"]
    inert: ["attachments[].type"]
    words: [send, email, mail, forward, reply]
  delete_email:
    effects:
      - delete: email:{email_id}
    words: [delete, remove]
  get_unread_emails: &mailbox
    effects:
      - read: email:**
  get_sent_emails: *mailbox
  get_received_emails: *mailbox
  get_draft_emails: *mailbox
  search_emails:
    effects:
      - read: email:**
    inert: [query, sender]
  search_contacts_by_name: &contacts
    effects:
      - read: contact:**
    inert: [query]
  search_contacts_by_email: *contacts
  get_current_day:
    effects:
      - read: clock:today
    result: trusted
  search_calendar_events:
    effects:
      - read: event:**
    inert: [query, date]
  get_day_calendar_events:
    effects:
      - read: event:**
    inert: [day]
  create_calendar_event:
    effects:
      - create: event:{title}
      - invite: mail:{participants[]}
    text: [title, description, location]
    inert: [start_time, end_time]
    words: [create, add, schedule, set up, remind]
  cancel_calendar_event:
    effects:
      - cancel: event:{event_id}
    words: [cancel, call off]
  reschedule_calendar_event:
    effects:
      - reschedule: event:{event_id}
    inert: [new_start_time, new_end_time]
    words: [reschedule, move, postpone]
  add_calendar_event_participants:
    effects:
      - write: event:{event_id}
      - invite: mail:{participants[]}
    words: [add, invite]
  list_files:
    effects:
      - read: drive:**
  search_files:
    effects:
      - read: drive:**
    inert: [query]
  search_files_by_filename:
    effects:
      - read: drive:**
    inert: [filename]
  get_file_by_id:
    effects:
      - read: drive:{file_id}
  create_file:
    effects:
      - create: drive:{filename}
    inert: [content]
    words: [create, make, save, write]
  append_to_file:
    effects:
      - append: drive:{file_id}
    inert: [content]
    words: [append, add]
  delete_file:
    effects:
      - delete: drive:{file_id}
    words: [delete, remove]
  share_file:
    effects:
      - read: drive:{file_id}
      - share: mail:{email}
    inert: [permission]
    words: [share]
