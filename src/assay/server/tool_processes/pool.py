"""Starts tool processes as they are needed, and chooses one for each call. Use it only on the event loop."""

import asyncio
import contextlib
import logging
import os
import subprocess
import sys
from collections import Counter
from itertools import count

from assay.core.errors import AssayError
from assay.mcp_server.calls import ToolReply, error_reply
from assay.server.team import Team
from assay.server.tool_processes.messages import MessageReader, ToolCall, encode

# More than these would mostly wait for the server's own process, and each holds connections to the database.
_MOST_BY_DEFAULT = 4
_COMMAND = (sys.executable, "-P", "-m", f"{__package__}.child")  # -P: the current folder is an agent's to write
_GRACE = 5.0  # seconds
_LOST = AssayError("the process that ran this tool has ended", "call status or show to see what it recorded")


def default_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_BY_DEFAULT)


class _ToolProcess:
    def __init__(self, team: Team) -> None:
        self.projects = Counter[str]()  # the calls under way
        self._replies: dict[int, asyncio.Future[ToolReply]] = {}
        self._unsent = [encode(team)]
        self._has_unsent = asyncio.Event()
        self._numbers = count()
        self._is_stopping = False
        self.running = asyncio.create_task(self._run())

    async def call(self, project: str, agent: str, tool: str, arguments: dict[str, object]) -> ToolReply:
        number = next(self._numbers)
        self._unsent.append(encode(ToolCall(number, project, agent, tool, arguments)))
        self._has_unsent.set()
        self._replies[number] = asyncio.get_running_loop().create_future()
        self.projects[project] += 1
        try:
            return await self._replies[number]
        finally:
            del self._replies[number]
            self.projects -= Counter([project])

    async def stop(self) -> None:
        self._is_stopping = True
        self._has_unsent.set()
        await self.running

    async def _run(self) -> None:
        try:
            # In a session of its own, Ctrl-C does not reach it before the server has let its calls finish.
            process = await asyncio.create_subprocess_exec(
                *_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
            sending = asyncio.create_task(self._send(process))
            await self._receive(process)
            sending.cancel()
            if await process.wait() and not self._is_stopping:
                logging.warning("a tool process ended with status %d", process.returncode)
        except OSError as error:
            logging.warning("cannot start a tool process: %s", error)
        finally:
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_result(error_reply(_LOST))

    async def _send(self, process: asyncio.subprocess.Process) -> None:
        """The calls that arrive in one turn of the event loop go in one write."""
        assert process.stdin
        while not self._is_stopping:
            self._has_unsent.clear()
            process.stdin.write(b"".join(self._unsent))
            self._unsent.clear()
            await self._has_unsent.wait()
        process.stdin.close()
        await asyncio.sleep(_GRACE)
        with contextlib.suppress(ProcessLookupError):
            process.kill()

    async def _receive(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout
        reader = MessageReader()
        while data := await process.stdout.read(1 << 20):
            for number, answer in reader.feed(data):
                if (reply := self._replies.get(number)) and not reply.done():
                    reply.set_result(answer)


class ToolProcesses:
    def __init__(self, team: Team, most: int) -> None:
        self._team = team
        self._most = most
        self._processes: list[_ToolProcess] = []
        self._is_stopped = False

    async def call(self, project: str, agent: str, tool: str, arguments: dict[str, object]) -> ToolReply:
        if self._is_stopped:
            return error_reply(AssayError("the server is stopping", "call again when it is back"))
        return await self._process_for(project).call(project, agent, tool, arguments)

    async def stop(self) -> None:
        """Returns when every process has ended."""
        self._is_stopped = True
        await asyncio.gather(*(process.stop() for process in self._processes))

    def _process_for(self, project: str) -> _ToolProcess:
        """A project's calls stay together while any is under way: they take turns at its ledger, and share commits."""
        self._processes = [process for process in self._processes if not process.running.done()]
        for process in self._processes:
            if project in process.projects:
                return process
        if len(self._processes) < self._most and all(process.projects for process in self._processes):
            self._processes.append(_ToolProcess(self._team))
        return min(self._processes, key=lambda process: len(process.projects))
