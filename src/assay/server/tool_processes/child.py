"""A tool process. It ends when its input does, which the kernel sees to even if the server is killed."""

import contextlib
import logging
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

from assay.core.errors import AssayError
from assay.mcp_server.calls import ToolReply, error_reply, run_tool
from assay.mcp_server.tools import Tools
from assay.project.gc_pause import collect_seldom
from assay.server.logs import start_logging
from assay.server.team import Team
from assay.server.tool_processes.messages import MessageReader, ToolCall, encode

_THREADS = 192  # three tokens' worth of requests, so that one token's slow tools leave room for everyone else
_CHUNK = 1 << 16


def main() -> None:
    calls, replies = _take_pipes()
    start_logging()
    messages = _messages(calls)
    team = next(messages)
    collect_seldom()
    writing = threading.Lock()

    def answer(call: ToolCall) -> None:
        data = encode((call.number, _reply_to(call, team)))
        with writing, contextlib.suppress(OSError):  # the server has gone, and this process is about to
            replies.write(data)
            replies.flush()

    threads = ThreadPoolExecutor(_THREADS)
    for call in messages:
        threads.submit(answer, call)


def _take_pipes() -> tuple[int, BinaryIO]:
    """Moves them off stdin and stdout, where a tool's own children could read a call or forge a reply."""
    calls = os.dup(sys.stdin.fileno())
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    with open(os.devnull, "r+b") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
        os.dup2(nothing.fileno(), sys.stdout.fileno())
    return calls, replies


def _messages(descriptor: int) -> Iterator[Any]:
    reader = MessageReader()
    while data := os.read(descriptor, _CHUNK):
        yield from reader.feed(data)
    os._exit(0)  # a tool that still runs has nobody to answer, and the guardian ends its processes


def _reply_to(call: ToolCall, team: Team) -> ToolReply:
    try:
        with team.acting_for(call.project, call.agent, is_agent=True) as directory:
            return run_tool(Tools(directory, call.agent), call.tool, call.arguments)
    except AssayError as error:
        return error_reply(error)
    except BaseException:  # whatever it is, the caller must get an answer
        logging.exception("the tool %s failed", call.tool)
        return error_reply(AssayError("Assay itself failed", "the server's log has the traceback"))


if __name__ == "__main__":
    main()
