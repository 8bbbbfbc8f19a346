"""Decides whether an effect is refused, and what the agent is told."""

from __future__ import annotations

import os
import sys

from assay.guard.boundary import HOOK_FILES, HOOK_FOLDERS, HOOK_SETTINGS, Role
from assay.guard.effects import ALTER, ANSWER, MAX_TEXT, STEER, UNKNOWN, WRITE, Effect, Spelling, folded, text_of
from assay.guard.marker import Marker, is_within
from assay.project.names import is_left_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from assay.guard.check_mode import CheckModeProject
    from assay.guard.state_folders import MarkerFinder

EDIT_BLOCKED = "TEST_EDIT_BLOCKED"
WRITE_BLOCKED = "TEST_WRITE_BLOCKED"
DELETE_BLOCKED = "TEST_DELETE_BLOCKED"
SKIP_BLOCKED = "TEST_SKIP_BLOCKED"
GATE_BLOCKED = "GATE_CHANGE_BLOCKED"

# These files can switch a hook off. The first are below a project or the user's home, the second only below the home.
_HOOK_SWITCHES = (*HOOK_FILES, *HOOK_SETTINGS, *HOOK_FOLDERS, ".codex/config.toml", ".github/copilot/")
_USER_HOOK_SWITCHES = (
    *(".copilot/hooks/", ".copilot/config.json", ".copilot/settings.json", ".gemini/trustedFolders.json"),
    *(".config/opencode/plugin/", ".config/opencode/plugins/"),
)
_MAY_HOLD_TESTS = (".py", "js", "jsx", "ts", "tsx", ".rs", ".go", ".java")
_MAY_SKIP = (
    *(".skip", "@skip", "skip:", "skiptest", "+skip", ".todo", "todo:", ".only", "only:", ".fail", ".fixme"),
    *("xfail", "expectedfailure", "importorskip", "xit(", "xtest(", "xdescribe(", "fit(", "fdescribe("),
    *("ignore]", "[ignore", "should_panic", "@disabled", "@ignore"),
)
_TEMPLATES = {
    EDIT_BLOCKED: "{} is frozen until the tests pass, so it cannot be changed.",
    WRITE_BLOCKED: "{} would be a new test file or test setting, and those are frozen until the tests pass.",
    DELETE_BLOCKED: "{} is frozen until the tests pass, so it cannot be removed or moved.",
    SKIP_BLOCKED: "this would skip a test in {}, or expect it to fail. Every test must run and pass.",
    GATE_BLOCKED: "{} belongs to the gate, which only a person may change.",
}
MESSAGE_PREFIX = "[Assay]"  # identifies a refusal when a host sends it back as a prompt
WAY_OUT = (
    'If a test or its data is wrong: assay triage test-data --reason "…"; if the specification is: assay triage spec.\n'
    'If you need a person: assay triage question --reason "…" (or: environment), and end your turn.'
)


class Refusal(Exception):  # noqa: N818 - it is an answer, and is raised only to end the reading early
    def __init__(self, code: str, operation: str, target: str, marker: Marker | None, template: str = "") -> None:
        self.code = code
        self.operation = operation
        self.target = "".join(char if char.isprintable() else "?" for char in target.replace(UNKNOWN, "…")[:500])
        self.marker = marker
        self._template = template or _TEMPLATES[code]

    @property
    def reason(self) -> str:
        first = f"{self.code}: {self._template.format(self.target)}"
        if self.marker is None:
            return f"{first}\nEverything else is still allowed. Tell the person what you need, and end your turn."
        allowed = "You may still read and run the tests, change the source, and undo a slip with assay restore."
        return f"{first}\n{allowed}\n{WAY_OUT}"


def enforce(
    effect: Effect,
    finder: MarkerFinder,
    nearby: list[Marker],
    check_mode_project: Callable[[], CheckModeProject | None],
) -> None:
    """Raises a `Refusal` if the effect is forbidden. `nearby` are the open tasks where the agent works."""
    if effect.operation in (ANSWER, STEER):
        if not nearby and effect.folder and UNKNOWN not in effect.folder:
            nearby = finder.markers(finder.spelling.real_path(effect.folder))
        ends_check_mode = effect.target in ("assay init", "assay hook") or effect.target.endswith(" assay")
        if nearby or effect.operation == ANSWER or (ends_check_mode and check_mode_project()):
            template = "`{}` is for a person to run."
            raise Refusal(GATE_BLOCKED, "command", effect.target, nearby[0] if nearby else None, template)
        return
    for path in _real_paths(effect, finder.spelling):
        if _is_assay_itself(effect, path, nearby) and (nearby or check_mode_project()):
            raise Refusal(GATE_BLOCKED, effect.operation, path, nearby[0] if nearby else None)
        if not nearby and (project := check_mode_project()):
            _guard_check_mode(effect, path, project)
        for marker in dict.fromkeys((*finder.markers(path), *nearby)):
            _guard_gate_files(effect, path, marker)
            if marker.is_frozen and (name := marker.name_of(path)) is not None:
                (_guard_write if effect.operation == WRITE else _guard_removal)(effect, path, name, marker)


def _real_paths(effect: Effect, spelling: Spelling) -> list[str]:
    """Removing a link removes only the link, but writing to one writes to what it names."""
    target = effect.target.replace(UNKNOWN, "…").encode(errors="replace").decode()
    folder, name = os.path.split(target)
    itself = spelling.real_path(target) if name in ("", ".", "..") else spelling.join(spelling.real_path(folder), name)
    if effect.removes or not os.path.islink(itself):
        return [itself]
    return [itself, spelling.real_path(itself)]


def _is_assay_itself(effect: Effect, path: str, nearby: list[Marker]) -> bool:
    """Covers Assay's script, interpreter and package, what that interpreter runs at start, and a namesake on PATH."""
    folder, name = os.path.split(path)
    name = folded(name)
    package = os.path.dirname(os.path.dirname(__file__))
    if name in ("assay", "assay.exe") and folder in map(os.path.realpath, os.get_exec_path()):
        return True
    if name.endswith((".pth", "customize.py")) and folder in map(os.path.realpath, sys.path):
        return "-packages" in folder
    if is_within(path, package):  # unless it is Assay itself that the agent works on
        return "-packages" in package or not is_within(os.getcwd(), os.path.dirname(os.path.dirname(package)))
    programs = (sys.executable, os.path.abspath(sys.argv[0]))
    if effect.removes:
        holds_assay = any(is_within(part, path) for part in (*programs, package))
        return holds_assay and all(marker.name_of(path) != "" for marker in nearby)
    return path in programs


def _guard_check_mode(effect: Effect, path: str, project: CheckModeProject) -> None:
    """A stop judges an edit of assay.toml, but it cannot notice a removed hook or lost state. So those are refused."""
    named, state = folded(path), folded(project.state)
    if is_within(named, state) or (effect.removes and is_within(state, named)):
        raise Refusal(GATE_BLOCKED, effect.operation, path, None)
    named = named.replace(os.sep, "/")
    if effect.operation != ALTER and (
        named.endswith((*HOOK_FILES, *HOOK_SETTINGS)) or any(f"/{folder}" in named for folder in HOOK_FOLDERS)
    ):
        old, new = _old_and_new(effect, path)
        new = new or ""
        if new.count("assay") < old.count("assay") or _off_switches(new) > _off_switches(old):
            raise Refusal(GATE_BLOCKED, effect.operation, path, None)


def _off_switches(settings: str) -> int:
    """Counts the keys that turn off all hooks, or Assay's plug-in for Claude Code."""
    plugin_values = (rest.partition(":")[2].lstrip() for rest in settings.split('"assay@')[1:])
    return settings.count("disableAllHooks") + sum(value.startswith("false") for value in plugin_values)


def _guard_gate_files(effect: Effect, path: str, marker: Marker) -> None:
    guarded = [os.path.join(marker.state, ""), *(f"{marker.root}/{name}" for name in marker.gate_files)]
    guarded += [f"{marker.root}/.git"] if os.path.isfile(f"{marker.root}/.git") else []
    home = os.path.realpath(os.path.expanduser("~"))
    bases = [marker.root]
    while not os.path.exists(f"{bases[-1]}/.git") and bases[-1] != os.path.dirname(bases[-1]):
        bases.append(os.path.dirname(bases[-1]))  # the agent may have been started above the project
    guarded += [f"{base}/{name}" for base in (*bases, home) for name in _HOOK_SWITCHES]
    guarded += [f"{home}/{name}" for name in _USER_HOOK_SWITCHES]
    named = folded(path)  # some of these do not exist yet, and would be read in any spelling
    for entry in guarded:
        target = entry.rstrip("/\\").replace("/", os.sep)
        is_hit = named == folded(target) or (entry[-1] in "/\\" and is_within(named, folded(target)))
        if is_hit or (
            effect.removes
            and is_within(folded(target), named)
            and os.path.lexists(target)
            and marker.name_of(path) != ""
        ):
            raise Refusal(GATE_BLOCKED, effect.operation, marker.name_of(path) or path, marker)
    if effect.removes and is_within(marker.root, path) and not marker.is_frozen:
        raise Refusal(GATE_BLOCKED, effect.operation, path, marker)


def _guard_removal(effect: Effect, path: str, name: str, marker: Marker) -> None:
    """A file that was added after the freeze may go again."""
    names = marker.sealed_below(name)
    if effect.operation == ALTER:
        if names and marker.role(name if name in names else f"{name}/…") in (Role.TEST, Role.STEERING):
            raise Refusal(EDIT_BLOCKED, ALTER, names[0], marker)
    elif names or (UNKNOWN in effect.target and marker.role(name) is Role.TEST):
        raise Refusal(DELETE_BLOCKED, effect.operation, names[0] if names else name, marker)


def _guard_write(effect: Effect, path: str, name: str, marker: Marker) -> None:
    name = _hard_link_target(path, marker) or name
    role = marker.role(name)
    exists = os.path.lexists(path)
    adds = effect.adds().lower() if exists and name.endswith(_MAY_HOLD_TESTS) else ""
    if any(word in adds for word in _MAY_SKIP) and not is_left_out(marker.root, name):
        from assay.guard.skips import adds_a_skip

        if adds_a_skip(name, *_old_and_new(effect, path)):
            raise Refusal(SKIP_BLOCKED, "skip", name, marker)
    if role is Role.SHARED:
        from assay.guard.shared_files import settings

        old, new = _old_and_new(effect, path)
        before = settings(name, old.encode()) if old else {}
        if new is not None and settings(name, new.encode(errors="replace")) != before:
            template = "the test settings in {} are frozen until the tests pass. The rest of that file may change."
            raise Refusal(EDIT_BLOCKED if exists else WRITE_BLOCKED, "edit", name, marker, template)
    elif role:
        if effect.may_restore and marker.is_as_sealed(name, os.fsencode(_old_and_new(effect, path)[1] or "")):
            return
        raise Refusal(EDIT_BLOCKED if exists else WRITE_BLOCKED, "edit" if exists else "create", name, marker)


def _hard_link_target(path: str, marker: Marker) -> str | None:
    """Returns the frozen file that this one is a hard link to."""
    if not os.path.isfile(path) or os.stat(path).st_nlink < 2:
        return None
    sealed = ((name, f"{marker.root}/{name}") for name in marker.sealed_below(""))
    return next((name for name, full in sealed if os.path.exists(full) and os.path.samefile(full, path)), None)


def _old_and_new(effect: Effect, path: str) -> tuple[str, str | None]:
    old = text_of(path) if os.path.lexists(path) else ""
    new = effect.rewrite(old) if effect.rewrite and old is not None else None
    return old or "", new if new is None or len(new) <= MAX_TEXT else None
