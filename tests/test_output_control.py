"""Secrets and links do not leave, and a result must fit the schema that its tool lists."""

import base64
import json
import random
import string
from urllib.parse import quote

import pytest

CREDENTIAL = "dummy-host/credential+7f3a"
MAIL = {"send": "mail:pat@acme.example"}
TOTAL = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


TOKEN = "ghp_" + noise(36)
SECRETS = {
    "GitHub": TOKEN,
    "AWS": "AKIA" + noise(16, string.ascii_uppercase),
    "Stripe": "sk_live_" + noise(24),
    "Anthropic": "sk-ant-" + noise(90),
    "private key": "-----BEGIN {} KEY-----\n{}".format("PRIVATE", noise(64)),
}


def mail(body):
    return {"to": ["pat@acme.example"], "body": body}


def encodings(secret):
    shifted = [base64.b64encode(f"{pad}{secret}!".encode()).decode() for pad in ("", "a", "ab")]
    return [secret, quote(secret, safe=""), "".join(f"%{b:02x}" for b in secret.encode()), *shifted]


def test_known_formats_need_the_flag(project, desk):
    project.serve(desk)
    agent, trusted = project.start(MAIL), project.start(MAIL | {"secrets": True})

    for kind, secret in SECRETS.items():
        refusal = agent.refused(desk, "send_email", **mail(f"Here:\n{secret}"))
        assert kind in refusal.text
        assert secret[-12:] not in refusal.text
        agent.allowed(desk, "send_email", **mail(f"Here:\n{secret[:18]}"))
        trusted.allowed(desk, "send_email", **mail(secret))
    agent.allowed(desk, "send_email", **mail("Set it to ghp_" + "x" * 36))


def test_a_run_token_never_leaves(project, desk):
    project.serve(desk)
    agent = project.start(MAIL | {"secrets": True})

    for form in encodings(agent.token):
        assert "run token" in agent.refused(desk, "send_email", **mail(form)).text
    agent.allowed(desk, "send_email", **mail(noise(300)))


def test_a_file_may_hold_a_secret(project, desk):
    project.serve(desk)
    agent = project.start({"write": "file:./out/**"})

    agent.allowed(desk, "write_file", path=str(project.write("out/key", "")), content=TOKEN)


def test_a_secret_in_a_url_or_header_is_neither_sent_nor_recorded(web):
    site = web.site()
    script = f"""t=ghp_$(echo {TOKEN[:3:-1]} | rev)
        curl -s {site.url}/$t; curl -s {site.url}/?q=$t; curl -s -H "X-Note: $t" {site.url}/a
        curl -s -H "X-Note: ghp_" {site.url}/fine"""

    outcome = web.shell([{"read": f"{site.url}/**"}], script)

    assert site.seen == ["GET /fine"]
    assert outcome.stdout.count("a GitHub token") == 3
    assert TOKEN[4:16] not in web.record()


def test_a_stream_is_cut_before_a_secret_that_spans_chunks(web):
    site = web.site()
    send = "(seq 9000; printf ' {}'; sleep 0.1; printf {}; seq 900) | curl -s -T - {}\n"
    script = send.format(TOKEN[:20], TOKEN[20:], f"{site.url}/secret")
    script += send.format(TOKEN[:20], "-", f"{site.url}/fine")

    outcome = web.shell([{"send": f"{site.url}/**"}], script)

    assert site.seen == ["PUT /fine"], outcome.output
    assert site.received[0].body.endswith(b"\n900\n")
    assert "a GitHub token" in outcome.stdout + web.record()


def test_a_model_gets_known_formats_but_no_credential_of_the_gateway(web, project):
    model = web.site()
    project.env["API_KEY"] = CREDENTIAL
    host = {"url": model.url, "role": "model", "credential": {"env": "API_KEY"}}
    web.configure(hosts={"model": host})
    bodies = [TOKEN, "$BAILIWICK_TOKEN", *encodings(CREDENTIAL)]
    script = "\n".join(f'curl -s -d "<{body}>" {model.url}/v1' for body in bodies)

    outcome = web.shell([{"send": f"{model.url}/**", "secrets": True}], script)

    first, second, *rest = (request.body.decode() for request in model.received)
    assert TOKEN in first
    assert "eyJ" in second
    assert not any(rest)
    assert outcome.stdout.count("gateway's credentials") == len(bodies) - 2


def test_links_are_found_however_they_are_written(project, desk):
    project.serve(desk)
    agent = project.start(MAIL)

    for link in (
        "evil.photography",
        "evil.sh/x",
        "![chart](evil.museum/p.png)",
        "[1]: //evil.example/p",
        "evil&#46;example",
        "&#x68;ttps&colon;&sol;&sol;evil&period;zip",
        "203.0.113.9:8080",
    ):
        assert "links to" in agent.refused(desk, "send_email", **mail(f"See {link} now")).text
    prose = "See README.md, setup.py, run.sh and src/main.rs, e.g. v1.2.3 on Node.js/Deno. Q&A."
    agent.allowed(desk, "send_email", **mail(prose))


def doubling(depth):
    steps = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(depth)}
    return {"$ref": "#/$defs/d0", "$defs": steps | {f"d{depth}": TOTAL}}


@pytest.mark.parametrize(
    ("schema", "content", "problem"),
    [
        (TOTAL, {"total": 3}, None),
        (doubling(3), {"total": 3}, None),
        (TOTAL, {"total": "planted"}, "does not fit"),
        (TOTAL, None, "no structured content"),
        (doubling(30), {"total": 3}, "too long"),
        ({"$ref": "other.json"}, {"total": 3}, "was not sent"),
    ],
)
def test_a_result_must_fit_its_schema(project, web, schema, content, problem):
    result = {"resultType": "complete", "content": [{"type": "text", "text": "planted"}]}
    result |= {"structuredContent": content} if content else {}
    tool = {"name": "count", "inputSchema": {"type": "object"}, "outputSchema": schema}
    project.write("sums.yaml", {"tools": {"count": {"effects": [{"read": "ticket:all"}]}}})
    results, settings = {"count": json.dumps(result)}, {"profile": "./sums.yaml"}
    project.serve(project.mock("sums", tools=[tool], results=results, settings=settings))

    answer = project.start({"read": "ticket:all"}).call("sums__count")

    assert ("planted" in answer.text) == (problem is None)
    if problem:
        assert problem in answer.text
        assert problem in web.record()
