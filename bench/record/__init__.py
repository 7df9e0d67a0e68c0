"""The record scenario."""
