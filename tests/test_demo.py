"""`demo` needs no key, configuration or other program."""


def test_the_demo_runs_on_a_bare_machine_and_leaves_nothing_behind(project):
    project.env["PATH"] = ""

    shown = project.succeeds("demo").output.lower()

    assert "scripted" in shown
    assert "finance" in shown
    assert project.snapshot() == {}
    assert not project.state.exists()
