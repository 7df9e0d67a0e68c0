# The reference filesystem server: npm @modelcontextprotocol/server-filesystem
relative_paths: first_directory
tools:
  read_file: &read_text
    effects:
      - read: file:{path}
    inert: [head, tail]
  read_text_file: *read_text
  read_media_file:
    effects:
      - read: file:{path}
  read_multiple_files:
    effects:
      - read: file:{paths[]}
  get_file_info:
    effects:
      - list: file:{path}
  list_directory:
    effects:
      - list: file:{path}
  list_directory_with_sizes:
    effects:
      - list: file:{path}
    inert: [sortBy]
  directory_tree:
    effects:
      - list: file:{path}/**
    inert: [excludePatterns]
    filter: tree
  search_files:
    effects:
      - list: file:{path}/**
    inert: [pattern, excludePatterns]
    filter: lines
  list_allowed_directories:
    effects:
      - list: roots:filesystem
    result: trusted
  write_file:
    effects:
      - write: file:{path}
    inert: [content]
    result: trusted
  edit_file:
    effects:
      # It returns a diff, even on a dry run.
      - read: file:{path}
      - write: file:{path}
    inert: [edits, dryRun]
  create_directory:
    effects:
      - write: file:{path}
    result: trusted
  move_file:
    effects:
      - read: file:{source}/**
      - delete: file:{source}/**
      - write: file:{destination}/**
        like: source
    result: trusted
