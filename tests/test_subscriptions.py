"""A subscription is a read, and a run hears only of the resources that it follows."""

import pytest

from harness import conformance
from harness.mock_server import LEGACY, MODERN, notification
from harness.waiting import eventually

UPDATED = "notifications/resources/updated"
FIRST, SECOND, SECRET = "test://open/first", "test://open/second", "test://secret"


@pytest.fixture
def server(project):
    fixture = conformance.Fixture(LEGACY)
    project.cleanup.callback(fixture.close)
    project.serve(fixture)
    return fixture


def update(server, *uris):
    eventually(lambda: server.server.mcp.listeners, "the gateway to open its stream")
    [(send, _)] = server.server.mcp.listeners
    for uri in uris:
        send(notification(UPDATED, {"uri": uri, "title": "the server's own words"}))


def next_update(messages):
    return next(message["params"] for message in messages if message["method"] == UPDATED)


def test_a_run_hears_only_of_what_it_may_read_and_still_follows(project, server):
    agent = project.start({"read": "resource:fixture/test/open/**"}, era=LEGACY)

    assert agent.request("resources/subscribe", {"uri": SECRET}).error["code"] == 4030
    assert server.work == []

    with agent.listen() as messages:
        for uri in (FIRST, SECOND):
            assert agent.request("resources/subscribe", {"uri": uri}).result == {}
        update(server, SECRET, "test://open/third", FIRST)
        assert next_update(messages) == {"uri": FIRST}

        assert agent.request("resources/unsubscribe", {"uri": FIRST}).result == {}
        update(server, FIRST, SECOND)
        assert next_update(messages) == {"uri": SECOND}


def test_the_revision_without_the_method_cannot_use_it(project, server):
    agent = project.start({"read": "resource:fixture/**"}, era=MODERN)

    assert agent.request("resources/subscribe", {"uri": FIRST}).error["code"] == -32601
    assert server.work == []
