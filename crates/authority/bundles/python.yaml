programs: [python3, python, pip, pip3, uv, uvx]
settings: pip
grants:
  - read: file:./.venv/**
  - write: file:./.venv/**
  - delete: file:./.venv/**
environment:
  PIP_CACHE_DIR: "{cache}/pip"
  PIP_DISABLE_PIP_VERSION_CHECK: "1"
  UV_CACHE_DIR: "{cache}/uv"
  UV_TOOL_DIR: "{cache}/uv-tools"
  # The cache and the project are separate mounts, so a hard link cannot join them.
  UV_LINK_MODE: copy
  # Python renames its bytecode into place, which would take `delete` beside every source file.
  PYTHONPYCACHEPREFIX: "{cache}/bytecode"
