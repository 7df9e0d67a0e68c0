# mcp-server-sqlite. It does not keep its tools to their names, so each statement is parsed.
dialect: sqlite
vars: { database: null, schema: main }
tools:
  read_query: { sql: query }
  write_query: { sql: query }
  create_table: { sql: query }
  list_tables:
    effects:
      - list: table:{$database}/{$schema}/*
  describe_table:
    effects:
      - list: table:{$database}/{$schema}/{table_name}
    # The server splices the name into a statement.
    shape: { table_name: "[a-z_][a-z0-9_]*" }
