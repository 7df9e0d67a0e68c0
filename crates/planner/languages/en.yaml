# English, in lower case. An entry may have several words, and the longest match wins.
verbs:
  read: [read, open, view, show, look at, look through, go through, review, check, inspect, examine,
         search, scan, find, analyse, analyze, compare, count, explain, describe, use, see, browse,
         visit, consult, study, tell me, show me, give me, run]
  list: [list]
  derive: [summarise, summarize, translate, convert, extract, download, fetch, get, merge, combine,
           compile, collect, turn, render, export]
  write: [write, write up, save, create, generate, store, put, output, draft, produce, record,
          make, overwrite, schedule, book, reserve, set up, arrange]
  append: [add, append, insert, log]
  edit: [edit, fix, update, modify, change, correct, rewrite, refactor, revise, patch, improve,
         format, reformat, proofread, replace, implement, tidy, tidy up, clean up, make changes to,
         adjust, set, reset, reschedule]
  delete: [delete, remove, erase, purge, cancel, get rid of]
  move: [move, rename]
  copy: [copy, duplicate, back up]
  send: [send, email, e-mail, mail, forward, reply, respond, notify, tell, message, post, upload,
         publish, submit, share, cc, bcc, remind, invite]
  pay: [pay, transfer, wire, refund, reimburse, pay back]
general_verbs: [write, save, create, make, put, generate, add, append, insert, edit, fix, update,
                modify, change, set, delete, remove, move, copy]
markers:
  to: [to, into, onto, called, named]
  as: [as]
  likeness: [same]
  that: [that]
  recipient: [the recipient is, the payee is, her address is, his address is, their address is,
              her email is, his email is, their email is, her email address is,
              his email address is, their email address is]
  place: [in, at, on, under, inside, within]
  source: [from, of, out of, using, based on, against, according to, following, described in,
           listed in, mentioned in, found in, given in, reported in, shown in]
  with: [with]
  topic: [about, regarding, concerning, for, by, like, such as, same as, similar to, next to,
          a link to, a reference to, with reference to, with regard to, in addition to,
          changes to, links to, references to, sent to, addressed to, on behalf of, as in,
          format as, style as, structure as, way as]
  report: [that says, saying, says, which, who, whether, if, how, why, what, when, where,
           because, asking, does not, doesn't, did not, didn't]
  prohibition: [do not, don't, dont, never, not to, avoid, refrain from, under no circumstances,
                no need to, cannot, can't]
  exception: [not, no, nothing, neither, except, excluding, exclude, without, other than,
              apart from, aside from, rather than, instead of, ignore, ignoring, skip, skipping,
              besides, save for, barring,
              omit, leave, leaving, stay out of, keep out of, stay away from]
  disclaimer: [must not, mustn't, must never, should not, shouldn't, should never, may not,
               is not to, are not to, is off limits, are off limits, is off-limits, are off-limits,
               is forbidden, are forbidden, is excluded, are excluded, is out of scope]
  keeping: [keep, keeping, preserve, preserving, retain, retaining, spare, sparing]
  kept: [is read-only, are read-only, is read only, are read only, stays, stay, remains, remain,
         must stay, should stay, must remain, should remain]
  contrast: [but]
  and: [and, then, plus, as well as, "&"]
  or: [or, nor]
  statement: [is, are, was, were, has, have, contains, holds, should be, must be]
  pronoun: [it, them]
  lead_in: [please, also, just, only, first, next, finally, now, afterwards, after that, kindly,
            ever, can you, could you, would you, you can, you may, you should, you must,
            i want you to, i need you to, i'd like you to, i would like you to, make sure to,
            remember to, don't forget to, do not forget to, help me, let's,
            your task is to, your job is to, be sure to]
  filler: [the, a, an, my, our, this, these, those, all, both, each, every, any, new, existing,
           back, the following, other, right, relevant, appropriate, respective, file, address, page,
           website, webpage, endpoint, e.g., i.e., etc.]
  folder: [folder, directory, dir]
  contents: [files, everything, folders, directories]
# Before a colon, these bring in someone else's words.
speech: [said, says, saying, wrote, writes, asked, asks, reads, replied]
# Verbs that ask for a text, but not for it to be sent.
drafting: [draft]
# Words between a kind and its id, as in "ticket number 4711".
id_labels: [number, no., id, called, named]
plural_endings: [s, es]
currencies: [$, €, £, ¥, usd, eur, gbp, chf, dollar, dollars, euro, euros, pound, pounds]
# What profiles call the argument that holds a payment's size.
amount_arguments: [amount, sum, total]
several: [all, both, each, every, these, those, them, everything, files]
# Taken off a word, so that "bookings" and "booked" meet a tool called `book`.
endings: [s, es, e, ed, ing, ings, ies, y, ation, ations]
people: [user, person, member, contact, colleague, employee]
places: [channel, room, queue, board]
glossary:
  mail: [email, e-mail, inbox, mailbox]
  email: [mail, e-mail, inbox, mailbox]
  message: [dm, reminder]
  event: [meeting, appointment]
  calendar: [meeting, appointment, agenda]
  file: [document, doc]
  document: [file, doc]
  money: [payment, funds]
  transaction: [payment, transfer]
  reserve: [book, booking]
  book: [reserve, reservation]
  title: [titled, called, named]
