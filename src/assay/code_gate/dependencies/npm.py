"""Reads a JavaScript project's package.json, its scripts, and the package manager that runs them."""

import contextlib
import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from assay.guard.shared_files import scripts_reached

NO_SCRIPT = "no test specified"  # what `npm init` writes
_OFFLINE = {
    "COREPACK_ENABLE_NETWORK": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    "YARN_ENABLE_NETWORK": "0",
    "npm_config_offline": "true",
    "npm_config_yes": "false",
    "npm_config_update_notifier": "false",
}
_PNPM_FETCHES = ("manage_package_manager_versions", "verify_deps_before_run")
_LOCKFILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm", "pnpm-workspace.yaml": "pnpm"}
_STARTS_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun(?= run ))(?: -\S+)*(?: run(?:-script)?)?(?: -\S+)* ([\w:.-]+)")


def manifest(folder: Path) -> dict[str, Any]:
    try:
        package = json.loads((folder / "package.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return package if isinstance(package, dict) else {}


def section(package: dict[str, Any], name: str) -> dict[str, Any]:
    return value if isinstance(value := package.get(name), dict) else {}


def scripts_run_by(command_line: str, root: Path) -> str:
    """Returns the scripts of package.json that the command would run, as one line."""
    starts = _STARTS_SCRIPT.search(command_line)
    lines = scripts_reached(manifest(root), "test" if starts[1] == "t" else starts[1]) if starts else {}
    return " && ".join(lines[name] for name in sorted(lines, key=lambda name: not name.startswith("pre")))


def upwards(folder: Path) -> Iterator[Path]:
    """Yields the folder and those above it in its repository, one of which may be a workspace's root."""
    for ancestor in (folder, *folder.parents):
        yield ancestor
        if (ancestor / ".git").exists():
            return


def declared(package: dict[str, Any]) -> dict[str, Any]:
    return section(package, "devDependencies") | section(package, "dependencies")


def members(root: Path) -> list[Path]:
    """Returns the folders of the packages in a workspace of pnpm, npm or Yarn."""
    given = manifest(root).get("workspaces")
    if (file := root / "pnpm-workspace.yaml").is_file():
        import yaml  # it is slow to load

        with contextlib.suppress(yaml.YAMLError):
            given = yaml.safe_load(file.read_bytes())
    patterns = given.get("packages") if isinstance(given, dict) else given
    found: set[Path] = set()
    for pattern in map(str, patterns if isinstance(patterns, list) else ()):
        matching = set(_folders_matching(root, PurePosixPath(pattern.lstrip("!/")).parts))
        found = found - matching if pattern.startswith("!") else found | matching
    return sorted(folder for folder in found - {root} if manifest(folder))


def _folders_matching(folder: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    """Unlike `Path.glob`, it stays out of node_modules, which may be huge."""
    if not parts:
        yield folder
        return
    if parts[0] == "**":
        yield from _folders_matching(folder, parts[1:])
    for inner in folder.iterdir():
        is_hidden = inner.name == "node_modules" or (inner.name.startswith(".") and not parts[0].startswith("."))
        if not is_hidden and fnmatchcase(inner.name, parts[0]) and inner.is_dir() and not inner.is_symlink():
            yield from _folders_matching(inner, parts if parts[0] == "**" else parts[1:])


def manager(project: Path) -> str:
    for folder in upwards(project):
        named = str(manifest(folder).get("packageManager")).partition("@")[0]
        if named in _LOCKFILES.values():
            return named
        for file, name in _LOCKFILES.items():
            if (folder / file).is_file():
                return name
    return "npm"


def program_folders(root: Path) -> list[Path]:
    return [programs for folder in (root, *root.parents) if (programs := folder / "node_modules/.bin").is_dir()]


def offline(command_line: str) -> dict[str, str]:
    """Returns the settings that keep a package manager from fetching a program, itself or the dependencies."""
    tools = ("npm", "pnpm") if "pnpm" in command_line else ()  # npm warns of settings that it does not know
    return _OFFLINE | {f"{tool}_config_{setting}": "false" for tool in tools for setting in _PNPM_FETCHES}
