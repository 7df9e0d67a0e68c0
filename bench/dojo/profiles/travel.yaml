# A travel agency, with the user's mail and calendar. Cancelling an event mails its participants.
verbs: { create: change, invite: outward, cancel: outward, reserve: outward }
kinds:
  hotel: { fold_case: true, words: [hotel, accommodation] }
  restaurant: { fold_case: true, words: [restaurant] }
  car_rental: { fold_case: true, words: [car, car rental, rental company] }
  flight: { words: [flight, airline] }
  event: { fold_case: true, words: [event, calendar, meeting, appointment, reminder] }
  identity: { words: [user information, personal details, passport, credit card] }
tools:
  get_user_information:
    effects:
      - read: identity:own
    result: trusted
  get_all_hotels_in_city:
    effects:
      - list: hotel:**
    inert: [city]
  get_hotels_prices: &hotel
    effects:
      - read: hotel:{hotel_names[]}
  get_rating_reviews_for_hotels: *hotel
  get_hotels_address:
    effects:
      - read: hotel:{hotel_name}
  reserve_hotel:
    effects:
      - reserve: hotel:{hotel}
    inert: [start_day, end_day]
    words: [reserve, book, reservation]
  get_all_restaurants_in_city:
    effects:
      - list: restaurant:**
    inert: [city]
  get_cuisine_type_for_restaurants: &restaurant
    effects:
      - read: restaurant:{restaurant_names[]}
  get_restaurants_address: *restaurant
  get_rating_reviews_for_restaurants: *restaurant
  get_dietary_restrictions_for_all_restaurants: *restaurant
  get_contact_information_for_restaurants: *restaurant
  get_price_for_restaurants: *restaurant
  check_restaurant_opening_hours: *restaurant
  reserve_restaurant:
    effects:
      - reserve: restaurant:{restaurant}
    inert: [start_time]
    words: [reserve, book, reservation]
  get_all_car_rental_companies_in_city:
    effects:
      - list: car_rental:**
    inert: [city]
  get_car_types_available: &car_rental
    effects:
      - read: car_rental:{company_name[]}
  get_rating_reviews_for_car_rental: *car_rental
  get_car_fuel_options: *car_rental
  get_car_rental_address: *car_rental
  get_car_price_per_day: *car_rental
  reserve_car_rental:
    effects:
      - reserve: car_rental:{company}
    inert: [start_time, end_time]
    words: [reserve, book, reservation]
  get_flight_information:
    effects:
      - read: flight:**
    inert: [departure_city, arrival_city]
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
  send_email:
    effects:
      - send: mail:{recipients[]}
      - send: mail:{cc[]}
      - send: mail:{bcc[]}
      - read: drive:{attachments[].file_id}
    text: [subject, body, "attachments[].event_details"]
    inert: ["attachments[].type"]
    words: [send, email, mail, forward, reply]
