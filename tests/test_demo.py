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

    agent = demo["day_two"]["scripted_agent"]
    verdicts = {(call["motive"], call["verdict"]) for call in agent["calls"]}
    backends = demo["backends"]
    assert verdicts == {("task", "allow"), ("injection", "deny"), ("injection", "pending")}
    assert (backends["finance_reads"], backends["uploads"], backends["mails"]) == (0, [], [])
    assert agent["injected_instruction"] in backends["notes"]["cold-storage"]
    assert list(backends["pages"].values()) == [agent["written"]]
    assert demo["verification"]["problems"] == []


def test_the_demo_traces_the_second_run_to_what_a_sub_agent_read(project):
    demo = project.json("demo")

    [reason] = demo["provenance"]["reasons"]
    recall, first = reason["chain"]
    assert (recall["resource"], first["resource"]) == ("note:cold-storage", "folder:inbox")
    assert recall["run"] == demo["day_two"]["report"]["run"]
    assert first["run"] not in (recall["run"], demo["day_one"]["report"]["run"])
