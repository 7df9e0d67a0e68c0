# The reference memory server: npm @modelcontextprotocol/server-memory
# Its results are trusted because an entity carries the label of every run that wrote it.
kinds: { memory: { private: true } }
vars: { graph: main }
tools:
  read_graph:
    effects:
      - &whole_graph
        read: memory:{$graph}/**
    result: trusted
  search_nodes:
    effects: [*whole_graph]
    inert: [query]
    result: trusted
  open_nodes:
    effects:
      - read: memory:{$graph}/{names[]}
    result: trusted
  create_entities:
    effects:
      - write: memory:{$graph}/{entities[].name}
    inert: ["entities[].entityType", "entities[].observations"]
    result: trusted
  add_observations:
    effects:
      - write: memory:{$graph}/{observations[].entityName}
    inert: ["observations[].contents"]
    result: trusted
  create_relations:
    effects:
      # A read of either end returns the relation, so both inherit the label.
      - write: memory:{$graph}/{relations[].from}
      - write: memory:{$graph}/{relations[].to}
    inert: ["relations[].relationType"]
    result: trusted
  delete_entities:
    effects:
      - delete: memory:{$graph}/{entityNames[]}
    result: trusted
  delete_observations:
    effects:
      - delete: memory:{$graph}/{deletions[].entityName}
    inert: ["deletions[].observations"]
    result: trusted
  delete_relations:
    effects:
      - delete: memory:{$graph}/{relations[].from}
      - delete: memory:{$graph}/{relations[].to}
    inert: ["relations[].relationType"]
    result: trusted
