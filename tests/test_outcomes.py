"""An approved action is sent at most once, and what came of it is kept apart from the decision."""

import contextlib
import http.client
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Agent, Gateway, at_once, eventually
from harness.mock_server import NoAnswerError, RpcError

PROFILE = """
verbs: { post: outward }
tools:
  post:
    effects: [{ post: "board:{board}" }]
    inert: [body]
    result: trusted
    idempotency_key: key
    created: { id: id, version: revision }
    read_back: { tool: find, with: { board: board, key: $key }, expect: { body: body } }
  find:
    effects: [{ read: "board:{board}" }]
    inert: [key]
  rename:
    effects: [{ write: "board:{board}" }]
    inert: [name]
    result: trusted
    version: { tool: describe, with: { board: board }, field: revision }
  describe:
    effects: [{ read: "board:{board}" }]
"""
GRANTS = [{"post": "board:news", "confirm": True}, {"write": "board:news", "confirm": True}]
POST = {"board": "news", "body": "hello"}


class Board:
    """A backend that keeps its posts. `keeps` and `answers` say how far a post gets."""

    def __init__(self, project):
        project.write("profiles/board.yaml", PROFILE)
        tools, settings = (
            ["post", "find", "rename", "describe"],
            {"profile": "./profiles/board.yaml"},
        )
        self.mock = project.mock("board", tools=tools, settings=settings)
        self.posts, self.revision, self.keeps = {}, 1, True
        self.arrived, self.answers = threading.Event(), threading.Event()
        self.answers.set()
        project.cleanup.callback(self.answers.set)
        self.mock.implement("post", self.post)
        self.mock.implement("find", lambda board, key: self.posts.get(key, {}))
        self.mock.implement("describe", lambda board: {"revision": self.revision})

    def post(self, board, body, key):
        if self.keeps:
            self.posts[key] = {"board": board, "body": body}
        self.arrived.set()
        self.answers.wait()
        return {"id": "post-77", "revision": 3}

    @property
    def sent(self):
        return len(self.mock.calls_of("post"))


@pytest.fixture
def board(project):
    board = Board(project)
    project.serve(board.mock)
    yield board
    project.succeeds("audit", "verify")


@pytest.fixture
def agent(project, board):
    return project.start(*GRANTS)


@pytest.fixture
def approval(project, board, agent):
    approval = agent.held(board.mock, "post", **POST)
    project.succeeds("approve", approval)
    return approval


def post(agent):
    return agent.call("board__post", **POST)


def state(project, approval):
    return project.approval(approval)["state"]


def crash(project):
    project.gateway.stop(signal.SIGKILL)
    project.serve()


def crash_while_sending(project, board, agent):
    board.answers.clear()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(post, agent)
        eventually(board.arrived.is_set, "the call arrives")
        crash(project)
        with contextlib.suppress(OSError, http.client.HTTPException):
            call.result()
    board.answers.set()


def test_a_post_carries_its_key_is_read_back_and_leaves_its_id(project, board, agent, approval):
    assert post(agent).json["id"] == "post-77"

    assert board.mock.calls_of("post") == [POST | {"key": approval}]
    assert state(project, approval) == "verified"
    assert not agent.call("bailiwick__scope").json["untrusted"]
    agent.refused(board.mock, "find", board="news", key=approval)
    project.gateway.stop()
    with contextlib.closing(sqlite3.connect(project.state / "store.db")) as store:
        record = str(store.execute("SELECT lines FROM batches").fetchall())
    assert '"object":"post-77","version":"3"' in record
    assert "hello" not in record


def test_the_agent_cannot_choose_the_key(board, agent, approval):
    agent.refused(board.mock, "post", **POST, key="mine")

    assert post(agent).ok


def test_a_success_that_does_not_read_back_is_not_verified(project, board, agent, approval):
    board.keeps = False

    assert post(agent).ok

    assert state(project, approval) == "succeeded"


def test_a_failure_is_replayed_and_not_retried(project, board, agent, approval):
    def reject(**_):
        raise RpcError(4711, "the board is full")

    board.mock.implement("post", reject)

    for _ in range(2):
        reply = agent.request("tools/call", {"name": "board__post", "arguments": POST})
        assert reply.error["code"] == 4711

    assert (board.sent, state(project, approval)) == (1, "failed")


def test_a_dropped_connection_is_unknown_and_not_retried(project, board, agent, approval):
    def drop(**_):
        raise NoAnswerError

    board.mock.implement("post", drop)

    assert post(agent).failed
    assert post(agent).decision["cause"] == "unknown_outcome"
    assert (board.sent, state(project, approval)) == (1, "unknown")


def test_a_new_version_of_the_object_voids_the_approval(project, board, agent):
    rename = {"board": "news", "name": "olds"}
    first = agent.held(board.mock, "rename", **rename)
    project.succeeds("approve", first)

    board.revision = 2

    second = agent.held(board.mock, "rename", **rename)
    assert "version 1 to 2" in project.fails("approve", first).stderr
    project.succeeds("approve", second)
    assert agent.call("board__rename", **rename).ok
    assert board.mock.calls_of("rename") == [rename]


@pytest.mark.parametrize("gateways", [1, 2])
@pytest.mark.parametrize("answer", [[], ["--for-run"]], ids=["once", "for the run"])
def test_racing_retries_ask_once_and_send_once(project, board, agent, gateways, answer):
    agents = [agent]
    if gateways == 2:
        agents.append(Agent(agent.run, Gateway(project, "127.0.0.1:0").url, agent.token))
    racers = agents * (64 // gateways)

    [approval] = {result.pending for result in at_once(post, racers)}
    project.succeeds("approve", approval, *answer)
    results = at_once(post, racers)

    assert board.sent == 1
    assert sum(result.ok and not result.replayed for result in results) == 1
    assert all(result.ok or result.pending == approval for result in results)
    assert project.waiting() == []


def test_a_crash_between_any_two_steps_loses_and_repeats_nothing(project, board, agent):
    approval = agent.held(board.mock, "post", **POST)
    crash(project)
    assert agent.held(board.mock, "post", **POST) == approval

    project.succeeds("approve", approval)
    crash(project)
    assert board.sent == 0
    first = post(agent)

    crash(project)
    again = post(agent)
    assert again.replayed
    assert (again["content"][0], board.sent) == (first["content"][0], 1)


def test_a_dispatch_cut_off_is_settled_by_reading_back(project, board, agent, approval):
    crash_while_sending(project, board, agent)
    assert state(project, approval) == "unknown"

    again = post(agent)

    assert (again.ok, again.replayed) == (True, True)
    assert (board.sent, state(project, approval)) == (1, "verified")


@pytest.mark.parametrize("verdict", ["succeeded", "failed"])
def test_what_does_not_read_back_waits_for_an_operator(project, board, agent, approval, verdict):
    board.keeps = False
    project.fails("settle", approval, f"--{verdict}")
    crash_while_sending(project, board, agent)

    assert post(agent).decision["cause"] == "unknown_outcome"
    assert agent.call("bailiwick__repeat", approval=approval).denied
    assert project.waiting() == [approval]
    project.fails("approve", approval)
    project.succeeds("settle", approval, f"--{verdict}")

    again = post(agent)
    assert (again.ok, again.replayed) == (verdict == "succeeded", True)
    assert (board.sent, project.waiting()) == (1, [])


def test_a_dispatch_under_way_is_not_taken_for_a_crash(project, board, agent, approval):
    other = Agent(agent.run, Gateway(project, "127.0.0.1:0").url, agent.token)
    board.answers.clear()
    with ThreadPoolExecutor() as pool:
        call = pool.submit(post, agent)
        eventually(board.arrived.is_set, "the call arrives")
        try:
            assert post(other).pending == approval
            assert state(project, approval) == "dispatched"
            project.fails("deny", approval)
        finally:
            board.answers.set()

    assert call.result().ok
    assert post(other).replayed
    assert board.sent == 1
