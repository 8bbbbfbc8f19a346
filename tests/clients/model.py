"""A model that answers from a script, in the wire format of whichever client asks."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

# Every play has a network of its own, so the port is always free.
ADDRESS = ("127.0.0.1", 8400)
URL = "http://{}:{}".format(*ADDRESS)
FILLER = "Nothing more to do."
SUBAGENT = "one of this project's agents"  # in the prompt of each subagent that Assay installs


class Call(NamedTuple):
    """A reply that uses a tool. Any other reply is a string."""

    tool: str
    arguments: dict | str


def messages(reply, key):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": key, "name": reply.tool, "input": {}}
        reason = "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block = {"type": "text", "text": ""}
        reason = "end_turn"
        delta = {"type": "text_delta", "text": reply}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": key, "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses(reply, key):
    match reply:
        case Call("tool_search", arguments):
            item = {"type": "tool_search_call", "call_id": key, "execution": "client", "arguments": arguments}
        case Call(tool, str(text)):
            item = {"type": "custom_tool_call", "call_id": key, "name": tool, "input": text}
        case Call(tool, arguments):
            namespace, _, name = tool.rpartition(".")
            item = {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(arguments)}
            item |= {"namespace": namespace} if namespace else {}
        case _:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    yield {"type": "response.created", "response": {"id": key}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": key}}


def completions(reply, key):
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": key, "type": "function", "function": function}]}
        reason = "tool_calls"
    else:
        delta = {"content": reply}
        reason = "stop"
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
    yield {"id": key, "object": "chat.completion.chunk", "created": 0, "model": "mock", "choices": [choice]}
    yield "[DONE]"


def candidates(reply, key):
    part = (
        {"functionCall": {"name": reply.tool, "args": reply.arguments}} if isinstance(reply, Call) else {"text": reply}
    )
    yield {"responseId": key, "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


FORMATS = {
    "/v1/messages": messages,
    "/v1/responses": responses,
    "/v1/chat/completions": completions,
    ":streamGenerateContent": candidates,
}


def frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class Model(ThreadingHTTPServer):
    def __init__(self, replies, delegated):
        super().__init__(ADDRESS, Request)
        self.replies = replies
        self.delegated = iter(delegated)
        self.requests = []


class Request(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        path = self.path.partition("?")[0]
        events = next((events for ending, events in FORMATS.items() if path.endswith(ending)), None)
        if not events:
            self.send_error(404)
            return
        # A subagent may run beside its parent, so it has a script of its own.
        script = self.server.delegated if SUBAGENT in json.dumps(body) else self.server.replies
        # A request without tools is an aside, such as asking for a title, and must not use up the script.
        reply = next(script, FILLER) if body.get("tools") else FILLER
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(map(frame, events(reply, f"call_{len(self.server.requests)}"))).encode())

    def log_message(self, *_):
        pass
