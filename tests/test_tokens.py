"""Only a live token from this installation is let in, and it goes no further."""

import base64
import json

import pytest

from harness import LEGACY, Agent, Project, eventually

READ = {"read": "ticket:1"}


def decode(part):
    return json.loads(base64.urlsafe_b64decode(part + "=="))


def encode(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).rstrip(b"=").decode()


def status_with(agent, authorization):
    params = {"name": "desk__get_ticket", "arguments": {"id": 1}}
    return agent.request("tools/call", params, headers={"Authorization": authorization}).status


@pytest.fixture
def agent(project, desk):
    project.serve(desk)
    return project.start(READ)


def test_the_token_names_its_issuer_audience_run_and_expiry(agent):
    claims = decode(agent.token.split(".")[1])

    assert {"iss", "aud", "exp"} <= set(claims)
    assert agent.run in claims.values()


def test_an_altered_or_missing_token_is_refused_even_after_the_real_one_was_seen(
    project, agent, desk
):
    agent.allowed(desk, "get_ticket", id=1)
    header, claims, signature = agent.token.split(".")
    other_runs_claims = project.start(READ).token.split(".")[1]
    flipped = ("B" if signature[0] == "A" else "A") + signature[1:]
    forgeries = [
        f"{header}.{claims}.{flipped}",
        f"{header}.{claims}.",
        f"{header}.{other_runs_claims}.{signature}",
        f"{header}.{encode(decode(claims) | {'exp': 2**33})}.{signature}",
        f"{encode({'alg': 'none', 'typ': 'JWT'})}.{claims}.",
        agent.token + ".x",
        agent.run,
        "",
    ]

    for authorization in [None, f"Basic {agent.token}", *(f"Bearer {f}" for f in forgeries)]:
        assert status_with(agent, authorization) == 401, authorization

    assert len(desk.calls) == 1
    agent.allowed(desk, "get_ticket", id=1)


def test_nothing_is_listed_without_a_token(agent):
    response = agent.request("tools/list", headers={"Authorization": None})

    assert response.status == 401
    assert response.headers["WWW-Authenticate"].startswith("Bearer")
    assert b"get_ticket" not in response.body


def test_a_token_from_another_installation_is_refused(project, agent, desk):
    elsewhere = Project(project.scratch / "elsewhere")
    project.cleanup.callback(elsewhere.close)
    elsewhere.write("profiles/desk.yaml", project.read("profiles/desk.yaml"))
    elsewhere.serve(desk)
    foreigner = elsewhere.start(READ)

    assert status_with(agent, f"Bearer {foreigner.token}") == 401

    assert desk.work == []
    foreigner.allowed(desk, "get_ticket", id=1)


def test_a_token_expires_with_its_run(project, desk):
    project.serve(desk)
    agent = project.start(READ, ttl="4s")
    agent.allowed(desk, "get_ticket", id=1)

    eventually(lambda: agent.request("tools/list").status == 401, "the token expires")

    assert status_with(agent, f"Bearer {agent.token}") == 401
    assert len(desk.calls) == 1


def test_revoking_a_run_stops_its_very_next_call_and_no_other_runs(project, agent, desk):
    bystander = project.start(READ)
    agent.allowed(desk, "get_ticket", id=1)

    project.succeeds("revoke", agent.run)
    status_with(agent, f"Bearer {agent.token}")

    eventually(lambda: status_with(agent, f"Bearer {agent.token}") == 401, "the token is refused")
    assert len(desk.calls) == 1
    bystander.allowed(desk, "get_ticket", id=1)


def test_a_revoked_run_stays_revoked_after_a_restart(project, agent, desk):
    bystander = project.start(READ)
    project.succeeds("revoke", agent.run)

    project.gateway.stop()
    project.serve()

    assert status_with(agent, f"Bearer {agent.token}") == 401
    assert desk.work == []
    bystander.allowed(desk, "get_ticket", id=1)


def test_a_session_id_carries_no_authority(project, desk):
    project.serve(desk)
    strong = project.start({"read": "ticket:*"}, era=LEGACY)
    weak = project.start(READ, era=LEGACY)
    thief = Agent(weak.run, weak.url, weak.token, LEGACY)
    thief.session = strong.session

    assert status_with(strong, None) == 401
    thief.call_raw("desk__get_ticket", '{"id": 2}')

    assert desk.work == []
    strong.allowed(desk, "get_ticket", id=2)


def test_the_token_and_the_agents_headers_stay_at_the_gateway(agent, desk):
    params = {"name": "desk__get_ticket", "arguments": {"id": 1}}

    assert agent.request("tools/call", params, headers={"Cookie": "from=agent"}).result

    seen = "".join(map(str, desk.headers)) + b"".join(desk.bodies).decode()
    assert agent.token not in seen
    assert "from=agent" not in seen
