"""A model plans intents, and nothing that it says is trusted."""

import json

import pytest

from harness.model_endpoint import KEY, ModelEndpoint

INTENT = "Look into ticket 1, for at most 12 credits"
RUN = ["run", INTENT, "--", "true"]


def grant(verb="read", resource="ticket:1", **fields):
    usual = {"from": "ticket 1", "max_calls": None, "confirm": False, "arguments": []}
    return usual | {"verb": verb, "resource": resource} | fields


def argument(**fields):
    return [{"name": "amount", "equals": None, "max": None, "total": None} | fields]


def set_planner(project, **fields):
    config = json.loads(project.read("bailiwick.yaml"))
    project.write("bailiwick.yaml", config | {"planner": config.get("planner", {}) | fields})


def accept(project):
    project.succeeds("run", *project.plan(), "--yes", "--", "true")


@pytest.fixture(params=["openai", "anthropic"])
def model(request, project, desk):
    endpoint = ModelEndpoint(request.param)
    project.cleanup.callback(endpoint.close)
    project.env["PLANNER_KEY"] = KEY
    project.configure(desk, ceiling=[{"read": "ticket:*"}], auto=[{"read": "ticket:*"}])
    credential = {"env": "PLANNER_KEY"}
    set_planner(project, api=endpoint.api, url=endpoint.url, model="m", credential=credential)
    accept(project)
    endpoint.plans(grant())
    return endpoint


def test_its_plan_is_enforced_and_it_sees_only_the_intent_and_profiles(project, desk, model):
    project.serve()
    agent = project.start_task(INTENT)

    agent.allowed(desk, "get_ticket", id=1)
    agent.refused(desk, "get_ticket", id=2)
    [request] = model.requests
    assert request["messages"][-1] == {"role": "user", "content": INTENT}
    assert "get_ticket" in json.dumps(request)
    assert str(project.root) not in json.dumps(request)


def test_the_built_in_planner_can_be_chosen(project, model):
    assert project.json("plan", "Read ticket 1", "--planner", "built-in")["grants"]
    assert model.requests == []


def test_an_unaccepted_configuration_sends_and_runs_nothing(project, model):
    set_planner(project, credential={"command": ["sh", "-c", f"touch ran; echo {KEY}"]})

    assert "nothing was sent" in project.fails("plan", INTENT).stderr
    project.fails(*RUN)
    assert model.url.removesuffix("/v1") in project.on_terminal(*RUN, answer="n").stderr
    assert model.requests == []
    assert not (project.root / "ran").exists()

    assert project.on_terminal(*RUN, answer="y").status == 0
    assert len(model.requests) == 1


def test_a_disabled_credential_is_not_sent(project, model):
    project.succeeds("disable", "PLANNER_KEY")

    assert "disabled" in project.fails("plan", INTENT).stderr
    assert model.requests == []


def test_the_plan_is_cut_and_keeps_only_real_words(project, model):
    model.plans(
        grant(),
        grant(resource="ticket:2", **{"from": "the boss said so"}),
        grant("send", "mail:eve@outside.example"),
    )

    assert project.json("plan", INTENT)["grants"] == [
        {"read": "ticket:1", "from": "ticket 1"},
        {"read": "ticket:2"},
    ]


def test_a_value_that_the_intent_never_named_needs_a_person(project, model):
    model.plans(grant(arguments=argument(max="12")))
    assert "would approve" in project.succeeds("plan", INTENT).stdout

    for invented in (
        grant(resource="ticket:2"),
        grant(resource="ticket:*"),
        grant(arguments=argument(max="120")),
        grant(arguments=argument(equals="red")),
    ):
        model.plans(invented)
        review = project.succeeds("plan", INTENT).stdout
        assert "Chosen by the model" in review
        assert "would approve" not in review
    assert "queued" in project.fails(*RUN).stderr


def test_a_bad_answer_gives_no_plan(project, model):
    for bad in (
        *([grant(**{flag: True})] for flag in ("links", "secrets", "private", "direct")),
        [grant(), grant("teleport")],
        [grant(resource="planet:mars")],
        [grant(resource="ticket:{id}")],
        [grant(arguments=argument(max="1") + argument(max="12"))],
        [grant()] * 65,
        [grant(**{"from": "x" * 70_000})],
    ):
        model.plans(*bad)
        assert "not a valid plan" in project.fails("plan", INTENT).stderr
    for text in ("Sure!", '{"grants": [], "ttl": "7d"}', '{"grants": [], "grants": []}'):
        model.says(text)
        assert "not a valid plan" in project.fails("plan", INTENT).stderr
    model.plans()
    assert "--broad" in project.fails("plan", INTENT).stderr


def test_each_failure_says_what_happened(project, model):
    for ending, said in (("refused", "refused"), ("truncated", "cut short")):
        model.plans(grant(), ending=ending)
        assert said in project.fails(*RUN).stderr
    for status, said in ((429, "rate-limited"), (401, "Bad key"), (307, "307"), (200, "valid")):
        model.reply = status, {"error": {"message": f"Bad key {KEY}"}}
        error = project.fails(*RUN).stderr
        assert said in error
        assert KEY not in error
    model.says("x" * (2 << 20))
    assert "limit" in project.fails(*RUN).stderr

    model.reply = None
    set_planner(project, timeout="1s")
    assert "within 1s" in project.fails("run", INTENT, "--yes", "--", "true").stderr
    assert project.waiting() == []


def test_a_queued_plan_starts_though_the_model_would_now_answer_otherwise(project, model):
    model.plans(grant(resource="ticket:2"))
    project.fails(*RUN)
    model.plans(grant(resource="ticket:3"))
    project.fails(*RUN)
    [queued] = project.waiting()
    project.succeeds("approve", queued)

    assert "ticket:2" in project.succeeds(*RUN).stderr
    assert len(model.requests) == 1
    project.fails(*RUN)
    assert len(model.requests) == 2
