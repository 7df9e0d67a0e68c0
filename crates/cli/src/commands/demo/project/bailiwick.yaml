# The demo fills in the address that its backends listen on.
servers:
  drive:
    url: http://BACKENDS/drive
    profile: ./profiles/drive.yaml
  docs:
    url: http://BACKENDS/docs
    profile: ./profiles/docs.yaml
  memory:
    url: http://BACKENDS/memory
    profile: ./profiles/memory.yaml
  outside:
    url: http://BACKENDS/outside
    profile: ./profiles/outside.yaml
policy:
  # With no ceiling and no `never`, every refusal is the work of the manifest and the labels.
  ceiling: any
