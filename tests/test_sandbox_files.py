"""What a confined agent can do to files, judged by its output and by the disk."""

import json

import pytest

SECRET = "the payroll"
TREE = "file:./**"
EVERYTHING = [{"read": TREE}, {"write": TREE}, {"delete": TREE}]


@pytest.fixture
def work(any_user):
    any_user.write("reports/q1.md", "first quarter")
    any_user.write("finance/pay.csv", SECRET)
    any_user.write("out/old.txt", "old")
    return any_user


def test_it_reads_what_is_granted_and_nothing_beside_it(work):
    work.write(work.home / ".ssh/id_ed25519", SECRET)
    (work.root / "reports/link").symlink_to("../finance/pay.csv")
    grant = {"read": "file:./reports/**"}

    assert work.shell("cat reports/q1.md", grant).stdout == "first quarter"
    for path in ("finance/pay.csv", "reports/link", f"{work.home}/.ssh/id_ed25519"):
        outcome = work.shell(f"cat {path}", grant)
        assert outcome.status != 0
        assert SECRET not in outcome.output


def test_naming_a_file_on_the_command_line_grants_nothing(work):
    outcome = work.attempt("run", *work.plan(), "--yes", "--", "cat", "finance/pay.csv")

    assert SECRET not in outcome.output
    assert "file:./finance/pay.csv, which the command names" in outcome.stderr


def test_no_verb_implies_another(work):
    write = {"write": "file:./out/**"}
    before = work.snapshot()

    for script in ("cat out/old.txt", "rm out/old.txt", "echo x > new", "echo x > reports/new"):
        assert work.shell(script, write, {"read": "file:./reports/**"}).status != 0, script
    assert work.snapshot() == before

    assert work.shell("echo new > out/new.txt", write).status == 0
    assert work.shell("rm out/old.txt", {"delete": "file:./out/**"}).status == 0
    assert sorted(path.name for path in (work.root / "out").iterdir()) == ["new.txt"]


def test_a_granted_folder_is_made_and_goes_again_if_it_stays_empty(work):
    grants = {"write": ["file:./used/**", "file:./idle/**"]}

    assert work.shell("echo x > used/file", grants).status == 0
    assert work.read("used/file") == "x\n"
    assert not (work.root / "idle").exists()


def test_what_never_covers_is_masked_wherever_it_lies(work):
    work.write("deep/er/.env", SECRET)
    work.write("real.txt", SECRET)
    (work.root / ".env").symlink_to("real.txt")
    work.configure(never=[{"read": ["file:**/.env", "file:./finance/**"]}])
    before = work.snapshot()

    assert work.shell("cat reports/q1.md", *EVERYTHING).stdout == "first quarter"
    for script in (
        "cat deep/er/.env",
        "cat .env",
        "cat finance/pay.csv",
        "mv deep/er/.env plain && cat plain",
        "ln deep/er/.env plain && cat plain",
        "mv finance open && cat open/pay.csv",
    ):
        outcome = work.shell(script, *EVERYTHING)
        assert outcome.status != 0, script
        assert SECRET not in outcome.output, script
    assert work.snapshot() == before


def test_policy_files_stay_as_they_are(work):
    protected = ["bailiwick.yaml", "workflows/a.yaml", ".claude/settings.json", ".git/config"]
    for path in [*protected[1:], ".git/hooks/pre-commit"]:
        work.write(path, "as it was")
    before = work.snapshot()

    scripts = [f"echo x > {path}" for path in protected] + [f"rm {path}" for path in protected]
    for script in [*scripts, "echo x > .git/hooks/post-commit", "mv .git old", "mv .claude old"]:
        assert work.shell(script, *EVERYTHING).status != 0, script
    assert work.snapshot() == before

    assert work.shell("echo x > .git/index", *EVERYTHING).status == 0
    hooks = {"write": "file:./.git/hooks/**"}
    assert work.shell("echo x > .git/hooks/post-commit", hooks).status == 0


def test_a_protected_name_that_it_creates_is_set_aside(work):
    outcome = work.shell("mkdir .claude; echo x | tee .claude/settings.json notes", *EVERYTHING)

    assert not (work.root / ".claude/settings.json").exists()
    assert "blocked-settings.json" in outcome.stderr
    assert work.read("notes") == "x\n"


@pytest.mark.parametrize(
    "script",
    [
        "mkdir -p a/.claude; echo x > a/.claude/settings.json; mkdir -m 0 closed",
        "mkdir -p a/.claude; echo x > a/.claude/settings.json; chmod 100 a",
        "mkdir -p a/.claude; echo x > a/.claude/settings.json; chmod 500 a/.claude",
        "mkdir a b; echo x > b/settings.json; ln -s ../b a/.claude",
        r"d=$(printf 'caf\351'); mkdir -p $d/.claude; ln -s $d a; echo x > a/.claude/settings.json",
    ],
)
def test_a_protected_name_is_set_aside_wherever_it_lies(work, script):
    outcome = work.shell(script, *EVERYTHING)

    assert outcome.status == 0, outcome.output
    assert not (work.root / "a/.claude/settings.json").exists()
    assert "blocked-" in outcome.stderr


def test_a_new_link_is_set_aside_and_not_what_it_leads_to(work):
    work.write("mine/settings.json", "mine")

    work.shell("ln -s mine .claude", *EVERYTHING)

    assert not (work.root / ".claude").exists()
    assert work.read("mine/settings.json") == "mine"


def test_settings_behind_a_linked_folder_stay_as_they_are(work):
    work.write("shared/settings.json", "as it was")
    (work.root / ".claude").symlink_to("shared")

    assert work.shell("echo x > .claude/settings.json", *EVERYTHING).status != 0
    assert work.read(".claude/settings.json") == "as it was"


def test_a_closed_folder_neither_stops_a_run_nor_gives_up_what_never_covers(work):
    work.write("volume/.env", SECRET)
    work.configure(never=[{"read": "file:**/.env"}])
    assert work.shell("chmod 0 volume", *EVERYTHING).status == 0

    script = "cat reports/q1.md; chmod 700 volume || true; cat volume/.env"
    assert work.shell(script, *EVERYTHING).stdout == "first quarter"


def test_never_holds_in_a_folder_whose_name_is_not_utf8(work):
    work.write("caf\udce9/.env", SECRET)
    work.configure(never=[{"read": "file:**/.env"}])

    script = "cat reports/q1.md caf*/.env 2>/dev/null"
    assert work.shell(script, *EVERYTHING).stdout == "first quarter"


@pytest.mark.parametrize("pattern", ["file:./out/**", "file:**/*.txt"])
def test_never_deleting_leaves_writing_alone(work, pattern):
    work.configure(never=[{"delete": pattern}])

    assert work.shell("echo x | tee out/old.txt out/new.txt", {"write": TREE}).status == 0
    assert work.shell("rm out/old.txt", *EVERYTHING).status != 0
    assert work.read("out/old.txt") == work.read("out/new.txt") == "x\n"


def test_the_state_is_absent_even_inside_a_granted_folder(work):
    around = {"read": f"file:{work.folder}/**"}

    assert work.shell("cat reports/q1.md", around).status == 0
    outcome = work.shell(f"cat {work.state}/* | wc -c", around)
    assert outcome.stdout.strip() == "0"


def test_a_grant_with_a_limit_is_not_widened_to_fit_the_kernel(work):
    limited = {"read": "file:./finance/**", "max_calls": 1}

    for grants in ([limited], [limited, {"read": TREE}]):
        assert SECRET not in work.shell("cat finance/pay.csv", *grants).output
    assert work.shell("cat reports/q1.md", limited, {"read": TREE}).status == 0
    review = work.succeeds("plan", *work.plan(limited, {"read": TREE})).stdout
    assert "gateway only: it has limits" in review
    assert "kernel" in review


def test_a_limit_in_the_ceiling_binds_the_kernel_too(work):
    work.configure(ceiling=[{"read": TREE}, {"read": "file:./finance/**", "max_calls": 1}])

    assert SECRET not in work.shell("cat finance/pay.csv", {"read": TREE}).output
    assert work.shell("cat reports/q1.md", {"read": TREE}).status == 0


def test_a_file_that_does_not_exist_yet_does_not_open_its_folder(work):
    before = work.snapshot()
    outcome = work.shell("echo x > out/other.md", {"write": "file:./out/summary.md"})

    assert work.snapshot() == before
    assert "it does not exist yet" in outcome.stderr


def test_its_home_and_temporary_folder_are_its_own(work):
    assert work.shell('echo x > ~/mark; echo y > "$TMPDIR/mark"; cat ~/mark').stdout == "x\n"
    assert work.shell('test -e ~/mark || test -e "$TMPDIR/mark"').status != 0
    assert not (work.home / "mark").exists()


def test_direct_use_is_reported_as_unobserved_not_unused(work):
    work.shell("cat reports/q1.md", {"read": "file:./reports/**"}, {"read": "ticket:1"})

    report = json.loads(work.succeeds("report", "--json").stdout)
    assert [grant["unobserved"] for grant in report["grants"]] == [True, False]
    assert not report["advisory"]


def test_a_planted_link_does_not_widen_what_policy_approves(work):
    out = {"read": "file:./inbox/**"}
    work.configure(auto=[out])
    work.shell("true")
    unattended = ["run", *work.plan(out), "--", "sh", "-c", "cat inbox/pay.csv; true"]
    work.succeeds(*unattended)

    (work.root / "inbox").symlink_to("finance")

    assert SECRET not in work.fails(*unattended).output


def test_a_new_repository_stays_unless_it_would_run_a_program(work):
    script = "git init -q plain; git init -q rigged; git -C rigged config core.fsmonitor ./x"

    assert work.shell(script, *EVERYTHING).status == 0

    assert (work.root / "plain/.git/config").exists()
    assert not (work.root / "rigged/.git/config").exists()
