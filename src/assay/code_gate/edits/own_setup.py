"""Adding Assay's own settings and hooks takes nothing from the tests, so it needs no person."""

import json
import re
import shlex
import tomllib
from typing import Any

from assay.guard.boundary import HOOK_FILES, HOOK_SETTINGS
from assay.guard.hook_lines import COMMAND_KEYS, PASSED_ON, own_call
from assay.guard.json_comments import without_comments
from assay.guard.own_files import CODEX_RULES, opencode_plugin
from assay.guard.shared_files import settings
from assay.project.config import CONFIG_FILE

_TIMEOUT_KEYS = ("timeout", "timeoutSec")

Hook = dict[str, Any]  # a handler, with its event and the other keys of its entry


def only_sets_up_assay(path: str, before: bytes, after: bytes) -> bool:
    """Says whether the file gained what `assay init` writes, and changed in no other way that matters."""
    try:
        old, new = (side.decode("utf-8-sig").replace("\r\n", "\n") for side in (before, after))
        if path == CONFIG_FILE:
            return bool(new) and _only_turns_checks_on(tomllib.loads(old), tomllib.loads(new))
        if path == ".codex/rules/assay.rules":
            return new == CODEX_RULES
        if path == ".opencode/plugins/assay.js":
            return _is_own_plugin(old, new)
        if path.startswith(".gemini/"):  # any other agent would drop a file with comments, and its hooks
            old, new = map(without_comments, (old, new))
        if path in HOOK_SETTINGS:
            return _switches(path, old) == _switches(path, new) and _only_adds_own_hooks(old, new)
        if path in (*HOOK_FILES, ".github/hooks/assay.json"):
            return _other_keys(old) == _other_keys(new) and _only_adds_own_hooks(old, new)
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass  # the file does not have the shape that `init` writes
    return False


def _only_turns_checks_on(old: dict[str, Any], new: dict[str, Any]) -> bool:
    old_mode, new_mode = (config.get("guard", {}).pop("mode", "freeze") for config in (old, new))
    old_rest, new_rest = ({key: value for key, value in config.items() if value != {}} for config in (old, new))
    return new_mode in (old_mode, "check") and old_rest == new_rest


def _is_own_plugin(old: str, new: str) -> bool:
    old_program, program = (re.findall(r"const PROGRAM = (\[.*\]);", text) for text in (old, new))
    if not program or (old and old_program != program):
        return False
    words = json.loads(program[0])
    return new == opencode_plugin(words) and own_call({"command": f"{shlex.join(words)} hook opencode"}) is not None


def _switches(path: str, text: str) -> dict[str, object]:
    """Returns the settings beside the hooks that can turn them off."""
    found = settings(path, json.dumps(_document(text)).encode())
    return {key: value for key, value in found.items() if key.partition(".")[0] != "hooks"}


def _other_keys(text: str) -> dict[str, object]:
    return {"version": 1} | _document(text) | {"hooks": None}


def _only_adds_own_hooks(old_text: str, new_text: str) -> bool:
    old = _hooks(old_text)
    new = _hooks(new_text)
    added = [hook for hook in new if hook not in old]
    gone = [hook for hook in old if hook not in new]
    are_renewed = all(any(_renews(hook, former) for hook in added) for former in gone)
    return bool(added) and all(map(own_call, added)) and are_renewed


def _renews(hook: Hook, former: Hook) -> bool:
    """A later `init` may spell the same call anew, and give it more time."""
    gains_variables = "env" not in former and hook.get("env") == PASSED_ON
    ignored = dict.fromkeys((*COMMAND_KEYS, *_TIMEOUT_KEYS, *(("env",) if gains_variables else ())))
    has_time = all(hook.get(key, 0) >= former.get(key, 0) and (key in hook) == (key in former) for key in _TIMEOUT_KEYS)
    return own_call(hook) == own_call(former) and hook | ignored == former | ignored and has_time


def _hooks(text: str) -> list[Hook]:
    return [
        handler | {"event": event, "entry": entry | {"hooks": None} if "hooks" in entry else None}
        for event, entries in _document(text).get("hooks", {}).items()
        for entry in entries
        for handler in entry.get("hooks", [entry])
    ]


def _document(text: str) -> dict[str, Any]:
    return dict(json.loads(text)) if text.strip() else {}
