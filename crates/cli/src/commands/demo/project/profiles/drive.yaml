tools:
  read_folder:
    effects:
      - read: folder:{folder}
