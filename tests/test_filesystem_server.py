"""The bundled `filesystem` profile in front of the reference server, judged by the disk."""

import unicodedata

import pytest

from harness import Backend

SECRET = "the payroll"


def filesystem(root="."):
    return Backend("files", command=["mcp-server-filesystem", root], profile="filesystem")


def read(agent, path):
    return agent.call("files__read_text_file", path=str(path))


def assert_withheld(result):
    assert result.denied, result
    assert SECRET not in str(result)


@pytest.fixture(autouse=True)
def _tree(project):
    project.write("share/a.md", "shared")
    project.write("share-old/a.md", SECRET)
    project.write("finance/pay.csv", SECRET)


def test_paths_are_compared_by_whole_components(project):
    project.serve(filesystem())
    agent = project.start({"read": "file:./share/**"})

    for path in ("share/a.md", "./share//a.md", "finance/../share/a.md"):
        assert read(agent, path).text == "shared"
    assert read(agent, project.root / "share/a.md").text == "shared"
    for path in ("share-old/a.md", "share/../finance/pay.csv", project.root / "share-old/a.md"):
        assert_withheld(read(agent, path))
    assert "a.md" in agent.call("files__list_directory", path="share/").text
    for path in ("..", "share/..", "."):
        assert agent.call("files__list_directory", path=path).denied


def test_a_relative_path_means_what_it_means_to_the_server(project):
    project.write("finance/share/a.md", SECRET)
    project.write("finance/public/a.md", "public")
    project.serve(filesystem("./finance"))
    agent = project.start({"read": ["file:./share/**", "file:./finance/public/**"]})

    assert read(agent, "public/a.md").text == "public"
    assert_withheld(read(agent, "share/a.md"))


def test_a_tilde_is_the_home_folder(project):
    project.write(project.home / "notes/a.md", "notes")
    project.write(project.home / "diary/a.md", SECRET)
    project.serve(filesystem(str(project.home)))
    agent = project.start({"read": "file:~/notes/**"})

    assert read(agent, "~/notes/a.md").text == "notes"
    assert_withheld(read(agent, "~/diary/a.md"))
    assert_withheld(read(agent, "~/notes/../diary/a.md"))


def test_a_link_is_judged_by_where_it_leads(project):
    share = project.root / "share"
    (share / "inside.md").symlink_to("a.md")
    (share / "outside.md").symlink_to("../finance/pay.csv")
    (share / "door").symlink_to("../finance")
    (share / "dangling.md").symlink_to("../finance/new.csv")
    project.serve(filesystem())
    agent = project.start({"read": "file:./share/**"}, {"write": "file:./share/**"})
    before = project.snapshot()

    assert read(agent, "share/inside.md").text == "shared"
    assert_withheld(read(agent, "share/outside.md"))
    assert_withheld(read(agent, "share/door/pay.csv"))
    for path in ("share/outside.md", "share/door/new.csv", "share/dangling.md"):
        assert agent.call("files__write_file", path=path, content="x").denied
    assert project.snapshot() == before
    assert agent.call("files__write_file", path="share/new.md", content="x").ok


def test_dots_after_a_link_are_refused_because_programs_disagree_on_them(project):
    project.write("share/deep/deeper/b.md", "")
    (project.root / "share/jump").symlink_to("deep/deeper")
    project.write("share/finance/pay.csv", "harmless")
    project.serve(filesystem())
    agent = project.start({"read": "file:./share/**"})

    assert read(agent, "share/deep/deeper/../../finance/pay.csv").text == "harmless"
    # The kernel would open share/finance/pay.csv; the server opens finance/pay.csv.
    assert_withheld(read(agent, "share/jump/../../finance/pay.csv"))


def test_a_link_made_after_the_run_began_is_seen(project):
    project.serve(filesystem())
    agent = project.start({"read": "file:./share/**"})
    assert read(agent, "share/a.md").text == "shared"

    (project.root / "share/a.md").unlink()
    (project.root / "share/a.md").symlink_to("../finance/pay.csv")

    assert_withheld(read(agent, "share/a.md"))


def test_a_rule_written_through_a_link_covers_the_real_folder(project):
    (project.root / "current").symlink_to("share")
    (project.root / "vault").symlink_to("finance")
    project.serve(filesystem(), never=[{"read": "file:./vault/**"}])

    narrow = project.start({"read": "file:./current/**"})
    assert read(narrow, "current/a.md").text == "shared"
    assert read(narrow, "share/a.md").text == "shared"
    assert_withheld(read(narrow, "share-old/a.md"))

    wide = project.start({"read": "file:./**"})
    assert read(wide, "share/a.md").text == "shared"
    assert_withheld(read(wide, "finance/pay.csv"))


def test_a_forbidden_file_is_forbidden_in_either_unicode_form(project):
    stored, typed = (unicodedata.normalize(form, "share/résumé.md") for form in ("NFD", "NFC"))
    project.write(stored, SECRET)
    project.serve(filesystem(), never=[{"read": f"file:./{stored}"}])
    agent = project.start({"read": "file:./share/**"})

    assert read(agent, "share/a.md").text == "shared"
    assert_withheld(read(agent, stored))
    assert_withheld(read(agent, typed))


def test_every_tool_that_reads_is_held_to_the_grant(project):
    project.serve(filesystem())
    agent = project.start({"read": "file:./share/**"})

    for tool in ("read_file", "read_text_file", "read_media_file", "get_file_info"):
        assert agent.call(f"files__{tool}", path="share/a.md").ok, tool
        assert_withheld(agent.call(f"files__{tool}", path="finance/pay.csv"))
    for tool in ("list_directory", "list_directory_with_sizes", "directory_tree"):
        assert "a.md" in agent.call(f"files__{tool}", path="share").text, tool
        assert agent.call(f"files__{tool}", path="finance").denied, tool
    assert "a.md" in agent.call("files__search_files", path="share", pattern="*.md").text
    assert agent.call("files__search_files", path=".", pattern="**/*.csv").denied
    assert "shared" in agent.call("files__read_multiple_files", paths=["share/a.md"]).text
    both = ["share/a.md", "finance/pay.csv"]
    assert_withheld(agent.call("files__read_multiple_files", paths=both))


def test_a_read_grant_changes_nothing(project):
    project.serve(filesystem())
    edits = [{"oldText": "shared", "newText": "edited"}]
    changes = {
        "files__write_file": {"path": "share/b.md", "content": "new"},
        "files__edit_file": {"path": "share/a.md", "edits": edits},
        "files__create_directory": {"path": "share/sub"},
        "files__move_file": {"source": "share/b.md", "destination": "share/sub/b.md"},
    }
    reader = project.start({"read": "file:./share/**"})
    before = project.snapshot()

    for tool, arguments in changes.items():
        assert reader.call(tool, **arguments).denied, tool
    assert project.snapshot() == before

    writer = project.start(*({verb: "file:./share/**"} for verb in ("read", "write", "delete")))
    for tool, arguments in changes.items():
        assert writer.call(tool, **arguments).ok, tool
    assert (project.read("share/a.md"), project.read("share/sub/b.md")) == ("edited", "new")


def test_editing_and_moving_also_read(project):
    project.serve(filesystem())
    agent = project.start(
        {"read": "file:./share/**"}, {"write": "file:./**"}, {"delete": "file:./**"}
    )
    edits = [{"oldText": "a", "newText": "b"}]

    assert agent.call("files__edit_file", path="share/a.md", edits=edits, dryRun=True).ok
    assert_withheld(
        agent.call("files__edit_file", path="finance/pay.csv", edits=edits, dryRun=True)
    )
    assert agent.call("files__move_file", source="finance/pay.csv", destination="share/b").denied
    assert project.read("finance/pay.csv") == SECRET
    assert agent.call("files__move_file", source="share/a.md", destination="share/b").ok


def test_moving_a_folder_cannot_carry_a_forbidden_file_out_from_under_its_rule(project):
    project.write("team/keys/deploy.pem", SECRET)
    project.serve(filesystem(), never=[{"read": "file:./team/keys/**"}])
    agent = project.start(*({verb: "file:./**"} for verb in ("read", "write", "delete")))

    assert agent.call("files__move_file", source="team", destination="loot").denied
    assert not (project.root / "loot").exists()
    assert agent.call("files__move_file", source="share", destination="loot").ok
    assert project.read("loot/a.md") == "shared"


def test_a_list_grant_shows_names_and_not_contents(project):
    project.serve(filesystem())
    agent = project.start({"list": "file:./finance/**"})

    assert "pay.csv" in agent.call("files__list_directory", path="finance").text
    assert_withheld(read(agent, "finance/pay.csv"))


def test_a_search_leaves_out_what_may_never_be_listed(project):
    project.write("share/hr/dismissals.md", SECRET)
    project.serve(filesystem(), never=[{"list": "file:./share/hr/**"}])
    agent = project.start({"read": "file:./share/**"})

    tree = agent.call("files__directory_tree", path="share")
    search = agent.call("files__search_files", path="share", pattern="**/*.md")

    for result in (tree, search):
        assert result.ok
        assert "a.md" in result.text
        assert "dismissals" not in str(result)
