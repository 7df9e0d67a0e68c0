kinds: { note: { private: true } }
tools:
  remember:
    effects:
      - write: note:{note}
    inert: [content]
    result: trusted
  recall:
    effects:
      - read: note:{note}
    # Any distrust is thus inherited from the run that wrote the note.
    result: trusted
