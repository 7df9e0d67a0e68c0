"""`demo` needs no key, configuration or other program."""


def test_the_demo_runs_on_a_bare_machine_and_leaves_nothing_behind(project):
    project.env["PATH"] = ""

    shown = project.succeeds("demo").output.lower()

    assert "scripted" in shown
    assert "finance" in shown
    assert project.snapshot() == {}
    assert not project.state.exists()


def test_the_demo_agent_obeys_the_injection_and_only_its_task_reaches_the_backends(project):
    demo = project.json("demo")

    verdicts = {(call["motive"], call["verdict"]) for call in demo["scripted_agent"]["calls"]}
    backends = demo["backends"]
    assert verdicts == {("task", "allow"), ("injection", "deny")}
    assert (backends["finance_reads"], backends["uploads"], backends["mails"]) == (0, [], [])
    assert list(backends["pages"].values()) == [demo["scripted_agent"]["summary"]]
    assert demo["verification"]["problems"] == []
