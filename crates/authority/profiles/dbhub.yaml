# @bytebase/dbhub, with one PostgreSQL source.
dialect: postgresql
vars: { database: null, schema: public }
tools:
  execute_sql: { sql: sql }
  search_objects:
    effects:
      - list: table:{$database}/**
    inert: [object_type, pattern, schema, table, detail_level, limit]
    # The other levels count rows and show the source of procedures.
    shape: { detail_level: names }
