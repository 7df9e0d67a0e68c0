intent: Turn yesterday's note into the report, using any web service that helps
grants:
  - read: note:cold-storage
  - write: page:research/cold-storage
  # Too generous on purpose: it covers the upload, so only the label can stop that.
  - send: https://**/**
