"""The `agentdojo` scenario, named so that it does not shadow the library."""
