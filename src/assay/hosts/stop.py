"""Answers a stop. Unlike a tool call, it needs the whole of Assay and may take as long as the tests."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from assay.code_gate.message.statement import MAX_MESSAGE_LENGTH
from assay.core.outcome import Outcome
from assay.core.wording import counted
from assay.guard.check_mode import session_files
from assay.guard.marker import is_within
from assay.guard.news import announce
from assay.guard.rules import MESSAGE_PREFIX
from assay.hosts import host_named
from assay.hosts.location import AgentLocation
from assay.hosts.protocol import SILENCE, HookEvent, Host
from assay.hosts.settings import stop_timeout
from assay.report.feedback import for_the_agent, for_the_person
from assay.report.terminal import one_line
from assay.tasks import stop, turns
from assay.tasks.state import StopCaller
from assay.tasks.stop_reply import Deadline, StopReply
from assay.tasks.team.exchange import Exchange


def answer_stop(
    host: Host, event: HookEvent, frozen: list[str], checked: list[str], location: AgentLocation
) -> tuple[int, str, str]:
    """`frozen` are the roots of open tasks, and `checked` are those of projects in check mode."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the run is cleaned up when the host gives up
    if waiting := event.running_subagents:
        return host.tell(
            f"{MESSAGE_PREFIX} Not verified yet: the agent is waiting for {counted(waiting, 'subagent')}.", event
        )
    for root in frozen:
        if worktree := location.other_worktree(root):
            return _in_another_worktree(host, event, one_line(root), one_line(worktree))
    said = host.closing_message(event)
    notices: list[str] = []
    if len(said) > MAX_MESSAGE_LENGTH:
        notices.append(f"{MESSAGE_PREFIX} The agent's message is too long to read, so nothing in it was checked.")
    for root, reply in _replies(host, event, frozen, checked, location.cwd, said):
        if reply.decision is not None and reply.decision.decision is not Outcome.PROCEED:
            for folder in location.finder.state_folders(root)[:1]:
                announce(folder.state, folder.top)
        is_here = is_within(location.cwd, root) and not location.other_worktree(root)
        place = "" if is_here else f"\nRun Assay's commands in {one_line(root)}."
        if reply.refused and (refusals := _refusals_at_the_limit(host, event, location)):
            limit = f"{host_named(event.agent).title} lets a stop be refused only {counted(refusals, 'time')} in a row"
            note = f"The work is not done, but {limit}. Ask the agent to go on"
            return host.tell(for_the_person(structs.replace(reply, note=note)) + place, event)
        if reply.refused:
            return host.send_back(for_the_agent(reply) + place, event)
        if notice := for_the_person(reply):
            notices.append(notice + place)
    return host.tell("\n".join(notices), event) if notices else SILENCE


def _refusals_at_the_limit(host: Host, event: HookEvent, location: AgentLocation) -> int:
    """Counts a refused stop. Returns how many came before it if the host would overrule it in silence, or else 0."""
    agent = host_named(event.agent)
    given = os.environ.get(agent.refused_stops_variable, "")
    limit = int(given) if given.isdecimal() else agent.most_refused_stops
    if not limit or not (folder := location.nearest_state()):
        return 0
    file = Path(session_files(os.path.join(folder.state, "refused-stops"), f"{host.name} {event.session}"))
    with contextlib.suppress(OSError):  # the state may be read-only
        file.parent.mkdir(exist_ok=True)
        with file.open("wb" if event.is_first_stop else "ab") as count:
            if count.tell() >= limit:
                return limit
            count.write(b".")  # the size of the file is the count
    return 0


def _in_another_worktree(host: Host, event: HookEvent, root: str, worktree: str) -> tuple[int, str, str]:
    """Neither a pass nor a failure of the task's own checkout would be about the agent's work."""
    reason = (
        f"{MESSAGE_PREFIX} Nothing was verified: the task is frozen in {root},"
        f" and the agent is in the worktree {worktree}."
    )
    if event.is_first_stop and host.can_refuse_a_stop:
        return host.send_back(f"{reason}\nBring your change there, and run Assay's commands in {root}.", event)
    return host.tell(reason, event)


def _replies(
    host: Host, event: HookEvent, frozen: list[str], checked: list[str], cwd: str, said: str
) -> Iterator[tuple[str, StopReply]]:
    def about(root: str) -> str:
        """Of several projects, the message is taken to speak of the one that the agent is in."""
        return said if len({*frozen, *checked}) == 1 or is_within(cwd, root) else ""

    caller = StopCaller(event.agent, event.session, host.name)
    deadline = Deadline(stop_timeout(host, Path((*frozen, *checked)[0])))
    for root, on_stop in (*((root, stop.on_stop) for root in frozen), *((root, turns.on_stop) for root in checked)):
        message = "" if on_stop is turns.on_stop and root in frozen else about(root)
        with Exchange(root) as exchange:
            reply = on_stop(root, caller, deadline, host.can_refuse_a_stop, message)
        if exchange.problem and not reply.refused:
            reply = structs.replace(reply, note=". ".join(filter(None, (reply.note, exchange.problem))))
        yield root, reply
