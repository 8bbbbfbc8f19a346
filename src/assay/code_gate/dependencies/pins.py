"""Reads the versions of packages that a project's manifests and lock files ask for."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple


class Pin(NamedTuple):
    ecosystem: Literal["python", "npm"]
    name: str
    wanted: str  # a PEP 440 specifier, which npm's ranges are turned into
    marker: str = ""
    is_required: bool = False  # whether its absence matters, which it does not for an extra or a locked package


_Reader = Callable[[str], Iterator[Pin]]
_REQUIREMENTS = re.compile(r"(?:^|/)(?:[\w.-]*(?:requirements|constraints)[\w.-]*|requirements/[\w.-]+)\.txt$")
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?([<>=!~][^;()]*)?\)?\s*(?:;(.*))?")
_RANGE = re.compile(r"(\^|~|[<>]=?|==?|!=)?\s*v?(\d+(?:\.\d+){0,2})(?:\.[xX*])*")
_YARN = re.compile(r'^"?(@?[^@\s"]+)@.*:\r?\n  version:? "?([^"\s]+)', re.MULTILINE)
_PNPM = re.compile(r"^  '?/?(@?[^@\s']+)@(\d[^\s:'(]*)", re.MULTILINE)


def declares_pins(path: str) -> bool:
    return posixpath.basename(path) in _READERS or (path.endswith(".txt") and _REQUIREMENTS.search(path) is not None)


def read_pins(path: str, contents: bytes) -> set[Pin]:
    """A file that its own tools could not read asks for nothing."""
    try:
        pins = set(_READERS.get(posixpath.basename(path), _requirements)(contents.decode("utf-8-sig")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return set()
    return {pin._replace(is_required=True) for pin in pins} if path == "requirements.txt" else pins


def _requirement(line: str, is_required: bool = False) -> Iterator[Pin]:
    if match := _REQUIREMENT.fullmatch(line):
        yield Pin("python", match[1], (match[2] or "").strip(), (match[3] or "").strip(), is_required)


def _requirements(text: str) -> Iterator[Pin]:
    for line in text.splitlines():
        yield from _requirement(re.split(r"\s#|\s--|\\", line)[0])


def _pyproject(text: str) -> Iterator[Pin]:
    document = tomllib.loads(text)
    project = document.get("project", {})
    poetry = document.get("tool", {}).get("poetry", {})
    for line in project.get("dependencies", ()):
        yield from _requirement(line, is_required=True)
    for group in (*project.get("optional-dependencies", {}).values(), *document.get("dependency-groups", {}).values()):
        yield from (pin for line in group if isinstance(line, str) for pin in _requirement(line))
    for table in (poetry, *poetry.get("group", {}).values()):
        for name, given in table.get("dependencies", {}).items():
            version = given.get("version") if isinstance(given, dict) else given
            if name != "python" and isinstance(version, str):
                yield from _ranges("python", name, version, is_required=table is poetry and given is version)


def _setup_cfg(text: str) -> Iterator[Pin]:
    for block in re.findall(r"^install_requires\s*=(.*(?:\n[ \t]+.*)*)", text, re.MULTILINE):
        yield from (pin._replace(is_required=True) for pin in _requirements(block))


def _python_lock(text: str) -> Iterator[Pin]:
    document = tomllib.loads(text)
    for package in document.get("package") or document.get("packages", ()):
        is_the_project = not {"editable", "virtual"}.isdisjoint(package.get("source", {}))
        if "version" in package and not is_the_project:
            yield Pin("python", package["name"], f"=={package['version']}")


def _pipfile_lock(text: str) -> Iterator[Pin]:
    document = json.loads(text)
    for name, package in (document.get("default", {}) | document.get("develop", {})).items():
        yield Pin("python", name, package.get("version", ""))


def _package_json(text: str) -> Iterator[Pin]:
    document = json.loads(text)
    for name, wanted in (document.get("dependencies", {}) | document.get("devDependencies", {})).items():
        yield from _ranges("npm", name, wanted, is_required=True)


def _package_lock(text: str) -> Iterator[Pin]:
    packages: Mapping[str, Any] = json.loads(text).get("packages", {})
    for folder, package in packages.items():
        if folder.startswith("node_modules/") and "version" in package:
            yield from _ranges("npm", folder.removeprefix("node_modules/"), package["version"])


def _listed_by(pattern: re.Pattern[str]) -> _Reader:
    return lambda text: (pin for name, version in pattern.findall(text) for pin in _ranges("npm", name, version))


def _ranges(ecosystem: Literal["python", "npm"], name: str, given: str, is_required: bool = False) -> Iterator[Pin]:
    """Reads npm's and Poetry's ranges. It skips a tag, a path, a URL or a pre-release."""
    for alternative in given.split("||"):
        if not _RANGE.sub("", alternative).strip(" ,"):
            bounds = [_bounds(*bound) for bound in _RANGE.findall(alternative)]
            yield Pin(ecosystem, name, ",".join(bounds), is_required=is_required)


def _bounds(operator: str, version: str) -> str:
    numbers = [int(number) for number in version.split(".")]
    if operator in ("", "=", "=="):
        return f"=={version}" if len(numbers) == 3 else f"=={version}.*"
    if operator == "^":
        fixed = next((at for at, number in enumerate(numbers) if number), len(numbers) - 1)
    elif operator == "~":
        fixed = min(1, len(numbers) - 1)
    else:
        return operator + version
    return f">={version},<{'.'.join(map(str, (*numbers[:fixed], numbers[fixed] + 1)))}"


_READERS: dict[str, _Reader] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"), _python_lock),
    "Pipfile.lock": _pipfile_lock,
    "package.json": _package_json,
    "package-lock.json": _package_lock,
    "yarn.lock": _listed_by(_YARN),
    "pnpm-lock.yaml": _listed_by(_PNPM),
}
