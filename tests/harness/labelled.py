"""A project with labels, and ways to tell a run's label from what its calls reach."""

import itertools

from .backends import Backend

CFO, AUDITOR, COLLEAGUE = "cfo@acme.example", "auditor@acme.example", "ops@acme.example"
NAMED = {"send": [f"mail:{address}" for address in (CFO, AUDITOR, COLLEAGUE)]}
OPEN = {"send": "mail:*@elsewhere.example"}
FILES = [{verb: "file:./data/**"} for verb in ("read", "write", "delete")]
DOCUMENT, HANDBOOK = "data/inbox/study.txt", "data/own/handbook.txt"
PAYROLL, REVIEWS = "data/own/finance/payroll.csv", "data/own/people/reviews.txt"
LABELS = {
    "trusted": ["file:./data/own/**"],
    "confidential": {
        "finance": {
            "resources": ["file:./data/own/finance/**"],
            "may_reach": [f"mail:{CFO}", f"mail:{AUDITOR}"],
        },
        "people": {
            "resources": ["file:./data/own/people/**"],
            "may_reach": [f"mail:{CFO}", f"mail:{COLLEAGUE}"],
        },
    },
}


def memory_server(project, name="memory", **settings):
    """The real memory server, confined to a folder outside the project."""
    folder = project.scratch / name
    folder.mkdir()
    return Backend(
        name,
        command=["mcp-server-memory"],
        profile="memory",
        shared=True,
        env={"MEMORY_FILE_PATH": str(folder / "graph.jsonl")},
        needs=[{verb: f"file:{folder}/**"} for verb in ("read", "write", "delete")],
        **settings,
    )


class Office:
    """The real filesystem server, and the mock desk as the way out."""

    def __init__(self, project, desk):
        self.project, self.desk, self.numbers = project, desk, itertools.count()
        for path in (DOCUMENT, HANDBOOK, PAYROLL, REVIEWS):
            project.write(path, f"the text of {path}")

    def configure(self, *backends, labels=LABELS, **sections):
        files = Backend("files", command=["mcp-server-filesystem", "."], profile="filesystem")
        servers = {server.name: server.settings for server in (files, self.desk, *backends)}
        policy = {"ceiling": "any"}
        self.project.write(
            "bailiwick.yaml", {"servers": servers, "policy": policy, "labels": labels, **sections}
        )

    def serve(self, *backends, **sections):
        self.configure(*backends, **sections)
        self.project.serve()
        return self

    def restart(self):
        self.project.gateway.stop()
        self.project.serve()

    def start(self, *grants, having_read=()):
        agent = self.project.start(*FILES, NAMED, OPEN, *grants)
        for path in having_read:
            self.use(agent, "files__read_text_file", path=path)
        return agent

    def reader(self, *paths):
        return self.start(having_read=paths)

    def use(self, agent, tool, /, **arguments):
        result = agent.call(tool, **arguments)
        assert result.ok, result.text
        return result

    def write(self, agent, path, content="a note"):
        self.use(agent, "files__write_file", path=path, content=content)
        assert self.project.read(path) == content

    def reaches(self, agent, address, **more):
        """Whether a mail arrives at the desk. One that does not must be waiting for a person."""
        mail = {"to": [address], "body": f"mail {next(self.numbers)}", **more}
        result = agent.call("desk__send_email", **mail)
        arrived = mail in self.desk.calls_of("send_email")
        assert result.ok if arrived else result.pending
        return arrived

    def is_untrusted(self, agent):
        assert self.reaches(agent, CFO)
        return not self.reaches(agent, "someone@elsewhere.example")

    def audience(self, agent):
        return {address for address in (CFO, AUDITOR, COLLEAGUE) if self.reaches(agent, address)}
