"""Finds a tool's own files: the scripts that its command starts, and the helpers and data that those load.

A probe imports both its helpers and the code that it examines, and a fix edits the latter. `_is_helper` tells them
apart by convention; a capability's `tool_files` names any that it would miss.
"""

import ast
import contextlib
import json
import os
import posixpath
import re
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.capabilities.capability import Capability
from assay.claim_gate.capabilities.tooling.commands import ArgumentRole, read_command, recipe
from assay.claim_gate.capabilities.watched import CODE_SUFFIXES
from assay.core.errors import AssayError
from assay.project.files import relative_name
from assay.project.globs import matching
from assay.project.names import CACHE_FOLDERS, DEPENDENCY_FOLDERS, TEST_FOLDERS
from assay.project.tree import files_below

_MAX_SCRIPT = 1 << 20
_LITERAL = re.compile(r"""(?=["'`]([\w.][\w./@-]{0,200})["'`])""")
_ENDINGS = ("", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", "/index.js", "/index.ts")
_TOOL_FOLDERS = TEST_FOLDERS | {"tools", "tooling", "scripts", "probes", "checks", "ci", "qa", "bench", "benchmarks"}
_TOOL_NAME = re.compile(
    r"\w*probe\w*|\w*check(?:s|ers?|ing|lib)?|verif\w+|assert\w*|oracle|judge|verdict|harness|scan(?:ner|lib)?"
    r"|lint(?:er)?|helpers?|measure\w*|solver|thresholds?|expected|golden|tests?|conftest"
)
_STANDARD = re.compile(
    r"(?:ignore|allow.?list|whitelist|suppress|exclu[ds]|waiver|threshold|baseline|\.schema\.)[^/]*$|^schemas?/.*\.json$"
)
_SHARED_NAME = re.compile(r"utils?|lib|common|support|rules|limits|budgets?|criteria|policy|schema|metrics|report\w*")
_TASK_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
_START_UP = frozenset({*sys.stdlib_module_names, "sitecustomize", "usercustomize"})


class Scripts:
    def __init__(self, capability: Capability, given: Mapping[str, Any], baseline: CaseBaseline) -> None:
        self.capability = capability
        self.baseline = baseline
        self._folders = [".", "src", *capability.env.get("PYTHONPATH", "").split(os.pathsep)]  # where names are found
        self._mentioned: dict[str, str] = {}  # each file, with the script that names it
        self.files: set[str] = set()
        self.programs: set[str] = set()  # by name, without a folder or a suffix
        self.arguments: list[str] = []
        self.targets: set[str] = set()  # the arguments that are files or folders
        self.tasks: set[str] = set()  # such as "npm test"
        self.sources: list[str] = []

        self._read_command(capability.command or capability.run or (capability.mcp.command if capability.mcp else ()))
        if capability.python and not capability.python.startswith("assay."):
            self._start_module(capability.python.partition(":")[0])
        self._has_subject = self._watches_more_than_its_scripts()
        while helpers := [path for path in self._mentioned if path not in self.files and self._is_helper(path)]:
            for path in helpers:
                self._add(path)
        named = (given.get(key) for key in capability.tool_input)
        self.files.update(relative_name(baseline.root, name) for name in named if isinstance(name, str))
        if globs := (*capability.tool_files, *(capability.watch or () if capability.level == "L3" else ())):
            present = baseline.project.survey().files
            self.files.update(matching(globs, {*present, *baseline.files}, "tool_files"))

    def _read_command(self, command: str | Sequence[str], script: str = "") -> None:
        for role, word in read_command(command, is_nested=bool(script)):
            if role is ArgumentRole.FOLDER:
                self._folders.append(word)
            elif role is ArgumentRole.MODULE:
                self.programs.add(word.partition(".")[0])
                self._start_module(word)
            elif role is ArgumentRole.PYTHON:
                self._read_source(word, script, is_python=True)
            elif role is ArgumentRole.TASK:
                self._start_task(*word.split(" ", 1))
            elif role is ArgumentRole.ARGUMENT:
                self.arguments.append(word)
                paths = self._find(word, script)
                self._mention(paths, script)
                self.targets.update([posixpath.normpath(word)] if word == "." or self._is_folder(word) else paths)
            else:
                if role is ArgumentRole.PROGRAM:
                    self.programs.add(PurePosixPath(word).stem)
                is_folder = role is ArgumentRole.SETTINGS or "/" in word
                for path in (*self._find(word, script), *(self._below(word) if is_folder else ())):
                    self._add(path)

    def _start_module(self, module: str) -> None:
        for name in (module, f"{module}.__main__"):
            for path in self._module_files(name, ""):
                self._add(path)
        self._add_shadows(".", set())

    def _start_task(self, runner: str, task: str) -> None:
        if f"{runner} {task}" in self.tasks:
            return
        self.tasks.add(f"{runner} {task}")
        for path in (path for name in _TASK_FILES.get(runner, ("package.json",)) for path in self._find(name, "")):
            self.files.add(path)
            text = self.baseline.now(path).decode(errors="replace")
            if runner in _TASK_FILES:
                self._read_command(recipe(text, task), path)
                continue
            with contextlib.suppress(ValueError, LookupError, TypeError):
                self._read_command(str(json.loads(text)["scripts"][task]), path)

    def _add(self, path: str) -> None:
        if path in self.files or path in (self.capability.junit, self.capability.sarif):
            return
        self.files.add(path)
        with contextlib.suppress(AssayError):  # a link is only as good as what it leads to
            self._add(relative_name(self.baseline.root, path))
        contents = self.baseline.now(path)
        if len(contents) > _MAX_SCRIPT or not (path.endswith(CODE_SUFFIXES) or contents.startswith(b"#!")):
            return
        source = contents.decode(errors="replace")
        first_line = source.partition("\n")[0] if source.startswith("#!") else ""
        if path.endswith((".sh", ".bash")) or re.search(r"\b(?:ba|z|da)?sh\b", first_line):
            self.sources.append(source)
            self._read_command(source, path)
        else:
            self._read_source(source, path, is_python=path.endswith(".py") or "python" in first_line)

    def _read_source(self, source: str, script: str, *, is_python: bool) -> None:
        self.sources.append(source)
        literals = set(_LITERAL.findall(source))
        self._folders += sorted(text for text in literals if "sys.path" in source and self._is_folder(text))
        for text in sorted(literals):
            self._mention([path for ending in _ENDINGS for path in self._find(text + ending, script)], script)
        if is_python:
            modules = set(_imports(source, script))
            for module in sorted(modules):
                self._mention(self._module_files(module, script), script)
            self._add_shadows(posixpath.dirname(script) or ".", {module.partition(".")[0] for module in modules})

    def _add_shadows(self, folder: str, imported: set[str]) -> None:
        """Python looks beside a script first, so a new file there can stand in for a module that it loads."""
        if not self.baseline.has_history:
            return
        with contextlib.suppress(OSError):
            for name in os.listdir(self.baseline.root / folder):
                module = name.partition(".")[0]
                if module not in _START_UP and module not in imported:
                    continue
                path = posixpath.normpath(f"{folder}/{name}/__init__.py" if name == module else f"{folder}/{name}")
                is_new = path.endswith((".py", ".pyc", ".so")) and path not in self.baseline.files
                if is_new and self._exists(path) and (module in _START_UP or self._is_elsewhere(module, path)):
                    self.files.add(path)

    def _is_elsewhere(self, module: str, path: str) -> bool:
        from importlib.machinery import PathFinder

        installed = [folder for folder in sys.path if "-packages" in folder]
        others = (other for other in self._module_files(module, path) if other != path)
        return PathFinder.find_spec(module, installed) is not None or any(map(self.baseline.now, others))

    def _mention(self, paths: Sequence[str], script: str) -> None:
        for path in paths:
            # Other data that the base does not have is the change's own, or the tool's output.
            if path.endswith(CODE_SUFFIXES) or path in self.baseline.files or _STANDARD.search(path):
                self._mentioned.setdefault(path, script)

    def _is_helper(self, path: str) -> bool:
        folder = posixpath.dirname(path)
        script = self._mentioned[path]
        is_code = path.endswith(CODE_SUFFIXES)
        if not _TOOL_FOLDERS.isdisjoint(path.lower().split("/")[:1]) or (not is_code and _STANDARD.search(path)):
            return True
        if is_code and self._has_subject and not matching(self.capability.watch or (), [path], "watch"):
            return True
        if is_code and self._makes_the_result(path, script):
            return True
        home = posixpath.dirname(script)
        if folder not in ("", home) and not (home and path.startswith(f"{home}/")):
            return folder.split("/")[0] != "src" and bool(_TOOL_NAME.fullmatch(folder.split("/")[0].split("_")[0]))
        others = [other for other in self._mentioned if other != path and other not in self.files]
        if home not in ("", "src") and folder and any(not other.startswith(f"{home}/") for other in others):
            return True  # it lives with the script, and what the script examines lives elsewhere
        words = re.findall(r"[a-z]+", PurePosixPath(path).stem.lower())
        if is_code and len(words) > 1 and words[0] == PurePosixPath(script).stem:
            return True
        return any(_TOOL_NAME.fullmatch(word) or (others and _SHARED_NAME.fullmatch(word)) for word in words)

    def _makes_the_result(self, path: str, script: str) -> bool:
        """Returns whether the file names a field that the contract tests, and the script that loads it does not."""
        contract = " ".join((self.capability.pass_when or "", *self.capability.required_fields))
        fields = set(re.findall(r"(?<!['`\w])[A-Za-z_]\w*", contract))
        inner, outer = (set(_LITERAL.findall(self._text(name))) for name in (path, script))
        return bool(script and fields & inner - outer)

    def _watches_more_than_its_scripts(self) -> bool:
        watch = self.capability.watch
        return watch is not None and any(glob.removeprefix("./").lstrip("/") not in self.files for glob in watch)

    def _module_files(self, module: str, script: str) -> list[str]:
        """Returns a module's file, and those of the packages that it lies in."""
        parts = module.split(".")
        stems = ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
        return [path for stem in stems for end in (".py", "/__init__.py") for path in self._find(stem + end, script)]

    def _find(self, name: str, script: str) -> list[str]:
        if os.path.isabs(name):
            name = PurePosixPath(name).as_posix().removeprefix(f"{self.baseline.root.as_posix()}/")
        places = (posixpath.join(folder, name) for folder in (posixpath.dirname(script), *self._folders))
        return [path for path in dict.fromkeys(map(posixpath.normpath, places)) if self._exists(path)]

    def _exists(self, path: str) -> bool:
        """Returns whether the project has the file, now or at the base. Installed dependencies do not count."""
        parts = path.split("/")
        if parts[0] in ("", "..") or not (DEPENDENCY_FOLDERS.isdisjoint(parts) and CACHE_FOLDERS.isdisjoint(parts)):
            return False
        if os.path.isfile(self.baseline.root / path):
            return not os.path.isfile(self.baseline.root / parts[0] / "pyvenv.cfg")
        return path in self.baseline.files

    def _is_folder(self, name: str) -> bool:
        is_inside = posixpath.normpath(name).split("/")[0] not in ("", ".", "..")
        return is_inside and os.path.isdir(self.baseline.root / name)

    def _below(self, name: str) -> list[str]:
        inside = files_below(self.baseline.root / name) if self._is_folder(name) else ()
        return [posixpath.normpath(f"{name}/{path}") for path in inside]

    def _text(self, path: str) -> str:
        return self.baseline.now(path)[:_MAX_SCRIPT].decode(errors="replace")


def _imports(source: str, script: str) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # as for a script that needs a newer Python
        yield from re.findall(r"^\s*(?:from|import)\s+\.*(\w[\w.]*)", source, re.MULTILINE)
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = script.split("/")[: -node.level] if node.level else []
            yield from (".".join(filter(None, (*package, node.module, alias.name))) for alias in node.names)
