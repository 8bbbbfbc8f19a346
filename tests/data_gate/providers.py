"""Servers on loopback that speak a provider's API, well or badly."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


def openai(text, stop):
    message = {"role": "assistant", "content": text, "refusal": None}
    if stop == "refused":
        message |= {"content": None, "refusal": text}
    reason = {"finished": "stop", "cut off": "length", "refused": "stop", "filtered": "content_filter"}[stop]
    return {"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": reason}]}


def anthropic(text, stop):
    content = [{"type": "thinking", "thinking": "Let me see.", "signature": "x"}, {"type": "text", "text": text}]
    reason = {"finished": "end_turn", "cut off": "max_tokens", "refused": "refusal", "filtered": "refusal"}[stop]
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": reason}


DIALECTS = {"openai": ("/v1/chat/completions", openai), "anthropic": ("/v1/messages", anthropic)}


class Said(NamedTuple):
    """What the model says: a list of answers, or any text."""

    answers: list | str
    stop: str = "finished"


class Raw(NamedTuple):
    """What the server says in the model's place. `drip` is the time between its bytes."""

    status: int
    body: bytes = b"{}"
    headers: tuple = ()
    drip: float = 0


class Call(NamedTuple):
    number: int
    time: float
    path: str
    headers: dict
    body: str

    @property
    def tasks(self):
        return json.loads(json.loads(self.body)["messages"][-1]["content"])["tasks"]

    def answers(self, answer):
        return [{"id": task["id"], "value": "<none>" if (v := answer(task)) is None else v} for task in self.tasks]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            call = Call(len(server.calls) + 1, time.time(), self.path, headers, body)
            server.calls.append(call)
        path, wrap = DIALECTS[server.provider]
        reply = server.reply(call) if self.path == path else Raw(404)
        if isinstance(reply, Said):
            text = reply.answers if isinstance(reply.answers, str) else json.dumps({"answers": reply.answers})
            reply = Raw(200, json.dumps(wrap(text, reply.stop)).encode())
        if reply is not None:
            with suppress(OSError):  # the client may have given up
                self.send(reply)

    def send(self, reply):
        self.send_response(reply.status)
        for name, value in (("content-type", "application/json"), ("content-length", len(reply.body)), *reply.headers):
            self.send_header(name, value)
        self.end_headers()
        for piece in [bytes([byte]) for byte in reply.body] if reply.drip else [reply.body]:
            self.wfile.write(piece)
            self.server.closing.wait(reply.drip)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, provider, reply):
        super().__init__(("127.0.0.1", 0), Handler)
        self.provider = provider
        self.reply = reply
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.lock = threading.Lock()
        self.closing = threading.Event()

    @property
    def bodies(self):
        return [call.body for call in self.calls]


@contextmanager
def serving(provider, answer=lambda task: None, reply=None):
    """`answer` gives the value for a task as prompted (id, role, reason, token, context, candidates or schema).

    `reply` takes over the whole call: from a `Call` it makes a `Said`, a `Raw`, or None to hang up.
    """
    with Server(provider, reply or (lambda call: Said(call.answers(answer)))) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
