"""The `sandbox` scenario."""
