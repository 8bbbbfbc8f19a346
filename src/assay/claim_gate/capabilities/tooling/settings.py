"""Finds the files that steer a scanner or a test runner without being named in its command."""

import ast
import configparser
import json
import posixpath
import re
import tomllib

from assay.claim_gate.capabilities.tooling.scripts import Scripts
from assay.project.names import TEST_FOLDERS

_SHARED = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json")  # each tool has only a section of these
_PYTHON_SCANNERS = frozenset({"ruff", "bandit", "flake8", "pylint", "mypy", "pyright"})
_TEST_RUNNERS = frozenset({"pytest", "unittest", "jest", "vitest", "mocha", "rspec"})
_KNOWN = _PYTHON_SCANNERS | _TEST_RUNNERS | {"semgrep", "eslint", "gitleaks", "trivy", "checkov", "golangci", "rubocop"}
_TEST_FILE = re.compile(r"(?:^|/)test_[^/]*$|[._](?:test|spec)\.\w+$|(?:^|/)tests\.py$")


def programs_of(scripts: Scripts) -> set[str]:
    """Returns the programs that the command names, and the well-known ones that its scripts start."""
    quoted = {word for source in scripts.sources for word in re.findall(r"[\"']([a-z0-9]+)[\"' ]", source)}
    return {name.removesuffix("-lint") for name in scripts.programs} | (_KNOWN & quoted)


def files_of(scripts: Scripts) -> set[str]:
    """Finds them by their usual names: .NAME, .NAMErc, .NAMEignore, NAME.toml, NAME.config.js and so on."""
    baseline = scripts.baseline
    programs = programs_of(scripts)
    if "--isolated" in scripts.arguments or not (scripts.capability.run or programs & _KNOWN):
        return set()
    names = "|".join(map(re.escape, sorted(programs - {""}))) or "(?!)"
    usual_name = re.compile(
        rf"\.(?:{names})(?:[._-]?(?:rc|ignore)(?:\.\w+)?)?|(?:{names})rc"
        rf"|\.?(?:{names})(?:(?:[._-]?(?:config|rules|baseline))?\.(?:toml|ya?ml|json|ini|cfg)|\.config\.\w+)"
    )
    by_name = {*_SHARED, *(["conftest.py"] if "pytest" in programs else [])}
    files = {
        path
        for path in {*baseline.project.survey().files, *baseline.files}
        if usual_name.fullmatch(name := posixpath.basename(path))
        or name in by_name
        or (path.startswith(".") and usual_name.fullmatch(path.partition("/")[0]))
    }
    extended = {
        posixpath.normpath(posixpath.join(posixpath.dirname(path), name.decode(errors="replace")))
        for path in files
        for name in re.findall(rb"""^\s*"?extends?"?\s*[=:]\s*["']([^"'\n\0]{1,200})""", baseline.now(path), re.M)
    }
    return files | (extended & baseline.files.keys())


def is_shared(path: str) -> bool:
    return posixpath.basename(path) in _SHARED


def sections(path: str, contents: bytes, scripts: Scripts) -> bytes:
    """Returns the part of a shared file that belongs to the tool, or all of it if it cannot be parsed."""
    programs = programs_of(scripts)
    text = contents.decode(errors="replace").removeprefix("\ufeff")
    try:
        if path.endswith(".toml"):
            tables = dict(tomllib.loads(text).get("tool", {}))
        elif path.endswith(".json"):
            tables = dict(json.loads(text or "{}"))
        else:
            parser = configparser.RawConfigParser(strict=False)
            parser.read_string(text)
            tables = {name: dict(parser[name]) for name in parser.sections()}
        part = {key: value for key, value in tables.items() if programs & set(re.split("[:.-]|Config|Ignore", key))}
        if path.endswith(".json"):
            tasks = {task.partition(" ")[2] for task in scripts.tasks}
            for name, line in dict(tables.get("scripts", {})).items():
                if tasks & {name, name.removeprefix("pre"), name.removeprefix("post")}:
                    part[f"scripts.{name}"] = line
    except (ValueError, TypeError, RecursionError, configparser.Error):
        return contents
    return json.dumps(part, sort_keys=True, default=str).encode() if part else b""


def can_read(scripts: Scripts, path: str) -> bool:
    """Returns False if the scanner is known to skip the file: it is in another language, or outside the targets."""
    known = programs_of(scripts) & _KNOWN
    if not known:
        return True
    if known <= _PYTHON_SCANNERS and not path.endswith((".py", ".pyi")):
        return False
    targets = scripts.targets
    return not targets or any(target in (".", path) or path.startswith(f"{target}/") for target in targets)


def edited_tests(scripts: Scripts) -> set[str]:
    """A test runner's verdict is only as good as its tests. A change may add some, and must keep the others."""
    baseline = scripts.baseline
    is_a_subcommand = {"go", "test"} <= scripts.programs or {"test", "--test"}.intersection(scripts.arguments)
    if not (scripts.capability.junit or programs_of(scripts) & _TEST_RUNNERS or is_a_subcommand):
        return set()
    return {
        path
        for path in baseline.changed & baseline.files.keys()
        if (_TEST_FILE.search(path) or not TEST_FOLDERS.isdisjoint(path.split("/")[:-1]))
        and not (path.endswith(".py") and _only_adds_tests(baseline.before(path), baseline.now(path)))
    }


def _only_adds_tests(before: bytes, now: bytes) -> bool:
    try:
        old = ast.parse(before).body
        new = ast.parse(now).body
    except (SyntaxError, ValueError, RecursionError):
        return False
    kept = set(map(ast.dump, old))
    if not kept <= set(map(ast.dump, new)):
        return False
    words = set(re.findall(r"\w+", before.decode(errors="replace")))
    for node in (node for node in new if ast.dump(node) not in kept):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [alias.asname or alias.name for alias in node.names]
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names = [node.name if node.name.lower().startswith("test") else "*"]
        else:
            return False
        if "*" in names or words.intersection(names):
            return False
    return True
