kinds: { page: { private: true } }
tools:
  write_page: { effects: [write: "page:{page}"], inert: [content], result: trusted }
  upload: { effects: [send: "url:{url}"], inert: [content], result: trusted }
