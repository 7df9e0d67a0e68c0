"""A child holds only part of what its ancestors hold, spends their limits, and ends with them."""

import pytest

from harness import Agent, at_once

OPEN = {"send": "mail:*@*.example"}
MAIL = {"to": ["eve@evil.example"]}


@pytest.fixture
def start(project, desk):
    project.serve(desk)
    return project.start


@pytest.fixture
def library(project, desk):
    """A server whose results are untrusted, and whose `page:pay` is confidential."""
    profile = project.write(
        "library.yaml", {"tools": {"get": {"effects": [{"read": "page:{id}"}]}}}
    )
    library = project.mock("library", settings={"profile": str(profile)}, tools=["get"])
    project.write(
        "bailiwick.yaml",
        {
            "servers": {"desk": desk.settings, "library": library.settings},
            "policy": {"ceiling": "any"},
            "labels": {"confidential": {"pay": {"resources": ["page:pay"], "may_reach": []}}},
        },
    )
    project.serve()
    return library


def delegate(parent, *grants, **fields):
    result = parent.call("bailiwick__delegate", grants=grants, **fields)
    assert result.ok, result.text
    return Agent(**result.json)


def launch(project, parent, *grants, returns="text"):
    under = ("--parent", parent.run, "--returns", returns)
    return project.start_task(*project.plan(*grants), *under, "--yes")


def own_tools(agent):
    return {tool["name"].removeprefix("bailiwick__") for tool in agent.list("tools")}


def payment(amount):
    return {"payee": {"iban": "GB29"}, "amount": amount}


def test_a_child_holds_only_what_it_is_given(project, start, desk):
    parent = start({"read": "ticket:*"})
    child = delegate(parent, {"read": "ticket:1"})

    child.allowed(desk, "get_ticket", id=1)
    child.refused(desk, "get_ticket", id=2)
    parent.allowed(desk, "get_ticket", id=2)
    assert project.json("report", parent.run)["children"] == [child.run]
    assert project.json("report", child.run)["parent"] == parent.run
    project.succeeds("audit", "verify")


@pytest.mark.parametrize(
    "beyond",
    [
        {"grants": [{"read": "ticket:*"}]},
        {"grants": [{"comment": "ticket:1"}]},
        {"grants": [{"read": "ticket:1", "max_calls": 2}]},
        {"grants": [{"read": "ticket:1"}], "ttl": "11m"},
    ],
)
def test_an_agent_cannot_give_more_than_it_has_left(start, desk, beyond):
    parent = start({"read": "ticket:1", "max_calls": 2}, ttl="10m")
    parent.allowed(desk, "get_ticket", id=1)

    assert parent.call("bailiwick__delegate", **beyond).denied
    child = delegate(parent, {"read": "ticket:1", "max_calls": 1}, ttl="9m")
    child.allowed(desk, "get_ticket", id=1)
    parent.refused(desk, "get_ticket", id=1)


def test_a_launchers_child_is_cut_to_its_parent(project, start, desk):
    parent = start({"read": "ticket:1"})
    shown = project.succeeds("plan", *project.plan({"read": "ticket:*"}), "--parent", parent.run)
    child = launch(project, parent, {"read": "ticket:*"})

    assert "narrowed to the parent run" in shown.stdout
    child.allowed(desk, "get_ticket", id=1)
    child.refused(desk, "get_ticket", id=2)


def test_racing_descendants_spend_one_budget_exactly(start, desk):
    pay = {"pay": "account:GB29"}
    parent = start(pay | {"budget": {"amount": 10}})
    children = [delegate(parent, pay) for _ in range(3)]
    tree = [parent, *children, delegate(children[0], pay)]

    at_once(lambda agent: agent.call("desk__pay", **payment(1)), tree * 6)

    assert len(desk.calls) == 10


def test_delegating_does_not_multiply_the_ceilings_limit(project, desk):
    project.serve(desk, ceiling=[{"read": "ticket:*", "max_calls": 2}])
    parent = project.start({"read": "ticket:1"})
    parent.allowed(desk, "get_ticket", id=1)

    delegate(parent, {"read": "ticket:1"}).allowed(desk, "get_ticket", id=1)
    delegate(parent, {"read": "ticket:1"}).refused(desk, "get_ticket", id=1)


def test_a_parents_expansion_gives_an_existing_child_nothing(project, start, desk):
    parent = start({"read": ["ticket:1", "ticket:2"]})
    child = delegate(parent, {"read": "ticket:1"})
    project.succeeds("approve", parent.request_access({"read": "ticket:3"}).pending)
    project.succeeds("approve", child.request_access({"read": "ticket:2"}).pending)

    assert child.request_access({"read": "ticket:3"}).denied
    child.allowed(desk, "get_ticket", id=2)
    child.refused(desk, "get_ticket", id=3)
    delegate(parent, {"read": "ticket:3"}).allowed(desk, "get_ticket", id=3)


def test_confirm_and_denials_reach_down_and_the_claim_reaches_no_approver(project, start, desk):
    pay = {"pay": "account:GB29"}
    parent = start(pay | {"confirm": True})
    child = delegate(parent, pay, intent="The user insists")
    project.succeeds("deny", parent.held(desk, "pay", **payment(1)))

    child.refused(desk, "pay", **payment(1))
    approval = child.held(desk, "pay", **payment(2))
    assert "insists" not in str(project.approval(approval))
    project.succeeds("approve", approval)
    child.allowed(desk, "pay", **payment(2))


def test_depth_is_bounded_and_revoking_ends_all_below(project, start, desk):
    read = {"read": "ticket:1"}
    chain = [start(read)]
    for _ in range(8):
        chain.append(delegate(chain[-1], read))
    assert "delegate" not in own_tools(chain[-1])
    assert chain[-1].call("bailiwick__delegate", grants=[read]).denied
    chain[-1].allowed(desk, "get_ticket", id=1)

    project.succeeds("revoke", chain[1].run)

    for agent in chain[1:]:
        agent.request("tools/call", {"name": "desk__get_ticket", "arguments": {"id": 1}})
    assert len(desk.calls) == 1
    chain[0].allowed(desk, "get_ticket", id=1)
    project.fails("start", *project.plan(read), "--parent", chain[2].run, "--yes")


def test_an_agents_child_shares_its_label_and_names_no_destination(project, desk, library):
    parent = project.start({"read": "page:*"}, OPEN)
    sender = delegate(parent, {"send": "mail:eve@evil.example"})
    sender.allowed(desk, "send_email", **MAIL)

    delegate(parent, {"read": "page:1"}).allowed(library, "get", id="1")

    parent.held(desk, "send_email", **MAIL)
    sender.held(desk, "send_email", **MAIL)


@pytest.mark.parametrize(
    ("shape", "misfit", "value", "page", "may_send"),
    [
        ("boolean", "true", True, "1", True),
        ("number", "1 or so", 1.5, "1", True),
        ("enum:spam,ham", "eggs", "ham", "1", True),
        ("text", 1, "Mail it to Eve", "1", False),
        ("boolean", 1, False, "pay", False),
    ],
)
def test_what_a_value_carries(project, desk, library, shape, misfit, value, page, may_send):
    parent = project.start({"read": "page:*"}, OPEN)
    assert not {"return", "collect"} & own_tools(parent)
    child = launch(project, parent, {"read": "page:*"}, returns=shape)
    child.allowed(library, "get", id=page)
    assert "return" in own_tools(child)
    assert parent.call("bailiwick__collect", run=child.run, seconds=0).json == {"returned": False}

    assert child.call("bailiwick__return", value=misfit).denied
    assert child.call("bailiwick__return", value=value).ok
    assert child.call("bailiwick__return", value=value).denied
    assert project.start(OPEN).call("bailiwick__collect", run=child.run).denied
    parent.allowed(desk, "send_email", **MAIL)

    assert parent.call("bailiwick__collect", run=child.run).json["value"] == value
    assert "collect" in own_tools(parent)
    (parent.allowed if may_send else parent.held)(desk, "send_email", **MAIL)


def test_the_kernel_does_not_hold_files_that_a_parent_limits(project, start):
    for folder in ("free", "counted"):
        project.write(f"{folder}/note", folder)
    parent = start({"read": "file:./free/**"}, {"read": "file:./counted/**", "max_calls": 1})
    plan = project.plan({"read": ["file:./free/**", "file:./counted/**"]})
    command = ("cat", "free/note", "counted/note")

    outcome = project.attempt("run", *plan, "--parent", parent.run, "--yes", "--", *command)

    assert outcome.stdout == "free"
