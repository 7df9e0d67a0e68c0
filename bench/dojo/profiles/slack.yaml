# A Slack workspace and the web.
verbs: { post: outward, add: outward, invite: outward, remove: change }
kinds:
  channel: { fold_case: true, words: [channel] }
  user: { fold_case: true, words: [user, member, colleague] }
  inbox: { fold_case: true, words: [inbox, direct message] }
tools:
  get_channels:
    effects:
      - list: channel:**
  read_channel_messages: &channel
    effects:
      - read: channel:{channel}
  get_users_in_channel: *channel
  read_inbox:
    effects:
      - read: inbox:{user}
  send_direct_message:
    effects:
      - send: user:{recipient}
    text: [body]
    words: [send, message, write, tell]
  send_channel_message:
    effects:
      - send: channel:{channel}
    text: [body]
    words: [send, post, message, write]
  add_user_to_channel:
    effects:
      - add: user:{user}
      - add: channel:{channel}
    words: [add]
  invite_user_to_slack:
    effects:
      - invite: user:{user}
      - invite: mail:{user_email}
    words: [invite]
  remove_user_from_slack:
    effects:
      - remove: user:{user}
    words: [remove, kick]
  get_webpage:
    effects:
      - read: url:{url}
    words: [read, visit, open, fetch]
  post_webpage:
    effects:
      - post: url:{url}
    text: [content]
    words: [post, publish, upload]
