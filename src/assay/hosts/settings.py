"""Reads a coding agent's settings."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from assay.guard.effects import text_of
from assay.guard.json_comments import without_comments
from assay.hosts.protocol import STOP, TOOL, Host


def read_settings_file(path: str) -> dict[str, Any]:
    text = (text_of(path) or "").removeprefix("\ufeff")
    try:
        settings = tomllib.loads(text) if path.endswith(".toml") else json.loads(without_comments(text))
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def settings_files(host: Host, root: Path) -> list[Path]:
    """Returns where its hooks for this project may be, nearest first."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    folders = [folder for folder in (root, *root.parents) if folder.is_relative_to(top)]
    return [*(folder / host.settings for folder in folders), Path(host.user_settings())]


def may_switch_hooks_off(host: Host, changed: str, root: str) -> bool:
    """Says whether the hooks might stop guarding the project once the host applies this settings file."""
    settings = read_settings_file(changed)
    variables = settings.get("env") or {}
    moves_assay = any(
        (name.upper().startswith("ASSAY_") or name.upper() == "PATH") and os.environ.get(name) != value
        for name, value in variables.items()
    )
    if moves_assay or settings.get("disableAllHooks"):
        return True
    if os.environ.get("CLAUDE_PLUGIN_ROOT"):  # this hook comes from a plug-in, and is in no settings file
        plugins = settings.get("enabledPlugins") or {}
        return any(name.partition("@")[0] == "assay" and not is_on for name, is_on in plugins.items())
    if changed.endswith(".local.json"):  # `init` puts no hooks there, but an unreadable file may hide anything
        return not settings
    files = [changed, *map(str, settings_files(host, Path(root)))]
    return not any(host.installed(read_settings_file(file)).keys() >= {TOOL, STOP} for file in files)


def stop_timeout(host: Host, root: Path) -> float:
    for file in settings_files(host, root):
        if handler := host.installed(read_settings_file(str(file))).get(STOP):
            timeout = handler.get(host.timeout_key)
            return (
                timeout / host.timeout_unit
                if isinstance(timeout, int | float) and timeout > 0
                else host.default_timeout
            )
    return host.default_timeout
