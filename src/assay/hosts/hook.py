"""`assay hook HOST`. Whatever goes wrong in here, a tool is denied while a task is open, and allowed otherwise."""

from __future__ import annotations

import os
import sys

from assay.guard import quick_json
from assay.guard.check_mode import CheckModeProject, open_turns
from assay.guard.effects import UNKNOWN, WRITE, Effect, UnreadableError
from assay.guard.marker import Marker
from assay.guard.rules import GATE_BLOCKED, MESSAGE_PREFIX, Refusal, enforce
from assay.guard.state_folders import leave_note
from assay.hosts import host_named
from assay.hosts.location import AgentLocation
from assay.hosts.protocol import CONFIG, PROMPT, SILENCE, START, STOP, TOOL, HookEvent, Host
from assay.hosts.tools import delegates, kinds_of, may_write, read_call
from assay.project.names import VIOLATION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.hosts.protocol import Answer

MAX_INPUT = 256 << 20
_MAX_FOLDERS = 100
_MAX_PATHS = 1000


def main(name: str) -> int:
    host = host_named(name)
    code, out, err = _Hook(host).answer()
    for stream, text in ((sys.stdout, out), (sys.stderr, err)):
        if text:
            stream.buffer.write(f"{text}\n".encode(errors="replace"))
            stream.buffer.flush()
    return code


class _Hook:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._location = AgentLocation()
        self._event: HookEvent | None = None
        self._folders: set[str] = set()  # where the tool call would write
        self._paths: set[str] = set()

    def answer(self) -> Answer:
        answer = self._answer_safely()
        return self._host.allow(self._event) if answer is SILENCE else answer

    def _answer_safely(self) -> Answer:
        try:
            event = self._event = self._host.read(_payload())
            self._location.move_to(event.folder)
            return self._answer(event)
        except Refusal as refusal:
            self._record(refusal)
            return self._host.deny(_redacted(refusal.reason), self._event)
        except Exception as error:
            return self._failed(error)

    def _answer(self, event: HookEvent) -> Answer:
        if event.kind in (TOOL, STOP):
            self._location.note_firing(self._host.name, event.kind)
        nearby = self._location.tasks()
        if event.kind == STOP:
            return self._stop(event)
        if event.kind == TOOL:
            self._judge_tool(event, nearby)
        elif event.kind == CONFIG and nearby:
            self._judge_settings(event, nearby[0])
        is_under_run = nearby and "ASSAY_FEEDBACK" in os.environ
        if event.kind in (TOOL, PROMPT, START) and not is_under_run:
            self._follow_turn(event)
        return self._news(event) if _is_a_new_prompt(event) and not is_under_run else SILENCE

    def _news(self, event: HookEvent) -> Answer:
        from assay.guard.news import news_file

        folder = self._location.nearest_state()
        if not (folder and os.path.exists(news_file(folder.state, folder.top))):
            return SILENCE
        if not host_named(event.agent).can_add_to_a_prompt:
            return SILENCE
        from assay.report.feedback import for_a_new_turn
        from assay.tasks.news import take_news

        news = for_a_new_turn(take_news(self._location.cwd))
        return self._host.add_to_the_prompt(news, event) if news else SILENCE

    def _judge_tool(self, event: HookEvent, nearby: list[Marker]) -> None:
        limits = None
        location = self._location
        if nearby and event.tool == "EnterWorktree":
            template = "the open task is verified in this checkout, so work in {} would not count. Work here."
            raise Refusal(GATE_BLOCKED, "command", "another worktree", nearby[0], template)
        if nearby and "ASSAY_LIMITS" in os.environ:
            from assay.guard.limits import AgentLimits

            limits = AgentLimits(nearby[0])
            limits.check_tool(event.tool, kinds_of(event))

        def report(effect: Effect) -> None:
            enforce(effect, location.finder, nearby, lambda: location.check_mode_project(event.session))
            if os.path.isabs(effect.target) and UNKNOWN not in effect.target and len(self._folders) < _MAX_FOLDERS:
                self._folders.add(os.path.dirname(effect.target))
                if len(self._paths) < _MAX_PATHS:
                    self._paths.add(effect.target)
            if limits:
                limits.check_effect(effect)

        read_call(event.tool, event.arguments, location.cwd, report, [marker.root for marker in nearby])

    def _judge_settings(self, event: HookEvent, marker: Marker) -> None:
        from assay.hosts.settings import may_switch_hooks_off

        path = str(event.payload.get("file_path", "the agent's settings"))
        source = event.payload.get("source")
        if source not in ("policy_settings", "skills") and may_switch_hooks_off(self._host, path, marker.root):
            raise Refusal(GATE_BLOCKED, WRITE, marker.name_of(path) or path, marker)

    def _follow_turn(self, event: HookEvent) -> None:
        location = self._location
        session = event.session
        projects = (
            location.check_mode_project(session),
            *(
                location.check_mode_project_at(location.finder.spelling.real_path(folder), session)
                for folder in self._folders
            ),
        )
        is_new = _is_a_new_prompt(event)
        for project in {project.root: project for project in projects if project}.values():
            if is_new or not project.is_open:
                self._begin_turn(project, event)
            if event.kind == TOOL and project.is_open:
                project.note_call(may_write(event.tool), {project.root} if delegates(event.tool) else self._paths)

    def _begin_turn(self, project: CheckModeProject, event: HookEvent) -> None:
        from assay.tasks import quick_turns

        is_visit = event.kind == TOOL and bool(set(open_turns(project.state, event.session)) - {project.root})
        if is_visit or self._location.finder.markers(project.root) or not quick_turns.begin(project, event.session):
            from assay.tasks import turns

            turns.begin(project.root, event.session, is_visit=is_visit)

    def _stop(self, event: HookEvent) -> Answer:
        frozen = self._location.frozen_roots()
        checked = self._location.check_mode_roots(event.session)
        if not (frozen or checked):
            return SILENCE
        if not frozen and (answer := self._quick_stop(event, checked)):
            return answer
        from assay.hosts.stop import answer_stop

        return answer_stop(self._host, event, frozen, checked, self._location)

    def _quick_stop(self, event: HookEvent, roots: list[str]) -> Answer | None:
        """Answers for a turn that changed nothing, or only prose that nothing reads."""
        from assay.tasks import quick_turns

        project = self._location.check_mode_project(event.session)
        if not project or roots != [project.root] or self._location.finder.markers(project.root):
            return None
        if event.running_subagents:
            return None
        paths = quick_turns.stop(project, event.session, lambda: self._host.closing_message(event))
        if not paths:
            return None if paths is None else SILENCE
        files = "1 file" if len(paths) == 1 else f"{len(paths)} files"
        return self._host.tell(f"{MESSAGE_PREFIX} only prose changed ({files}), which no test or checker reads", event)

    def _record(self, refusal: Refusal) -> None:
        marker = refusal.marker
        event = self._event
        if (state_folder := self._location.nearest_state(marker.root if marker else None)) is None:
            return
        note: dict[str, object] = {
            "agent": event.agent if event else self._host.name,
            "session": event.session if event else "",
            "via": self._host.name,
            "phase": marker.phase if marker else "idle",
            "code": refusal.code,
            "operation": refusal.operation,
            "target": refusal.target,
            "response": "blocked",
        }
        note |= {"task": marker.task, "place": marker.place, "worktree": state_folder.top} if marker else {}
        try:
            leave_note(marker.state if marker else state_folder.state, VIOLATION, note)
        except OSError:
            return  # a full disk must not turn a denial into a crash

    def _failed(self, error: Exception) -> Answer:
        event = self._event
        problem = _redacted(str(getattr(error, "message", "") or error))[:300] or type(error).__name__
        try:
            is_open = bool(self._location.tasks())
        except Exception:
            is_open = True  # the state is there, and cannot be read
        if event and event.kind == STOP:
            remedy = getattr(error, "remedy", "") or "Run assay doctor."
            reason = f"{MESSAGE_PREFIX} Nothing was verified: {problem}. {remedy}"
            # The agent is sent back once, so that it tells the person. More often would be a loop.
            if is_open and event.is_first_stop and self._host.can_refuse_a_stop:
                return self._host.send_back(f"{reason}\nTell the person.", event)
            return self._host.tell(reason, event)
        if is_open and (event is None or event.kind in (TOOL, CONFIG)):
            remedy = "Make the call smaller or simpler." if isinstance(error, UnreadableError) else "Run assay doctor."
            return self._host.deny(
                f"{GATE_BLOCKED}: a task is open, and this call cannot be checked: {problem}. {remedy}", event
            )
        return SILENCE


def _is_a_new_prompt(event: HookEvent) -> bool:
    """Some hosts pass on what a refused stop says as a prompt."""
    return event.kind == PROMPT and MESSAGE_PREFIX not in str(event.payload.get("prompt"))


def _redacted(text: str) -> str:
    from assay.project.redaction import hide_secrets

    return hide_secrets(text)


def _payload() -> dict[str, object]:
    data = sys.stdin.buffer.read(MAX_INPUT + 1)
    if len(data) > MAX_INPUT:
        raise UnreadableError(f"the hook's input is larger than {MAX_INPUT >> 20} MiB")
    try:
        # Cursor sends a byte-order mark, which Windows PowerShell may turn into a few other characters.
        payload = quick_json.loads(data if data[:1] == b"[" else data[max(0, data.find(b"{", 0, 12)) :])
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise UnreadableError("the hook's input is not a JSON object")
    return payload
