"""`use:` expands to ordinary grants, which the policy treats like any others."""

import json

from harness.registry import Registry


def granted(plan, verb):
    listed = (grant.get(verb, []) for grant in plan["grants"])
    return [one for some in listed for one in ([some] if isinstance(some, str) else some)]


def test_a_printed_plan_reads_back_as_the_same_plan(project):
    project.configure(ceiling=[{"use": ["git", "node"]}, {"read": "file:./**"}])
    asked = project.plan({"read": "file:./src/**"}, use=["npm", "cargo"])

    plan = project.json("plan", *asked, "--use", "git")

    assert plan["use"] == ["node", "cargo", "git"]
    assert f"file:{project.root}/.git/**" in granted(plan, "delete")
    assert f"file:{project.root}/target/**" not in granted(plan, "write")
    assert project.json("plan", "--plan", project.write("printed.json", plan)) == plan


def test_a_bundle_outside_the_ceiling_gives_nothing(project):
    project.configure(ceiling=[{"use": "git"}])

    outcome = project.succeeds("plan", *project.plan(use=["cargo"]), "--json")

    assert "outside the ceiling" in outcome.stderr
    assert json.loads(outcome.stdout) == {"intent": "A test", "ttl": "1h", "grants": []}


def test_an_intent_gets_a_bundle_only_when_it_is_asked_for(project):
    project.configure()

    assert "use" not in project.json("plan", "Read ./src, then use git and cargo")
    assert project.json("plan", "Tidy up", "--use", "git")["use"] == ["git"]


def test_auto_approves_the_bundles_that_it_names(project):
    project.configure(auto=[{"use": "git"}])
    project.succeeds("run", *project.plan(), "--yes", "--", "true")

    project.succeeds("run", *project.plan(use=["git"]), "--", "true")
    assert "queued" in project.fails("run", *project.plan(use=["node"]), "--", "true").stderr


def test_the_configuration_extends_and_defines_bundles(project):
    bundles = {
        "npm": [{"read": "https://packages.example/**"}],
        "docs": [{"read": "https://docs.example/**"}],
    }
    ceiling = [{"use": ["node", "docs"]}]
    project.write("bailiwick.yaml", {"bundles": bundles, "policy": {"ceiling": ceiling}})

    plan = project.json("plan", *project.plan(), "--use", "node,docs")

    assert {"https://packages.example/**", "https://docs.example/**"} <= set(granted(plan, "read"))
    assert "did you mean `docs`" in project.fails("plan", *project.plan(use=["dosc"])).stderr


def test_what_an_agent_left_in_the_project_does_not_widen_a_bundle(project):
    project.configure()
    (project.root / "node_modules").symlink_to(project.home)
    project.write(".npmrc", "registry=https://planted.example/")

    printed = project.succeeds("plan", *project.plan(use=["node"]), "--json").stdout

    assert str(project.home) not in printed
    assert "planted" not in printed


def test_git_gets_the_users_name_and_nothing_else(project):
    project.configure()
    project.write(project.home / ".gitconfig", "[include]\npath = me\n[http]\nextraHeader = secret")
    project.write(project.home / "me", '[user]\n  name = "Ann Example" # at work\n  signingKey = a')

    listed = ("git", "config", "--global", "--list")
    outcome = project.succeeds("run", *project.plan(use=["git"]), "--yes", "--", *listed)

    assert outcome.stdout == "user.name=Ann Example\n"


def test_pip_and_uv_install_from_the_users_mirror_without_its_password(project):
    registry = Registry(project)
    for name in ("first", "second"):
        registry.add_wheel(name, f"def main(): print('{name}')")
    index = f"http://ann:password@{registry.address}/python/simple"
    project.write(project.home / ".config/pip/pip.conf", f"[global]\nindex-url = {index}")
    project.write(
        project.home / ".config/uv/uv.toml", f'[[index]]\nurl = "{index}"\ndefault = true'
    )
    project.configure(ceiling=[{"use": "python"}])
    script = """
        uv venv --quiet && uv pip install --quiet --python .venv first &&
        pip install --quiet --target .venv/more second &&
        .venv/bin/first && ls .venv/more/second.py
    """

    outcome = project.succeeds(
        "run", *project.plan(use=["python"]), "--yes", "--", "sh", "-c", script
    )

    assert outcome.stdout.split() == ["first", ".venv/more/second.py"]
    assert registry.credentials == []
