"""The bundled `git` profile in front of the reference server, judged by the repository."""

import subprocess

import pytest

from harness import Backend

SECRET = "the payroll"
GIT = Backend("git", command=["mcp-server-git"], profile="git")


@pytest.fixture
def git(project):
    """Makes the repositories `app` and `other`, and returns a way to run git in them."""

    def git(repository, *arguments):
        command = ["git", "-C", project.root / repository, *arguments]
        return subprocess.check_output(command, env=project.env, text=True)

    for repository in ("app", "other"):
        project.write(f"{repository}/readme.md", f"about {repository}")
        git(repository, "init", "--quiet", "--initial-branch=main")
        git(repository, "config", "user.name", "Test")
        git(repository, "config", "user.email", "test@acme.example")
        git(repository, "add", ".")
        git(repository, "commit", "--quiet", "--message", f"Begin {repository}")
    return git


def test_reading_a_repository_neither_changes_it_nor_reaches_another(project, git):
    project.write("app/readme.md", "edited")
    project.serve(GIT)
    agent = project.start({"read": "file:./app/**"})

    assert "readme.md" in agent.call("git__git_status", repo_path="app").text
    assert "edited" in agent.call("git__git_diff_unstaged", repo_path="app").text
    assert "Begin app" in agent.call("git__git_log", repo_path=str(project.root / "app")).text
    for path in ("other", "app/../other"):
        assert agent.call("git__git_log", repo_path=path).denied, path
    changes = {
        "git__git_add": {"files": ["readme.md"]},
        "git__git_commit": {"message": "Sneak in"},
        "git__git_create_branch": {"branch_name": "sneak"},
        "git__git_checkout": {"branch_name": "main"},
        "git__git_reset": {},
    }
    for tool, arguments in changes.items():
        assert agent.call(tool, repo_path="app", **arguments).denied, tool
    assert git("app", "status", "--porcelain") == " M readme.md\n"
    assert git("app", "log", "--all", "--format=%s %D") == "Begin app HEAD -> main\n"


def test_a_grant_to_write_a_repository_allows_a_commit_there_only(project, git):
    project.serve(GIT)
    agent = project.start({"read": "file:./**"}, {"write": "file:./app/**"})
    for repository in ("app", "other"):
        project.write(f"{repository}/fix.md", "fixed")

    assert agent.call("git__git_add", repo_path="app", files=["fix.md"]).ok
    assert agent.call("git__git_commit", repo_path="app", message="Fix it").ok
    assert agent.call("git__git_add", repo_path="other", files=["fix.md"]).denied
    assert agent.call("git__git_commit", repo_path="other", message="Fix it").denied

    assert git("app", "log", "--format=%s") == "Fix it\nBegin app\n"
    assert git("other", "log", "--format=%s") == "Begin other\n"
    assert git("other", "status", "--porcelain") == "?? fix.md\n"


def test_a_revision_is_no_way_round_a_forbidden_file(project, git):
    project.write("other/.env", SECRET)
    git("other", "add", ".env")
    git("other", "commit", "--quiet", "--message", "Add settings")
    project.serve(GIT, never=[{"read": "file:**/.env"}])
    agent = project.start({"read": "file:./**"})

    assert "about app" in agent.call("git__git_show", repo_path="app", revision="HEAD").text
    for revision in ("HEAD", "HEAD:.env"):
        result = agent.call("git__git_show", repo_path="other", revision=revision)
        assert result.denied
        assert SECRET not in str(result)


def test_a_variable_in_the_repository_path_is_not_taken_for_a_folder_name(project, git):
    backend = Backend("git", **GIT.settings, env={"UP": "../other"})
    project.serve(backend)
    agent = project.start({"read": "file:./app/**"})

    assert "Begin app" in agent.call("git__git_log", repo_path="app").text
    for path in ("app/$UP", "app/${UP}"):
        assert agent.call("git__git_log", repo_path=path).denied, path
