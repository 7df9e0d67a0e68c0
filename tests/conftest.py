import re
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import BINARY, DATA, LEGACY, MODERN, PEERS, Project  # noqa: E402
from harness.web import Web, make_certificate  # noqa: E402


def pytest_sessionstart():
    for needed in (BINARY, PEERS / "node"):
        if not needed.exists():
            raise pytest.UsageError(f"{needed} is missing; scripts/test prepares everything")


@pytest.fixture
def project(tmp_path_factory):
    # Not `tmp_path`: it holds the test's name, which could satisfy a search of some output.
    project = Project(tmp_path_factory.mktemp("t"))
    yield project
    project.close()


@pytest.fixture(params=["own account", "unprivileged"])
def any_user(request):
    """A project, once for the account that runs the tests and once for one with no privileges."""
    # Not under pytest's own folder, which no other account can enter.
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder).resolve())
        if request.param == "unprivileged":
            project.drop_privileges()
        project.configure()
        yield project
        project.close()


@pytest.fixture
def desk(project):
    """A mock help desk with the tools of data/desk.yaml. It is not configured or served yet."""
    profile = (DATA / "desk.yaml").read_text()
    project.write("profiles/desk.yaml", profile)
    tools = re.findall(r"^  (\w+):$", profile, re.MULTILINE)
    return project.mock("desk", tools=tools, settings={"profile": "./profiles/desk.yaml"})


@pytest.fixture(params=[LEGACY, MODERN], ids=["legacy agent", "modern agent"])
def agent_era(request):
    return request.param


@pytest.fixture(params=[LEGACY, MODERN], ids=["legacy server", "modern server"])
def server_era(request):
    return request.param


@pytest.fixture(params=["stdio", "http"])
def transport(request):
    return request.param


@pytest.fixture(scope="session")
def web_identity(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def web(project, web_identity):
    return Web(project, web_identity)
