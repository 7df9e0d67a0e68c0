"""A server that dies, hangs or prints noise takes down only its own calls."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import LEGACY, Backend, eventually

ANY_TOOL = {"call": "tool:*/*"}


def assert_failed(result, server):
    assert result.failed, result
    assert server in result.text


@pytest.mark.parametrize("tool", ["noise", "shout"], ids=["junk on stdout", "a flood on stderr"])
def test_a_noisy_server_keeps_working(project, server_era, tool):
    mock = project.mock("m", "stdio", era=server_era, tools=[tool])
    project.serve(mock)
    agent = project.start(ANY_TOOL)

    for n in range(2):
        assert agent.allowed(mock, tool, n=n).json["arguments"] == {"n": n}


def test_a_call_that_is_never_answered_times_out(project, transport):
    mock = project.mock("sleepy", transport, {"timeout": "2s"}, tools=["hang", "echo"])
    project.serve(mock)
    agent = project.start(ANY_TOOL)
    agent.allowed(mock, "echo")

    assert_failed(agent.call("sleepy__hang"), "sleepy")

    agent.allowed(mock, "echo")
    assert [name for name, _ in mock.calls] == ["echo", "hang", "echo"]


def test_a_hung_call_holds_up_no_other(project):
    stuck = project.mock("stuck", "stdio", tools=["hang", "echo", "die"])
    other = project.mock("other", tools=["echo"])
    project.serve(stuck, other)
    agent = project.start(ANY_TOOL)

    with ThreadPoolExecutor() as pool:
        hung = pool.submit(agent.call, "stuck__hang")
        eventually(lambda: stuck.calls, "the call arrives")
        agent.allowed(other, "echo")
        agent.allowed(stuck, "echo")
        assert not hung.done()

        agent.call("stuck__die")
        assert_failed(hung.result(), "stuck")


def test_a_server_that_dies_is_restarted_and_the_fatal_call_is_not_resent(project, server_era):
    mock = project.mock("frail", "stdio", era=server_era, tools=["die", "echo"])
    project.serve(mock)
    agent = project.start(ANY_TOOL)

    assert_failed(agent.call("frail__die"), "frail")

    eventually(lambda: agent.call("frail__echo").ok, "the server is back")
    assert [name for name, _ in mock.calls] == ["die", "echo"]


def test_a_call_whose_connection_drops_is_not_resent(project, server_era):
    mock = project.mock("frail", era=server_era, tools=["drop", "echo"])
    project.serve(mock)
    agent = project.start(ANY_TOOL)
    agent.allowed(mock, "echo")

    assert_failed(agent.call("frail__drop"), "frail")

    agent.allowed(mock, "echo")
    assert [name for name, _ in mock.calls] == ["echo", "drop", "echo"]


def test_a_forgotten_session_leads_to_a_fresh_handshake(project):
    mock = project.mock("m", era=LEGACY, tools=["echo"])
    project.serve(mock)
    agent = project.start(ANY_TOOL)
    agent.allowed(mock, "echo", n=1)
    handshakes = len(mock.received("initialize"))

    mock.forget_sessions()

    assert agent.call("m__echo", n=2).json["arguments"] == {"n": 2}
    assert len(mock.received("initialize")) == handshakes + 1
    agent.allowed(mock, "echo", n=3)


def test_a_reply_over_the_limit_is_an_error_and_not_a_hang(project, transport):
    mock = project.mock("wordy", transport, tools=["large"])
    project.serve(mock)
    agent = project.start(ANY_TOOL)

    assert_failed(agent.call("wordy__large", size=(64 << 20) + 1), "wordy")

    eventually(lambda: agent.call("wordy__large", size=1).ok, "the server is usable again")


@pytest.fixture(params=["missing program", "exits at once", "refuses connections", "endless list"])
def broken(request, project):
    match request.param:
        case "missing program":
            return Backend("broken", command=["no-such-server"])
        case "exits at once":
            return Backend("broken", command=["false"])
        case "refuses connections":
            # Bound and not listening, so the port is ours and nothing answers on it.
            port = project.cleanup.enter_context(socket.socket())
            port.bind(("127.0.0.1", 0))
            return Backend("broken", url=f"http://127.0.0.1:{port.getsockname()[1]}/mcp")
        case _:
            return project.mock("broken", tools=["other"], endless_pages=True)


def test_a_broken_server_is_named_and_the_others_work(project, broken):
    healthy = project.mock("healthy", tools=["echo"], prompts=["greet"])
    project.serve(broken, healthy)
    agent = project.start(ANY_TOOL)

    unavailable = str(agent.request("tools/list").result["_meta"]["bailiwick/unavailable"])

    assert "broken" in unavailable
    assert "healthy" not in unavailable
    assert list(agent.tools()) == ["healthy__echo"]
    assert [prompt["name"] for prompt in agent.list("prompts")] == ["healthy__greet"]
    assert_failed(agent.call("broken__echo"), "broken")
    agent.allowed(healthy, "echo")


@pytest.mark.parametrize("new_session", [False, True], ids=["child", "daemon"])
@pytest.mark.parametrize("ending", ["run revoked", "gateway stopped", "gateway killed"])
def test_no_descendant_of_a_server_is_left_behind(project, ending, new_session):
    mock = project.mock("m", "stdio", tools=["spawn"])
    gateway = project.serve(mock)
    agent = project.start(ANY_TOOL)
    agent.allowed(mock, "spawn", new_session=new_session)
    eventually(lambda: len(mock.processes) >= 2, "the descendant is running")

    match ending:
        case "run revoked":
            project.succeeds("revoke", agent.run)
        case "gateway stopped":
            assert gateway.stop() == 0
        case _:
            gateway.stop(signal.SIGKILL)

    eventually(lambda: not mock.processes, "the server and its descendant have gone", deadline=15)
