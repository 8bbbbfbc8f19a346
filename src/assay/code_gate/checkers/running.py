"""Runs a checker in the project's environment, and reads what it found."""

import glob
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate.checkers.checker import Checker, Diagnostic, Invocation, Launch, Setup, ToolOutput, Words
from assay.code_gate.checkers.config_files import text_of
from assay.code_gate.checkers.versions import Versions
from assay.code_gate.dependencies import npm
from assay.code_gate.dependencies.python import VENV_PYTHON, find_interpreter
from assay.code_gate.files.copies import RunLocation, in_place
from assay.core.digest import short_id
from assay.project import process
from assay.project.files import private_folder
from assay.project.tree import Tree, survey

# Whoever starts Assay could steer a tool with these, or make it write.
_STEERING = ("RUFF_", "MYPY_", "ESLINT_", "BIOME_CONFIG", "GOFLAGS", "NODE_OPTIONS", "FORCE_COLOR", "CLIPPY_", "TIMING")
_KEPT_OUTPUT = 4000  # characters


class CheckerRun(Struct, frozen=True, kw_only=True):
    diagnostics: tuple[Diagnostic, ...] = ()
    problem: str = ""  # why it gave no result
    output: str = ""
    timed_out: bool = False

    @property
    def failures(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.fails]

    @property
    def is_complete(self) -> bool:
        return not self.problem and not any(diagnostic.stops_the_tool for diagnostic in self.failures)


class ToolRunner:
    """Runs one checker. `is_cancelled` is asked now and then, and ends the tool if it returns True."""

    def __init__(self, checker: Checker, versions: Versions, timeout: float, is_cancelled: Callable[[], bool]) -> None:
        self._checker = checker
        self._versions = versions
        self._project = versions.project
        self._timeout = timeout
        self._is_cancelled = is_cancelled

    def missing_program(self, invocations: Sequence[Invocation]) -> str | None:
        for invocation in () if self._checker.is_custom else invocations:
            for program in (invocation.program, *self._checker.needs):
                if not shutil.which(program, path=self._search_path(invocation)):
                    return program
        return None

    def run(self, invocations: Sequence[Invocation], location: RunLocation) -> CheckerRun:
        found: list[Diagnostic] = []
        first_problem = CheckerRun()
        for invocation in invocations:
            run = self._run_once(invocation, location)
            if run.timed_out:
                return run
            first_problem = first_problem if first_problem.problem else run
            earlier = set(found)  # two commands may cover one file
            found += [diagnostic for diagnostic in run.diagnostics if diagnostic not in earlier]
        return structs.replace(first_problem, diagnostics=tuple(found))

    def setup(self, invocation: Invocation, tree: Tree) -> Setup:
        env = self._environment(invocation, in_place(self._project))
        return Setup(
            program=Path(shutil.which(invocation.program, path=env["PATH"]) or invocation.program).absolute(),
            folder=self._project.root / invocation.folder,
            env=env,
            python=self._python,
            dependencies=[self._project.worktree / folder for folder in tree.dependencies],
        )

    def clear_caches(self, invocations: Iterable[Invocation]) -> None:
        for invocation in invocations:
            shutil.rmtree(self._cache(invocation), ignore_errors=True)

    def _cache(self, invocation: Invocation) -> Path:
        return self._versions.tool_caches / short_id((self._project.place, repr(invocation)))

    def _run_once(self, invocation: Invocation, location: RunLocation) -> CheckerRun:
        checker = self._checker
        folder = location.root / invocation.folder
        if self._is_cancelled():
            return CheckerRun(problem="the command was stopped")
        if not folder.is_dir():
            return CheckerRun(problem=f"there is no folder {invocation.folder}")
        files = self._files_for_hook(invocation, folder)
        if invocation.file_filters and not files:
            return CheckerRun()
        cache = self._cache(invocation)
        private_folder(cache.parent)
        cache.mkdir(exist_ok=True)
        arguments = invocation.arguments if checker.is_custom else _with_globs_expanded(invocation.arguments, folder)
        launch = Launch(arguments=(*arguments, *files), folder=folder, cache=cache, python=self._python)
        env = self._environment(invocation, location) | dict(checker.env(launch))
        program = None if checker.is_custom else shutil.which(invocation.program, path=env["PATH"])
        words = (program or invocation.program, *checker.arguments(launch))
        command = invocation.program if invocation.is_shell_line else words
        finished = process.run(command, folder, env, self._timeout, self._is_cancelled, stdin=b"")
        stdout = finished.stdout.decode(errors="replace").replace("\r\n", "\n")
        printed = f"{stdout}\n{finished.output}".replace(f"{location.root}{os.sep}", "").strip()[-_KEPT_OUTPUT:]
        if finished.exit_code is None:
            return CheckerRun(problem=finished.problem, output=printed, timed_out=finished.timed_out)
        output = ToolOutput(launch=launch, exit_code=finished.exit_code, stdout=stdout, stderr=finished.output)
        return self._read(output, location.root, printed)

    def _read(self, output: ToolOutput, root: Path, printed: str) -> CheckerRun:
        crash = CheckerRun(problem=f"it ended with exit code {output.exit_code}: {_cause(printed)}", output=printed)
        if output.exit_code != 0 and output.exit_code not in self._checker.failure_codes:
            return crash
        try:
            found = self._checker.read(output)
        except (ValueError, LookupError, TypeError):
            unreadable = CheckerRun(problem=f"its output could not be read: {_cause(printed)}", output=printed)
            return crash if output.exit_code else unreadable
        if output.exit_code and not found:
            return crash
        roots = re.compile("|".join(re.escape(f"{folder}{os.sep}") for folder in (root, self._project.root)))
        diagnostics = (
            structs.replace(
                diagnostic,
                path=diagnostic.path and _project_path(output.launch.folder / diagnostic.path, root),
                message=roots.sub("", diagnostic.message),
                fails=diagnostic.fails and output.exit_code != 0,
            )
            for diagnostic in found
        )
        return CheckerRun(diagnostics=tuple(diagnostics))

    def _files_for_hook(self, invocation: Invocation, folder: Path) -> list[str]:
        files = survey(folder, self._project.state).files if invocation.file_filters else []
        files = [
            path for path in files if path.endswith(self._checker.suffixes) and not self._versions.is_ignored(path)
        ]
        try:
            for wanted, excluded in invocation.file_filters:
                files = [path for path in files if re.search(wanted, path) and not re.search(excluded, path)]
        except re.error:  # pre-commit would refuse to start
            return []
        return sorted(f"./{path}" if path.startswith("-") else path for path in files)

    @cached_property
    def _python(self) -> str:
        reads_python = ".py" in self._checker.suffixes or self._checker.is_custom
        return str(self._project.root / find_interpreter(self._project.root)) if reads_python else ""

    def _search_path(self, invocation: Invocation) -> str:
        """Programs come from the project's own environment if it has them, also for a run in a copy."""
        folder = self._project.root / invocation.folder
        environments = (folder / ".venv" / VENV_PYTHON, *([Path(self._python)] if self._python else []))
        own = [*npm.program_folders(folder), *(python.parent for python in environments if python.parent.is_dir())]
        inherited = os.get_exec_path()
        ahead = [path for path in own if path.is_relative_to(self._project.worktree) or str(path) not in inherited]
        return os.pathsep.join((*map(str, ahead), *inherited))

    def _environment(self, invocation: Invocation, location: RunLocation) -> dict[str, str]:
        env = {name: value for name, value in process.own_environment().items() if not name.startswith(_STEERING)}
        env |= npm.offline(" ".join((invocation.program, *invocation.arguments)))
        env |= {"NO_COLOR": "1", "PYTHONDONTWRITEBYTECODE": "1", "UV_NO_SYNC": "1", "UV_OFFLINE": "1"}
        if location.is_copy and self._python and (moved := list(self._import_paths_in(location))):
            env["PYTHONPATH"] = os.pathsep.join(filter(None, (*moved, env.get("PYTHONPATH"))))
        return env | dict(invocation.env) | {"PATH": self._search_path(invocation)}

    def _import_paths_in(self, copy: RunLocation) -> Iterator[str]:
        """An editable install points at the project itself, and would show the change to a run of the base."""
        prefix = Path(self._python).parents[1]
        links = (*prefix.glob("lib/python*/site-packages/*.pth"), *prefix.glob("Lib/site-packages/*.pth"))
        entries = [line for link in links for line in text_of(link).splitlines()]
        for entry in map(Path, (*os.environ.get("PYTHONPATH", "").split(os.pathsep), *entries)):
            if entry.is_relative_to(copy.original_top):
                yield str(copy.top / entry.relative_to(copy.original_top))


def _project_path(file: Path, root: Path) -> str:
    """A copy links to the project's node_modules, so a tool names a file there by another way than in the project."""
    return re.sub(r"^(?:.*?/)??(?=node_modules/)", "", Path(os.path.relpath(file, root)).as_posix())


def _with_globs_expanded(arguments: Words, folder: Path) -> Iterator[str]:
    """Does what the project's shell would. A glob with `**` or braces is meant for the tool itself."""
    for before, word in zip(("", *arguments), arguments, strict=False):
        is_for_the_shell = "*" in word and not re.search(r"\*\*|[{=]", word) and not re.search("exclude|ignore", before)
        yield from (is_for_the_shell and sorted(glob.glob(word, root_dir=folder))) or [word]


def _cause(printed: str) -> str:
    """Returns the line of a crash's output that most likely says why."""
    lines = [line.strip() for line in printed.splitlines() if line.strip()]
    errors = [line for line in lines if re.match(r"\w*(?:Error|Exception)\b|error\b|Cause:", line)]
    return (errors or lines or ["it printed nothing"])[-1][:200]
