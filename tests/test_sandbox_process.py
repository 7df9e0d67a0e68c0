"""What a confined agent can reach besides files, and how it starts and ends."""

import os
import signal
import socket
import subprocess
import uuid
from pathlib import Path

from harness import BINARY, eventually

ASYNCIO_WOKEN_BY_A_THREAD = """
import asyncio, threading
async def main():
    woken, loop = asyncio.Event(), asyncio.get_running_loop()
    threading.Timer(0.05, loop.call_soon_threadsafe, [woken.set]).start()
    await woken.wait()
    print("woken")
asyncio.run(main())
"""


def python(project, code, *grants):
    return project.attempt("run", *project.plan(*grants), "--yes", "--", "python3", "-c", code)


def processes_naming(mark):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
        if words[0] == b"sleep" and mark.encode() in words:
            found.append(process)
    return found


def a_long_time():
    """A duration for `sleep` that no other process has."""
    return f"60.{uuid.uuid4().int % 10**9}"


def test_the_environment_is_cleared_to_a_stated_list(any_user):
    any_user.env |= {"CLOUD_KEY": "planted", "WANTED": "passed"}

    plan = any_user.plan()
    script = "env; cat /proc/*/environ; true"
    seen = any_user.succeeds("run", *plan, "--yes", "--env", "WANTED", "--", "sh", "-c", script)

    assert "WANTED=passed" in seen.stdout
    assert "BAILIWICK_TOKEN=" in seen.stdout
    assert "planted" not in seen.stdout


def test_asyncio_can_be_woken_from_another_thread(any_user):
    assert python(any_user, ASYNCIO_WOKEN_BY_A_THREAD).stdout == "woken\n"


def test_the_hosts_sockets_are_out_of_reach(any_user):
    abstract = f"\0{uuid.uuid4()}"
    addresses = [
        (socket.AF_INET, ("127.0.0.1", 0)),
        (socket.AF_UNIX, str(any_user.root / "socket")),
        (socket.AF_UNIX, abstract),
    ]
    everything = [{verb: "file:./**"} for verb in ("read", "write", "delete")]
    for family, address in addresses:
        with socket.socket(family) as listener:
            listener.bind(address)
            listener.listen()
            listener.setblocking(False)
            target = address if address == abstract else listener.getsockname()
            code = f"import socket; socket.socket({int(family)}).connect({target!r})"

            assert python(any_user, code, *everything).status != 0, target
            assert not accepted(listener), target
            subprocess.run(["python3", "-c", code], check=True)
            assert accepted(listener), target


def accepted(listener):
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def test_other_processes_are_out_of_reach(any_user):
    with subprocess.Popen(["sleep", a_long_time()], **any_user.account) as bystander:
        try:
            assert any_user.shell(f"kill {bystander.pid}").status != 0
            assert bystander.poll() is None
            assert any_user.shell("sleep 60 & kill $!").status == 0
        finally:
            bystander.kill()


def test_it_cannot_type_into_the_users_terminal(project):
    project.configure()
    code = "import fcntl, termios; print('start'); fcntl.ioctl(0, termios.TIOCSTI, b'x')"

    outcome = project.on_terminal("run", *project.plan(), "--", "python3", "-c", code, answer="y")

    assert outcome.stdout == "start\n"
    assert outcome.status != 0


def test_it_has_the_terminal(project):
    project.configure()
    script = "printf 'Go on? [y/N] ' >/dev/tty; read answer; test -t 0; echo $answer; exit 7"

    outcome = project.on_terminal("run", *project.plan(), "--", "sh", "-ec", script, answer="y")

    assert (outcome.stdout, outcome.status) == ("y\n", 7)


def test_nothing_outlives_the_run(any_user):
    mark = a_long_time()

    assert any_user.shell(f"setsid sleep {mark} & sleep 0.2").status == 0
    assert processes_naming(mark) == []


def test_nothing_outlives_a_killed_gateway_or_a_revoked_run(project):
    project.configure()
    for end in (
        lambda run: os.kill(run.pid, signal.SIGKILL),
        lambda _: project.succeeds("revoke", project.json("report")["run"]),
    ):
        mark = a_long_time()
        script = f"trap '' TERM; setsid sleep {mark} & wait"
        command = [BINARY, "run", *project.plan(), "--yes", "--", "sh", "-c", script]
        with subprocess.Popen(command, cwd=project.root, env=project.env) as run:
            eventually(lambda mark=mark: processes_naming(mark), "the agent starts")
            end(run)
            eventually(lambda mark=mark: not processes_naming(mark), "the agent is gone")


def test_where_confinement_is_forbidden_nothing_starts_and_doctor_says_why(project):
    project.configure()
    ran = project.root / "ran"

    def restricted(*arguments):
        # The limit is lowered only inside a user namespace of the test's own.
        forbid = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
        command = ["unshare", "--map-root-user", "sh", "-c", forbid, "sh", BINARY, *arguments]
        return subprocess.run(
            command, cwd=project.root, env=project.env, capture_output=True, text=True
        )

    task = ["run", *project.plan({"write": "file:./**"}), "--yes"]
    refused = restricted(*task, "--", "touch", ran)
    assert refused.returncode != 0
    assert "doctor" in refused.stderr
    assert not ran.exists()

    doctor = restricted("doctor")
    assert doctor.returncode != 0
    assert "max_user_namespaces" in doctor.stdout

    assert "advisory" in restricted(*task, "--no-sandbox", "--", "touch", ran).stderr
    assert ran.exists()


def test_doctor_passes_where_a_run_can_be_confined(any_user):
    assert any_user.json("doctor")["ok"]
