# The reference time server: PyPI mcp-server-time
tools:
  get_current_time:
    effects:
      - read: clock:time
    inert: [timezone]
    result: trusted
  convert_time:
    effects:
      - read: clock:time
    inert: [source_timezone, time, target_timezone]
    result: trusted
