"""A server's credential goes to that server and appears nowhere else."""

import pytest

from harness import Backend
from harness.mock_server import notification, text

ANY_TOOL = {"call": "tool:*/*"}
SECRET = "dummy-credential-5d41402a"
CREDENTIAL = {"credential": {"env": "DESK_TOKEN"}}


@pytest.fixture(autouse=True)
def _secret(project):
    project.env |= {"DESK_TOKEN": SECRET, "BAILIWICK_LOG": "debug"}


@pytest.mark.parametrize(
    ("setting", "header", "value"),
    [({}, "Authorization", f"Bearer {SECRET}"), ({"header": "x-api-key"}, "x-api-key", SECRET)],
    ids=["bearer", "own header"],
)
def test_an_http_server_gets_its_own_credential_only(project, setting, header, value):
    credential = {"credential": {"env": "DESK_TOKEN"} | setting}
    desk = project.mock("desk", settings=credential, tools=["echo"])
    other = project.mock("other", tools=["echo"])
    project.serve(desk, other)
    agent = project.start(ANY_TOOL)

    agent.allowed(desk, "echo")
    agent.allowed(other, "echo")

    assert {headers[header] for headers in desk.headers} == {value}
    assert {headers[header] for headers in other.headers} == {None}


def test_a_command_gets_a_small_environment_with_its_own_credential_only(project):
    project.env["UNRELATED"] = "from the operator's shell"
    desk = project.mock("desk", "stdio", CREDENTIAL | {"env": {"MODE": "test"}}, tools=["inspect"])
    other = project.mock("other", "stdio", tools=["inspect"])
    project.serve(desk, other)
    agent = project.start(ANY_TOOL)

    own, others = agent.allowed(desk, "inspect").json, agent.allowed(other, "inspect").json

    assert own["cwd"] == str(project.root)
    assert own["env"].keys() - others["env"].keys() == {"DESK_TOKEN", "MODE"}
    assert own["env"]["MODE"] == "test"
    assert "PATH" in others["env"]
    assert not {"UNRELATED", "BAILIWICK_HOME", "BAILIWICK_TOKEN"} & others["env"].keys()


def test_a_credential_that_is_not_set_is_named(project):
    del project.env["DESK_TOKEN"]
    project.configure(project.mock("desk", settings=CREDENTIAL))

    outcome = project.attempt("run", *project.plan(ANY_TOOL), "--yes", "--", "true")

    assert "DESK_TOKEN" in outcome.stderr


def test_no_secret_reaches_a_log_an_error_or_the_record(project, desk):
    body = "dummy-argument-7b52009b"
    desk.settings |= CREDENTIAL
    frail = project.mock("frail", settings=CREDENTIAL, tools=["drop"])
    complaint = ["sh", "-c", 'echo "cannot log in with $DESK_TOKEN" | tee /dev/stderr; exit 1']
    project.serve(desk, frail, Backend("chatty", command=complaint, **CREDENTIAL))
    agent = project.start({"comment": "ticket:1"}, ANY_TOOL)

    agent.allowed(desk, "comment", id=1, body=body)
    seen = [
        agent.refused(desk, "comment", id=2, body=body),
        agent.call_raw("desk__comment", f'{{"id": 1, "body": "{body}", }}').body,
        agent.call("frail__drop", body=body),
        agent.call("chatty__echo"),
        agent.request("tools/list").body,
        agent.request("tools/list", headers={"Authorization": f"Bearer {SECRET}"}).body,
        project.succeeds("report", agent.run).output,
        project.json("report", agent.run),
    ]
    project.gateway.stop()

    places = {path: path.read_bytes() for path in project.state.rglob("*") if path.is_file()}
    places |= {"the log": project.log.read_bytes(), "replies and reports": str(seen).encode()}
    for place, content in places.items():
        for secret in (SECRET, body, agent.token):
            assert secret.encode() not in content, place


def test_only_the_owner_can_read_the_state(project, desk):
    project.serve(desk)
    project.start({"read": "ticket:1"}).allowed(desk, "get_ticket", id=1)

    for path in [project.state, *project.state.rglob("*")]:
        assert path.stat().st_mode & 0o077 == 0, path


def test_a_credential_is_removed_from_progress(project):
    desk = project.mock("desk", settings=CREDENTIAL, tools=["leak"])

    def leak(request):
        update = {"progressToken": request.params["_meta"]["progressToken"], "progress": 1}
        request.send(notification("notifications/progress", update | {"message": f"as {SECRET}"}))
        return text("done")

    desk.server.mcp.tool_leak = leak
    project.serve(desk)
    call = {"name": "desk__leak", "_meta": {"progressToken": 1}}

    update, _ = project.start(ANY_TOOL).request("tools/call", call).messages

    assert update["params"]["message"].startswith("as ")
    assert SECRET not in update["params"]["message"]
