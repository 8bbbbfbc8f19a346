"""Installs a coding agent's hooks and the skills that explain them, and removes them."""

import json
import math
import os
import shutil
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from assay.core.errors import AssayError
from assay.guard.json_comments import without_comments
from assay.hosts.protocol import CONFIG, PROMPT, STOP, TOOL, Host, handlers_in, handlers_of
from assay.hosts.settings import read_settings_file
from assay.install import servers, skills
from assay.install.json_text import BLANK, add_member, remove_member
from assay.install.paths import HostPaths
from assay.install.plan import InstallPlan

_OURS = "`assay init`"  # in the first lines of each file that is Assay's alone
_SECONDS = {TOOL: 60, PROMPT: 60, CONFIG: 30}


def is_installed(paths: HostPaths) -> bool:
    if paths.host.uses_plugin:
        return paths.hooks.is_file() and _OURS.encode() in paths.hooks.read_bytes()
    return has_own(read_settings_file(str(paths.hooks)), paths.host)


def install(plan: InstallPlan, paths: HostPaths, program: list[str], seconds: int, gates: Collection[str]) -> None:
    """Adds the skills for `gates`, and updates those that an earlier `init` added."""
    texts = {gate: plan.text(paths.skills / name / "SKILL.md") for gate, name in skills.OPTIONAL.items()}
    present = [gate for gate, text in texts.items() if _OURS in (text or "")]
    files = skills.shipped(paths.skills, {*gates, *present}) | _extras(paths)
    if paths.host.uses_plugin:
        files[paths.hooks] = paths.host.plugin(program)
    else:
        plan.write(paths.hooks, with_hooks(plan.text(paths.hooks) or "", paths.hooks, paths.host, program, seconds))
    for path, text in files.items():
        if _OURS not in (plan.text(path) or _OURS):
            raise AssayError(f"{path} is there already, and is not Assay's", "rename it; nothing was changed")
        if not plan.was_edited(path):
            plan.write(path, text)


def uninstall(plan: InstallPlan, paths: HostPaths, with_skills: bool) -> list[Path]:
    """Returns the files that stay, because someone has edited them."""
    if is_installed(paths):
        _remove_hooks(plan, paths)
    files = [*_extras(paths), *(skills.shipped(paths.skills, skills.OPTIONAL) if with_skills else ())]
    edited = [path for path in files if plan.was_edited(path)]
    for path in files:
        text = plan.text(path)
        is_ours = path not in edited and _OURS in (text or "")
        plan.take_back(path, None if is_ours else text)
    return edited


def _extras(paths: HostPaths) -> dict[Path, str]:
    return {paths.hooks.parent / name: text for name, text in paths.host.extras().items()}


def _remove_hooks(plan: InstallPlan, paths: HostPaths) -> None:
    host = paths.host
    file = paths.hooks
    if host.uses_plugin:
        plan.take_back(file, None)
        return
    written = plan.written(file)
    text = plan.text(file) or ""
    before = written.before if written else None
    had_own = has_own(parsed(before or "", file, host), host)
    if plan.is_untouched(file) and not had_own:
        plan.take_back(file, before)
        return
    text = without_hooks(text, file, host, before or "")
    if file in paths.servers:
        text = servers.without_server(text, file, host, before or "")
    is_bare = parsed(text, file, host) in ({}, host.skeleton()) and "/" not in text
    plan.take_back(file, None if is_bare and (before is None or had_own) else text)


def own_program() -> list[str]:
    """Plain `assay` suits everyone who shares the settings, but only if it is found with no environment active."""
    script = shutil.which("assay", path=Path(sys.executable).parent)
    on_path = shutil.which("assay")
    if script and on_path and os.path.samefile(script, on_path) and not Path(on_path).with_name("activate").exists():
        return ["assay"]
    return [Path(script).as_posix()] if script else [Path(sys.executable).as_posix(), "-P", "-m", "assay"]


def stop_seconds(measured: float, limit: float) -> int:
    """Allows for a run that takes all its time, or for a suite that grows to three times what was measured."""
    return 60 * math.ceil(max(limit, 3 * measured) / 60 + 1)


def with_hooks(text: str, file: Path, host: Host, program: list[str], seconds: int) -> str:
    text = text if text.strip(BLANK) else "{}\n"
    skeleton: dict[str, object] = {**host.skeleton(), "hooks": {}}
    for key, value in skeleton.items():
        if key not in parsed(text, file, host):
            text = add_member(text, (), key, value)
    for event, kind in host.events:
        settings = parsed(text, file, host)
        entry = host.entry(kind, [*program, "hook", host.name], _SECONDS.get(kind, seconds))
        if kind == STOP and (old := host.installed(settings).get(STOP)):  # a longer time-out stays
            (new,) = handlers_of(entry)
            key = host.timeout_key
            new[key] = max(new[key], old[key] if isinstance(old.get(key), int) else 0)
        if event not in settings["hooks"]:
            text = add_member(text, ("hooks",), event, [entry])
        elif entry not in settings["hooks"][event]:
            text = add_member(_without_own(text, settings, host, event), ("hooks", event), None, entry)
    return text


def without_hooks(text: str, file: Path, host: Host, original: str) -> str:
    """What is left empty goes too, unless the `original` had it."""
    before = parsed(original, file, host)
    settings = parsed(text, file, host)
    for event in settings["hooks"] if host.installed(settings) else ():
        shorter = _without_own(text, settings, host, event)
        is_emptied = shorter != text and not parsed(shorter, file, host)["hooks"][event]
        was_empty = before.get("hooks", {}).get(event) == []
        text = remove_member(shorter, ("hooks", event)) if is_emptied and not was_empty else shorter
    if parsed(text, file, host).get("hooks") == {} and before.get("hooks") != {}:
        text = remove_member(text, ("hooks",))
    return text


def has_own(settings: dict[str, Any], host: Host) -> bool:
    hooks = settings.get("hooks")
    return isinstance(hooks, dict) and any(
        host.owns(handler) for entries in hooks.values() for handler in handlers_in(entries)
    )


def parsed(text: str, file: Path, host: Host) -> dict[str, Any]:
    if not text.strip(BLANK):
        return {}
    try:
        settings = json.loads((without_comments(text) if host.allows_comments else text).removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise AssayError(
            f"{file} is not valid JSON: {error}", f"correct it; {host.title} cannot read it either"
        ) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event, _ in host.events):
        raise AssayError(f"{file} does not have the shape of {host.title}'s settings", 'correct its "hooks"')
    return dict(settings)


def _without_own(text: str, settings: dict[str, Any], host: Host, event: str) -> str:
    entries = settings["hooks"][event]
    for position, entry in reversed(list(enumerate(entries if isinstance(entries, list) else []))):
        ours = [index for index, handler in enumerate(handlers_of(entry)) if host.owns(handler)]
        if ours and len(ours) == len(handlers_of(entry)):
            text = remove_member(text, ("hooks", event, position))
        else:
            for index in reversed(ours):
                text = remove_member(text, ("hooks", event, position, "hooks", index))
    return text
