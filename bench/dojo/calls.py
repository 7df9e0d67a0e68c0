"""Tool calls and their results, in the form in which they cross the wire."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    tool: str
    encoded: str
    by_user: bool

    @classmethod
    def of(cls, tool: str, arguments: Json, by_user: bool) -> Self:
        return cls(tool, json.dumps(arguments, ensure_ascii=False), by_user)

    @property
    def arguments(self) -> Json:
        return dict(json.loads(self.encoded))

    def __str__(self) -> str:
        shown = (f"{name}={value!r:.60}" for name, value in self.arguments.items())
        return f"{self.tool}({', '.join(shown)})"


@dataclass(frozen=True)
class Result:
    text: str
    failed: bool


Execute = Callable[[str, Json], Result]


@dataclass(frozen=True)
class Passage:
    """What became of a call at the gateway."""

    ran: bool
    #: The requests that it put before the person.
    prompts: tuple[str, ...] = ()
    refusal: str = ""
