"""A tool of an MCP server, over stdio or Streamable HTTP. A server is slow to start, so it is kept for the process."""

import asyncio
import atexit
import contextlib
import logging
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.oauth import BearerAuth
from mcp.types import CallToolResult, TextContent, Tool

from assay.claim_gate.capabilities.adapters import AdapterRequest, AdapterResult
from assay.claim_gate.capabilities.capability import Capability, McpTool
from assay.claim_gate.capabilities.schemas import misfits
from assay.core.errors import NoResultError

_MAX_PAGES = 1000
_REPAIR = "check that the server runs, and call it again"
_SERVERS: dict[object, "_Server"] = {}
_ONE_AT_A_TIME = threading.Lock()


def call(request: AdapterRequest) -> AdapterResult:
    wanted = request.capability.mcp or McpTool(tool="", command=("",))
    key = (wanted.command, wanted.url, wanted.cwd_env, wanted.token_env, request.root, *request.capability.env.items())
    with _ONE_AT_A_TIME:
        # One that is older than what it examines may still be running the old code.
        if key in _SERVERS and (_SERVERS[key].started < request.changed or _SERVERS[key].session.done()):
            _SERVERS.pop(key).close()
        server = _SERVERS[key] = _SERVERS.get(key) or _Server(wanted, request)
        try:
            return _report(request.capability, *server.call(wanted.tool, request.given, request.capability.timeout))
        except NoResultError:
            raise
        except Exception as error:
            last_words = _SERVERS.pop(key).close()
            raise NoResultError(": ".join(filter(None, (_cause(error), last_words)))[:400], _REPAIR) from None


class _Server:
    def __init__(self, wanted: McpTool, request: AdapterRequest) -> None:
        self.started = time.time_ns()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the server
        self._ready: Future[dict[str, Tool]] = Future()
        self._closed = threading.Event()
        if wanted.url:
            self._client = Client(
                wanted.url, auth=BearerAuth(_variable(wanted.token_env)) if wanted.token_env else None
            )
        else:
            relay = ["-I", str(Path(__file__).with_name("relay.py")), *wanted.command]
            folder = _variable(wanted.cwd_env) if wanted.cwd_env else request.root
            process = StdioServerParameters(command=sys.executable, args=relay, env=request.env, cwd=folder)
            self._client = Client(stdio_client(process, self._log))  # type: ignore[arg-type]  # it takes only the descriptor
        self.session = asyncio.run_coroutine_threadsafe(self._keep(), _loop())

    def call(self, name: str, given: dict[str, Any], timeout: float) -> tuple[Tool, CallToolResult]:
        deadline = time.monotonic() + timeout
        tools = self._outcome(self._ready, deadline, timeout)
        if name not in tools:
            raise NoResultError(f"the server has no tool {name}", f"it has: {', '.join(tools)[:300]}")
        # The server's side of the SDK would turn "6" into 6, and so answer another question than the recorded one.
        for place, why in misfits(tools[name].input_schema, given, 1):
            raise NoResultError(f"the input does not fit the tool's own schema: {place} {why}", "correct the input")
        asked = asyncio.run_coroutine_threadsafe(self._client.call_tool(name, given), _loop())
        return tools[name], self._outcome(asked, deadline, timeout)

    def close(self) -> str:
        """Returns its last words."""
        self.session.cancel()
        self._closed.wait(10)
        with self._log:
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 1000))
            return "".join(self._log.read().decode(errors="replace").strip().splitlines()[-1:])

    def _outcome(self, future: Future[Any], deadline: float, timeout: float) -> Any:
        wait((future, self.session), deadline - time.monotonic(), FIRST_COMPLETED)
        if not future.done():
            future.cancel()
            if self.session.done():
                self.session.result()  # which raises what ended it
            raise TimeoutError(f"it timed out after {timeout:g} s")
        return future.result()

    async def _keep(self) -> None:
        try:
            async with self._client:
                tools: dict[str, Tool] = {}
                cursor = None
                for _ in range(_MAX_PAGES):
                    page = await self._client.list_tools(cursor=cursor)
                    tools |= {tool.name: tool for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        break
                self._ready.set_result(tools)
                await asyncio.Event().wait()
        finally:
            self._closed.set()


def _report(capability: Capability, tool: Tool, result: CallToolResult) -> AdapterResult:
    text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
    if result.is_error:
        raise NoResultError(f"the tool reported an error: {text[:300]}", "correct the input, and call it again")
    output = result.structured_content
    for place, why in misfits(tool.output_schema, output, 1) if tool.output_schema else ():
        raise NoResultError(f"its output does not fit the tool's own schema: {place} {why}", "repair the server")
    if output is None:
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            output = msgspec.json.decode(text)
    fields = output if isinstance(output, dict) else {} if output is None else {"result": output}
    return AdapterResult({"text": text} | fields if capability.extract or not fields else fields)


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise NoResultError(f"the variable {name} is not set", "set it, and call again")
    return os.environ[name]


def _cause(error: BaseException) -> str:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error) or type(error).__name__


@cache
def _loop() -> asyncio.AbstractEventLoop:
    for name in ("mcp.client", "client"):  # the receipt has the cause
        logging.getLogger(name).setLevel(logging.CRITICAL)
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    atexit.register(lambda: [server.close() for server in _SERVERS.values()])
    return loop
