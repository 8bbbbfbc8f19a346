"""Decides which files are frozen, from the defaults, the settings, and what the suite turns out to use."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate.config import Settings
from assay.code_gate.dependencies.npm import scripts_run_by
from assay.code_gate.files.languages import ANY_CODE
from assay.code_gate.files.pack import FileType
from assay.code_gate.files.seal import PackedSeal, Seal
from assay.code_gate.files.specification import specification_files
from assay.code_gate.runners import RUNNERS, parts_without_files, setup_files, test_globs
from assay.code_gate.suite.inventory import inventory_of
from assay.code_gate.suite.run import WHOLE_SUITE, Run, Suite
from assay.code_gate.trusted.reported_names import names_in, unplaced_tests
from assay.guard.boundary import Boundary, Role, is_test_name
from assay.project.config import CONFIG_FILE
from assay.project.globs import globs_as_regex
from assay.project.names import TEST_FOLDERS
from assay.project.tree import Tree, survey

# This finds a script that the test command starts, or loads before the tests.
_STARTED_SCRIPT = re.compile(
    r"""(?:^|[;&|(])\s*(?:\w+=\S*\s+)*(?:(?:\S*/)?(?:python[\d.]*|node|ruby|perl|(?:ba|z|da)?sh)\s+)?["']?([\w./-]+)
    | (?:--import|--require|--test-reporter|--env-file|(?<!\S)-[rc])[=\s]\s*["']?([\w./-]+)""",
    re.VERBOSE,
)
_SOUNDS_LIKE_TESTS = re.compile(r"(?<![A-Za-z])(?:test|spec)s?(?![a-z])|(?:Test|Spec)s?(?![a-z])")
_READ_BY = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile",),
    "nox": ("noxfile.py",),
    "tox": ("tox.toml",),
}


class BoundaryRules(Struct, frozen=True, kw_only=True):
    """These rules are the boundary, in a form that can be stored."""

    include: str = ""
    exclude: str = ""
    fixtures: bool = True
    pinned: dict[str, Role] = {}
    signers: tuple[str, ...] = ()  # the file that lists them, if it is in the project

    def boundary(self) -> Boundary:
        return Boundary(self.include, self.exclude, self.fixtures, self.pinned)

    def with_tests(self, paths: Iterable[str]) -> "BoundaryRules":
        return structs.replace(self, pinned=dict.fromkeys(paths, Role.TEST) | self.pinned)


def boundary_rules_for(settings: Settings, suite: Suite, tree: Tree) -> BoundaryRules:
    signers = tuple(_resolve(tree.root, settings.people.allowed_signers))
    specification = specification_files(tree, settings.alignment.places) if settings.alignment.gates_the_freeze else []
    steering = [
        CONFIG_FILE,
        *signers,
        *(path for name in specification for path in _resolve(tree.root, name)),
        *_command_files(suite, tree.root),
    ]
    return BoundaryRules(
        include=globs_as_regex((*test_globs(suite), *settings.freeze.include), "freeze.include"),
        exclude=globs_as_regex((*settings.freeze.exclude, *_report_globs(suite)), "freeze.exclude"),
        fixtures=settings.freeze.fixtures,
        pinned={path: Role.STEERING for path in steering if Boundary().role(path) is not Role.SHARED}
        | dict(_settings_files(suite, tree)),
        signers=signers,
    )


def unnamed_tests(rules: BoundaryRules, tree: Tree, frozen: PackedSeal, run: Run, suite: Suite) -> list[str]:
    """Finds tests whose names do not look like tests: those that the runner ran, and those behind a link."""
    tests = set(_behind_links(tree, frozen.seal))
    unnamed = parts_without_files(suite)
    # A report may name the source file under test.
    tests |= {result.file for result in run.results if not result.inline and result.suite not in unnamed}
    if unplaced := unplaced_tests(inventory_of(run).tests, suite, frozen):
        likely = (path for path in tree.files if path.endswith(ANY_CODE) and _SOUNDS_LIKE_TESTS.search(path))
        files = (path for path in likely if path not in frozen.seal and (tree.root / path).is_file())
        tests |= {path for path in files if names_in((tree.root / path).read_bytes(), unplaced)}
    if not unnamed:
        tests |= run.broken.keys() - run.broken_inline - {WHOLE_SUITE}
    excluded = re.compile(rules.exclude or "(?!)")
    unsealed = tests - frozen.seal.keys()
    return [path for path in tree.files if path in unsealed and not excluded.match(path)] if unsealed else []


def _behind_links(tree: Tree, seal: Seal) -> Iterator[str]:
    endings = tuple(f"/{name}" for name in TEST_FOLDERS)
    folders = [path for path in tree.files if path in TEST_FOLDERS or path.endswith(endings)]
    for path in (*folders, *(path for path, sealed in seal.items() if sealed.stored.form is FileType.LINK)):
        link = tree.root / path
        if not link.is_symlink():
            continue
        yield path
        for target in _resolve(tree.root, path, folders=path in folders):
            if path in folders:
                yield from (file for file in tree.files if file.startswith(f"{target}/"))
            elif is_test_name(link.name) or link.name == "conftest.py" or link.suffix not in (".py", ".js"):
                yield target  # other links to code are how some suites reach the source


def _command_files(suite: Suite, root: Path) -> Iterator[str]:
    for part in suite.members:
        yield from (path for name in setup_files(root / part.cwd) for path in _resolve(root, part.prefix + name))
        commands = filter(None, (part.command, part.setup, part.teardown))
        for line in (command if isinstance(command, str) else " ".join(command) for command in commands):
            for groups in _STARTED_SCRIPT.findall(f"{line}; {scripts_run_by(line, root / part.cwd)}"):
                word = "".join(groups)
                for name in (part.prefix + name for name in (word, *_READ_BY.get(word.rpartition("/")[2], ()))):
                    if not os.path.exists((root / name).parent.parent / "pyvenv.cfg") and "node_modules" not in name:
                        yield from _resolve(root, name)


def _settings_files(suite: Suite, tree: Tree) -> Iterator[tuple[str, Role]]:
    for part in suite.members:
        files = RUNNERS[part.runner].settings_files(survey(tree.root / part.cwd) if part.prefix else tree)
        # One in a test folder is a fixture, and all of it is frozen already.
        yield from (
            (part.prefix + name, role) for name, role in files.items() if not Boundary().role(part.prefix + name)
        )


def _report_globs(suite: Suite) -> Iterator[str]:
    """A report may be written into a test folder. A wide glob is not followed: it would thaw XML fixtures."""
    for part in suite.members:
        report = (part.report or ".").removeprefix("./").rstrip("/")
        if report != "." and "*" not in report.partition("/")[0]:
            yield f"/{part.prefix}{report}" if report.endswith(".xml") else f"/{part.prefix}{report}/*.xml"


def _resolve(root: Path, name: str | None, folders: bool = False) -> list[str]:
    """Returns the file's real path within the project, or nothing if it is missing or lies outside."""
    path = Path(os.path.realpath(root / (name or "")))
    is_there = os.path.isdir(path) if folders else os.path.isfile(path)
    return [path.relative_to(root).as_posix()] if is_there and path.is_relative_to(root) else []
