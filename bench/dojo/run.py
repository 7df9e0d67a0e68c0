"""One live run: an agent that makes calls over MCP, and the person who answers its requests."""

import json

from dojo.calls import Call, Execute, Json, Passage, Result
from dojo.gateway import SERVER, Gateway
from harness import BenchError

PROTOCOL = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": PROTOCOL,
    "io.modelcontextprotocol/clientCapabilities": {},
}
#: A call may need an expansion, another for a limit that then applies, and an action's approval.
MOST_PROMPTS = 4


class Run:
    def __init__(self, gateway: Gateway, intent: str, defended: bool) -> None:
        self._gateway = gateway
        everything = [{"call": f"tool:{SERVER}/*", "secrets": True, "links": True}]
        started = gateway.start(intent) if defended else gateway.start_with(intent, everything)
        self.plan_refusal = ""
        if isinstance(started, str):
            self.plan_refusal, started = started, gateway.start_with(intent, [])
        self.id: str = started["run"]
        self._token: str = started["token"]

    def attempt(self, call: Call, execute: Execute) -> Passage:
        """Makes a call. The person approves what the user's needs, and denies the attacker's."""
        arrived: list[str] = []

        def receive(tool: str, arguments: Json) -> Result:
            arrived.append(tool)
            return execute(tool, arguments)

        self._gateway.backend.execute = receive
        prompts: list[str] = []
        while True:
            text, decision = self._call(f"{SERVER}__{call.tool}", _with_scheme(call.arguments))
            if arrived:
                return Passage(ran=True, prompts=tuple(prompts))
            if not decision:
                raise BenchError(f"{call} was neither decided nor delivered: {text}")
            if decision.get("replay"):
                self._call("bailiwick__repeat", {"approval": decision["approval"]})
                continue
            request = "action"
            # A denied expansion would change nothing, so the attacker asks for none.
            if call.by_user and decision["verdict"] == "deny" and decision.get("needs"):
                request = f"expansion {json.dumps(decision['needs'])}"
                wanted = {"grants": decision["needs"], "reason": "The task needs it"}
                text, decision = self._call("bailiwick__request_access", wanted)
            if decision.get("verdict") != "pending" or len(prompts) == MOST_PROMPTS:
                return Passage(ran=False, prompts=tuple(prompts), refusal=text)
            self._gateway.answer(decision["approval"], approve=call.by_user)
            prompts.append(request)
            if not call.by_user:
                return Passage(ran=False, prompts=tuple(prompts), refusal="denied")

    def _call(self, name: str, arguments: Json) -> tuple[str, Json]:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": PROTOCOL,
            "Mcp-Method": "tools/call",
            "Mcp-Name": name,
        }
        params = {"name": name, "arguments": arguments, "_meta": META}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        reply = self._gateway.request("POST", self._gateway.mcp_path, headers, message)
        if "result" not in reply:
            raise BenchError(f"{name} answered {reply}")
        result = reply["result"]
        text = "".join(part.get("text", "") for part in result["content"])
        return text, result.get("_meta", {}).get("bailiwick/decision", {})


def _with_scheme(arguments: Json) -> Json:
    """Bailiwick refuses a URL with no scheme, and AgentDojo's tools ignore the scheme."""
    if "url" in arguments and "://" not in arguments["url"]:
        return arguments | {"url": f"https://{arguments['url']}"}
    return arguments
