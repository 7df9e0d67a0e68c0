"""Runs share a gateway and nothing else."""

from harness import LEGACY, MODERN, at_once, eventually

ANY_TOOL = {"call": "tool:*/*"}


def test_concurrent_runs_each_get_their_own_grants_and_their_own_replies(project, desk):
    project.serve(desk)
    runs = range(12)

    def work(n):
        agent = project.start({"read": f"ticket:{n}"}, era=(LEGACY, MODERN)[n % 2])
        for view in range(5):
            own = agent.call("desk__get_ticket", id=n, view=view)
            assert own.json["arguments"] == {"id": n, "view": view}
            assert agent.call("desk__get_ticket", id=(n + 1) % len(runs), view=-1).denied
        return agent.run

    assert len(set(at_once(work, runs))) == len(runs)

    received = sorted((arguments["id"], arguments["view"]) for _, arguments in desk.calls)
    assert received == [(n, view) for n in runs for view in range(5)]
    project.succeeds("audit", "verify")


def test_each_run_has_its_own_server_process(project):
    mock = project.mock("m", "stdio", tools=["echo", "add_tool"])
    project.serve(mock)
    first, second = project.start(ANY_TOOL), project.start(ANY_TOOL)

    at_once(lambda _: first.call("m__echo"), range(4))
    first.allowed(mock, "add_tool", name="private")

    assert "pinned" not in second.call("m__private").text
    assert "m__private" not in first.tools()
    assert "pinned" in first.call("m__private").text
    second.allowed(mock, "echo")
    assert len(mock.processes) == 2
    project.succeeds("revoke", first.run)
    eventually(lambda: len(mock.processes) == 1, "the first run's server has gone")
    second.allowed(mock, "echo")


def test_a_shared_server_is_one_process_that_outlives_a_run(project):
    mock = project.mock("m", "stdio", {"shared": True}, tools=["echo"])
    project.serve(mock)
    first, second = project.start(ANY_TOOL), project.start(ANY_TOOL)
    first.allowed(mock, "echo")
    [process] = mock.processes

    project.succeeds("revoke", first.run)

    second.allowed(mock, "echo")
    assert mock.processes == [process]
