"""The cost of the egress proxy."""
