"""The `calls` scenario."""
