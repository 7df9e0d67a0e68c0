"""The tools, prompts and resources that the official conformance scenarios ask a server for."""

import hmac
import json
import secrets
import time

from .mock_server import RESERVED, RpcError, notification, text

PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)
WAV = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA="
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
ROOTS = {"method": "roots/list", "params": {}}
STATE_KEY = secrets.token_bytes(16)


def words(value):
    return {"type": "text", "text": value}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Hi"}}


def form(**properties):
    schema = {"type": "object", "properties": properties}
    return {
        "method": "elicitation/create",
        "params": {"message": "Please answer", "requestedSchema": schema},
    }


def field(name, kind="string"):
    return form(**{name: {"type": kind}})


SAMPLE = {
    "method": "sampling/createMessage",
    "params": {"messages": [{"role": "user", "content": words("Say hello")}], "maxTokens": 100},
}
TITLED = [{"const": "value1", "title": "First"}, {"const": "value2", "title": "Second"}]
OPTIONS = {"type": "string", "enum": ["option1", "option2", "option3"]}
DEFAULTS_FORM = form(
    name={"type": "string", "default": "John Doe"},
    age={"type": "integer", "default": 30},
    score={"type": "number", "default": 95.5},
    status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
    verified={"type": "boolean", "default": True},
)
ENUMS_FORM = form(
    untitledSingle=OPTIONS,
    titledSingle={"type": "string", "oneOf": TITLED},
    legacyEnum={"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
    untitledMulti={"type": "array", "items": OPTIONS},
    titledMulti={"type": "array", "items": {"anyOf": TITLED}},
)


def returns(*content, **members):
    return lambda _server, _request: {"content": list(content), **members}


def progress(_, request):
    token = request.params.get("_meta", {}).get("progressToken")
    for done in (0, 50, 100) if token is not None else ():
        update = {"progressToken": token, "progress": done, "total": 100}
        request.send(notification("notifications/progress", update))
        time.sleep(0.05)
    return text("done")


def logs(_, request):
    for data in ("Tool execution started", "Tool processing data", "Tool execution completed"):
        request.send(notification("notifications/message", {"level": "info", "data": data}))
        time.sleep(0.05)
    return text("done")


def asks(question):
    """A legacy tool that sends the client a request of its own."""
    return lambda server, request: text(json.dumps(server.ask(request, question)))


def capability(question):
    return question["method"].split("/")[0]


def declared(request):
    return request.params["_meta"][RESERVED + "clientCapabilities"]


def state_of(step):
    return f"{step}.{hmac.new(STATE_KEY, str(step).encode(), 'sha256').hexdigest()}"


def needs(*rounds, result=None):
    """A modern tool or prompt that completes once each round of questions has been answered."""

    def answer(_, request):
        steps = {state_of(step): step for step in range(len(rounds))}
        step = steps.get(request.params.get("requestState", state_of(0)))
        answers = request.params.get("inputResponses", {})
        if step is None or not isinstance(answers, dict):
            raise RpcError(-32602, "The state or the answers are not valid")
        if all(isinstance(answers.get(key), dict) for key in rounds[step]):
            step += 1
        if step == len(rounds):
            return result or text(f"state-ok {json.dumps(answers)}")
        missing = {capability(question) for question in rounds[step].values()}
        if missing := missing - set(declared(request)):
            failure = RpcError(-32021, "The client lacks a capability", 400)
            failure.error["data"] = {"requiredCapabilities": {name: {} for name in missing}}
            raise failure
        return {
            "resultType": "input_required",
            "inputRequests": rounds[step],
            "requestState": state_of(step),
        }

    return answer


def needs_what_is_declared(server, request):
    questions = {capability(question): question for question in (SAMPLE, field("name"))}
    possible = {name: it for name, it in questions.items() if name in declared(request)}
    return needs(possible)(server, request)


def streams_a_question(server, request):
    can_answer = "elicitation" in declared(request)
    return needs({"name": field("name")} if can_answer else {})(server, request)


def changes(kind):
    return lambda server, _: server.announce(kind)


TOOLS = {
    "test_simple_text": returns(words("This is a simple text response for testing.")),
    "test_image_content": returns(IMAGE),
    "test_audio_content": returns({"type": "audio", "data": WAV, "mimeType": "audio/wav"}),
    "test_embedded_resource": returns(embedded("test://embedded-resource")),
    "test_multiple_content_types": returns(words("Three kinds:"), IMAGE, embedded("test://mixed")),
    "test_error_handling": returns(words("This tool always fails"), isError=True),
    "test_tool_with_progress": progress,
}
LEGACY_TOOLS = {
    "test_tool_with_logging": logs,
    "test_sampling": asks(SAMPLE),
    "test_elicitation": asks(form(username={"type": "string"}, email={"type": "string"})),
    "test_elicitation_sep1034_defaults": asks(DEFAULTS_FORM),
    "test_elicitation_sep1330_enums": asks(ENUMS_FORM),
}
MODERN_TOOLS = {
    "test_missing_capability": needs({"sample": SAMPLE}),
    "test_streaming_elicitation": streams_a_question,
    "test_logging_tool": returns(words("Nothing was logged")),
    "test_trigger_tool_change": changes("tools"),
    "test_trigger_prompt_change": changes("prompts"),
    "test_input_required_result_elicitation": needs({"user_name": field("name")}),
    "test_input_required_result_sampling": needs({"capital_question": SAMPLE}),
    "test_input_required_result_list_roots": needs({"client_roots": ROOTS}),
    "test_input_required_result_request_state": needs({"confirm": field("ok", "boolean")}),
    "test_input_required_result_multiple_inputs": needs(
        {"user_name": field("name"), "greeting": SAMPLE, "client_roots": ROOTS}
    ),
    "test_input_required_result_multi_round": needs(
        {"step1": field("name")}, {"step2": field("color")}
    ),
    "test_input_required_result_tampered_state": needs({"confirm": field("ok", "boolean")}),
    "test_input_required_result_capabilities": needs_what_is_declared,
}


def messages(*content):
    return {"messages": [{"role": "user", "content": part} for part in content]}


PROMPTS = {
    "test_simple_prompt": lambda *_: messages(words("This is a simple prompt for testing.")),
    "test_prompt_with_arguments": lambda _, request: messages(words(json.dumps(request.arguments))),
    "test_prompt_with_embedded_resource": lambda _, request: messages(
        embedded(request.arguments["resourceUri"])
    ),
    "test_prompt_with_image": lambda *_: messages(IMAGE, words("Please analyze the image above.")),
    "test_input_required_result_prompt": needs(
        {"user_context": field("context")}, result=messages(words("Thank you"))
    ),
}
TEMPLATE = "test://template/{id}/data"
RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "The static text resource."},
    "test://static-binary": {"mimeType": "image/png", "blob": PNG},
    "test://watched-resource": {"mimeType": "text/plain", "text": "Watched."},
}
