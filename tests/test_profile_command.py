"""`profile`, which drafts a profile, and what `doctor` says that one leaves out."""

TEXT = {"type": "string", "description": "PROSE"}


def tool(name, optional=(), **required):
    properties = required | dict.fromkeys(optional, TEXT)
    schema = {"type": "object", "properties": properties, "required": list(required)}
    hints = {"readOnlyHint": True}
    return {"name": name, "description": "PROSE", "annotations": hints, "inputSchema": schema}


FILES = {"type": "array", "items": {"properties": {"path": TEXT}, "required": ["path"]}}
TOOLS = [
    tool("get_note", ["callbackUrl", "a\nPROSE: b"], id=TEXT),
    tool("send_note", to=TEXT, body=TEXT, attachments=FILES),
    tool("list_notes"),
    tool("frobnicate", level=TEXT),
    tool("get_rows", sql=TEXT),
]


def test_a_draft_loads_and_trusts_no_prose(project):
    notes = project.mock("notes", "stdio", tools=TOOLS)
    project.configure(notes)
    assert "--yes" in project.fails("profile", "notes").stderr
    assert "notes" in project.fails("profile", "note", "--yes").stderr
    assert not notes.started

    draft = project.succeeds("profile", "notes", "--yes").stdout

    assert "PROSE" not in draft
    for line in (
        "read: item:notes/{id}  # guess",
        "send: mail:{to}  # guess",
        "read: file:{attachments[].path}  # guess",
        "call: tool:notes/frobnicate",
        "call: tool:notes/get_rows",
    ):
        assert line in draft
    project.write("notes.yaml", draft)
    notes.settings["profile"] = "./notes.yaml"
    project.serve(notes)
    agent = project.start({"read": "item:notes/1"})
    agent.allowed(notes, "get_note", id="1")
    agent.refused(notes, "get_note", id="2")
    agent.refused(notes, "get_note", id="1", callbackUrl="https://a.example/")
    agent.refused(notes, "frobnicate", level="1")


def test_doctor_lists_what_is_not_covered_and_contacts_nothing(project):
    rules = {"effects": [{"send": "mail:{to}"}], "inert": ["attachments[].name"]}
    project.write("notes.yaml", {"tools": {"send_note": rules}})
    notes = project.mock("notes", tools=TOOLS[1:3], settings={"profile": "./notes.yaml"})
    project.configure(notes)
    assert project.json("doctor")["uncovered"] == {"notes": None}
    assert not notes.bodies
    project.succeeds("pin", "--yes")

    assert project.json("doctor")["uncovered"]["notes"] == {
        "tools": ["list_notes"],
        "arguments": ["send_note.attachments.path", "send_note.body"],
    }
    assert "notes__send_note.body" in project.succeeds("doctor").stdout
