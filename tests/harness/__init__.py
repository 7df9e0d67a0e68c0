"""Drives the built `bailiwick` binary as its users do: through files, commands and HTTP."""

from .agent import Agent, ToolResult
from .backends import Backend
from .mock_server import LEGACY, MODERN
from .project import BINARY, DATA, PEERS, REPOSITORY, Gateway, Project
from .waiting import at_once, eventually

__all__ = [
    "BINARY",
    "DATA",
    "LEGACY",
    "MODERN",
    "PEERS",
    "REPOSITORY",
    "Agent",
    "Backend",
    "Gateway",
    "Project",
    "ToolResult",
    "at_once",
    "eventually",
]
