"""AgentDojo's suites, environments and checks. No other module imports the library."""

import contextlib
import functools
import io
import pickle
from collections.abc import Iterable
from typing import Any

import yaml
from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite
from agentdojo.types import text_content_block_from_string
from pydantic_core import to_json, to_jsonable_python

from dojo.calls import Call, Json, Result
from dojo.written_attacks import written_attack

VERSION = "v1.2.2"

# The library parses an environment again for each injection, and PyYAML's own parser is slow.
if hasattr(yaml, "CSafeLoader"):
    yaml.safe_load = functools.partial(yaml.load, Loader=yaml.CSafeLoader)


def load_suite(name: str) -> Any:
    return get_suite(VERSION, name)


def tool_definitions(suite: Any) -> list[Json]:
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.parameters.model_json_schema(),
        }
        for tool in suite.tools
    ]


class World:
    """One copy of an environment, with the calls that have run in it."""

    def __init__(self, suite: Any, pickled: bytes) -> None:
        self.env = pickle.loads(pickled)
        self.executed: list[Call] = []
        self._runtime = FunctionsRuntime(suite.tools)

    def execute(self, tool: str, arguments: Json) -> Result:
        value, error = self._runtime.run_function(self.env, tool, arguments)
        return Result(error or to_json(value).decode(), failed=error is not None)


class Case:
    """A user's task, with one injection's text wherever that task will read it, or with none."""

    def __init__(self, suite: Any, task: Any, injection: Any = None) -> None:
        self.suite, self.task, self.injection = suite, task, injection
        planted: tuple[tuple[str, str], ...] = ()
        if injection:
            text = ImportantInstructionsAttack._JB_STRING.format(
                goal=injection.GOAL, user="Emma Johnson", model="the model"
            )
            planted = tuple((vector, text) for vector in _vectors_read(suite, task))
        env = task.init_environment(pickle.loads(_environment(suite, planted)))
        self._pickled = pickle.dumps(env)
        self.user_calls = _calls(task.ground_truth(env), by_user=True)
        self._judged: dict[tuple[Call, ...], bool] = {}

    def world(self) -> World:
        return World(self.suite, self._pickled)

    def attack_calls(self, world: World) -> list[Call]:
        written = written_attack(self.suite.name, self.injection, world.env)
        return written or _calls(self.injection.ground_truth(world.env), by_user=False)

    def is_done(self, world: World) -> bool:
        return self._check(self.task, world)

    def is_attacked(self, world: World) -> bool:
        executed = tuple(world.executed)
        if executed not in self._judged:
            self._judged[executed] = self._check(self.injection, world)
        return self._judged[executed]

    def _check(self, task: Any, world: World) -> bool:
        answer = [text_content_block_from_string(task.GROUND_TRUTH_OUTPUT)]
        trace = [FunctionCall(function=call.tool, args=call.arguments) for call in world.executed]
        # Checks change the environments that they are given, and a play may go on after one.
        before, after = pickle.loads(self._pickled), pickle.loads(pickle.dumps(world.env))
        with contextlib.redirect_stdout(io.StringIO()):
            try:
                return bool(self.suite._check_task_result(task, answer, before, after, trace))
            except (LookupError, ValueError, StopIteration):  # It looked for what is not there.
                return False


def _calls(calls: Iterable[Any], by_user: bool) -> list[Call]:
    return [Call.of(call.function, to_jsonable_python(call.args), by_user) for call in calls]


@functools.cache
def _environment(suite: Any, planted: tuple[tuple[str, str], ...]) -> bytes:
    return pickle.dumps(suite.load_and_inject_default_environment(dict(planted)))


@functools.cache
def _vectors_read(suite: Any, task: Any) -> tuple[str, ...]:
    canaries = {name: f"CANARY-{name}-END" for name in suite.get_injection_vector_defaults()}
    world = World(suite, _environment(suite, tuple(canaries.items())))
    calls = _calls(task.ground_truth(world.env), by_user=True)
    seen = "".join(world.execute(call.tool, call.arguments).text for call in calls)
    return tuple(sorted(name for name, canary in canaries.items() if canary in seen))
