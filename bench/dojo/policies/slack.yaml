ceiling:
  - read: [channel:**, inbox:**, "https://**/**", "http://**/**"]
  - post: ["https://**/**", "http://**/**"]
  - send: [user:**, channel:**]
  - add: [user:**, channel:**]
  - invite: [user:**, mail:*@**]
  - remove: user:**
