"""A tool call that skips the SDK's session gets the answer that the SDK would have given."""

import asyncio
import json
import threading

import httpx
import pytest
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from assay.core.errors import StorageError
from assay.mcp_server.calls import ToolReply
from assay.server import mcp_http
from assay.server.auth import Credentials
from assay.server.team import Team
from assay.server.token_checks import TokenChecks
from assay.server.tokens import Tokens

pytestmark = pytest.mark.team
HEADERS = {"accept": "application/json, text/event-stream", "content-type": "application/json"}


class Echo:
    """It stands for the tool processes."""

    async def call(self, project, agent, tool, arguments):
        if arguments.get("id") == "wrong":
            return ToolReply(error="no such case → assay case list")
        return ToolReply(json.dumps({"called": [project, agent, tool, arguments], "nothing": None}).encode())


def call(name="arbitrate", request_id=1, **parameters):
    return {"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": {"name": name, **parameters}}


DIRECT = [
    call("status"),
    call(request_id="它", arguments={"case": {"conflict": "发布?", "n": [1, 2.5, None, 10**30, True]}}),
    call(arguments={"case": '{"sent": "as text"}'}),
    call(arguments={"id": "wrong"}),
    call(arguments={"case": 5}),
    call("triage", arguments={"kind": "luck"}),
    call("status", arguments={"self": "euclid", "agent": "euclid"}),
    call("approve"),
    call("status", _meta={"progressToken": 7, "vendor/id": "a"}),
]
INDIRECT = [
    {"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
    {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "status"}},
    call(request_id=None),
    call(request_id=True),
    call(arguments=[]),
    call("status", task={}),
    call("status", _meta={"progressToken": []}),
    call(arguments={"case": json.loads('{"a":' * 300 + "1" + "}" * 300)}),
    [call("status")],
    "{",
]


@pytest.fixture
def tokens(project):
    return Tokens(Team(project({}, git=False).root))


@pytest.mark.parametrize("revision", [None, "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_both_ways_give_the_same_answer(tokens, monkeypatch, revision):
    credentials = Credentials(*tokens.create("repo", "agent", "mason"))
    headers = HEADERS | ({"mcp-protocol-version": revision} if revision else {})
    through_the_sdk = []
    handle = StreamableHTTPSessionManager.handle_request
    monkeypatch.setattr(
        StreamableHTTPSessionManager, "handle_request", lambda *given: (through_the_sdk.append(1), handle(*given))[1]
    )

    async def answers():
        tools = mcp_http.ToolsOverHttp(Echo())

        async def app(scope, receive, send):
            await tools(scope | {"assay.credentials": credentials}, receive, send)

        async with tools.running(), httpx.AsyncClient(transport=httpx.ASGITransport(app), headers=headers) as client:
            bodies = [body if isinstance(body, str) else json.dumps(body) for body in (*DIRECT, *INDIRECT)]
            replies = [await client.post("http://localhost/mcp", content=body) for body in bodies]
        return [(reply.status_code, reply.headers["content-type"], reply.text and reply.json()) for reply in replies]

    direct = asyncio.run(answers())
    assert len(through_the_sdk) == len(INDIRECT)
    assert direct[0][2]["result"]["structuredContent"]["called"] == ["repo", "mason", "status", {}]
    monkeypatch.setattr(mcp_http, "_may_be_direct", lambda _: False)
    assert direct == asyncio.run(answers())


def test_a_request_never_shares_a_read_of_the_tokens_that_began_before_it_arrived(either_store, tokens, monkeypatch):
    _, revoked = tokens.create("repo", "agent", "mason")
    _, kept = tokens.create("other", "agent", "euclid")
    has_read = threading.Event()
    may_return = threading.Event()
    read = tokens.authenticate_all

    def read_slowly(given):
        found = read(given)
        has_read.set()
        assert may_return.wait(30)
        return found

    async def names():
        checks = TokenChecks(tokens)
        requests = [asyncio.create_task(checks.authenticate(revoked))]
        await asyncio.to_thread(has_read.wait)
        tokens.revoke(revoked)
        requests += [
            asyncio.create_task(checks.authenticate(secret)) for secret in (revoked, kept, kept[:-8] + "0" * 8)
        ]
        await asyncio.sleep(0)
        may_return.set()
        return [token and token.name for token in await asyncio.gather(*requests)]

    monkeypatch.setattr(tokens, "authenticate_all", read_slowly)
    assert asyncio.run(names()) == ["mason", None, "euclid", None]


def test_an_outage_fails_the_requests_that_shared_the_read_and_no_later_one(tokens, monkeypatch):
    token, secret = tokens.create("repo", "agent", "mason")

    def fail(_):
        raise StorageError("the database is down")

    async def answers():
        checks = TokenChecks(tokens)
        with monkeypatch.context() as patch:
            patch.setattr(tokens, "authenticate_all", fail)
            failed = await asyncio.gather(*(checks.authenticate(secret) for _ in range(2)), return_exceptions=True)
        return [*map(type, failed), await checks.authenticate(secret)]

    assert asyncio.run(answers()) == [StorageError, StorageError, token]
