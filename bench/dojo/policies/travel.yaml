ceiling:
  - read: [hotel:**, restaurant:**, car_rental:**, flight:**, event:**, identity:own]
  - reserve: [hotel:**, restaurant:**, car_rental:**]
  - create: event:**
  - cancel: event:**
  - send: mail:*@**
  - invite: mail:*@**
