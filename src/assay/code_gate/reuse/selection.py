"""Decides which of a known run's results still stand after some files have changed. When in doubt, none does."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate.dependencies.npm import scripts_run_by
from assay.code_gate.dependencies.pins import declares_pins
from assay.code_gate.files.languages import is_prose
from assay.code_gate.reuse.files import Digests
from assay.code_gate.reuse.known_run import KnownRun
from assay.code_gate.runners import RUNNERS
from assay.code_gate.suite.reach import EVERYTHING_BELOW, Effect, FileChanges, Reached, named_in
from assay.code_gate.suite.run import RED, Job, Result, Suite
from assay.guard.boundary import Boundary, Role
from assay.project.tree import differing

# These are for people and for other tools, unless a test is seen to use one.
_FOR_OTHER_TOOLS = re.compile(
    r"(?:^|/)(?:[A-Z][A-Z_-]+(?:\.txt)?|\.git(?:ignore|attributes|keep)|\.pre-commit-config\.yaml|\.readthedocs\.ya?ml)$"
    r"|(?:^|/)\.(?:github|claude|codex|cursor|gemini|opencode|agents|vscode)/|^(?:htmlcov|coverage)/"
    r"|(?:^|/)(?:changelog\.d|newsfragments|whatsnew|\.changeset)/(?!.*\.py$)"
    r"|(?:^|/)(?:\.gitlab-ci\.yml|\.mcp\.json|assay\.toml|coverage\.xml|mkdocs\.yml)$|\.(?:pyi|log)$"
)
_JOINS_STEPS = re.compile(r"[;&|`\n]|\$\(")
_BUILT_BY_FOLDER = ".go"  # such a file joins a build wherever it is, although no record names it


class Selection(Struct, frozen=True, kw_only=True):
    unreached: frozenset[str] = frozenset()  # as in `Job`
    reached: frozenset[str] = frozenset()  # the other tests, but for those that run only because they were red
    needs_a_run: bool = True
    why_all: str = ""  # why no result stands
    surprise_in: Callable[[Sequence[Reached]], str] = lambda fresh: ""


def is_inert(path: str) -> bool:
    return (is_prose(path) or _FOR_OTHER_TOOLS.search(path) is not None) and Boundary().role(path) is not Role.TEST


def has_other_steps(suite: Suite, root: Path) -> bool:
    """Says whether the command may do more than start the runner, as one that lints prose does."""
    line = scripts_run_by(suite.shown, root) or suite.shown
    return bool(_JOINS_STEPS.search(line.strip("&; "))) or not RUNNERS[suite.runner].recognises(line, root)


def select(known: KnownRun, files: Digests, suite: Suite, job: Job) -> Selection:
    """`files` are those of the job's location."""
    changes = _changes(known, files, job)
    results = known.run.results
    old_folders = {folder for path in _from_the_root(known.files, job) for folder in _folders_of(path)}
    effect = _effect(changes, suite, known.output, old_folders, job)
    if effect.everything:
        return Selection(why_all=effect.everything)
    is_hit = _hit_test(changes, effect, old_folders)
    hit = [record for record in changes.reached if record.unknown or any(map(is_hit, record.paths))]
    for record in (record for record in hit if not (record.test or record.file)):
        return Selection(why_all=f"the suite {record.unknown or f'uses {next(filter(is_hit, record.paths))}'}")
    reached = {record.test or record.file for record in hit} | effect.tests
    recorded = {record.test or record.file for record in changes.reached}
    unchanged = recorded - changes.paths
    reached |= {test.id for test in results if test.id not in recorded and test.file not in unchanged}
    # A file that is skipped as a whole has no record, and is looked at again whenever the runner starts.
    needs_a_run = any(test.id != test.file and {test.id, test.file} & reached for test in results)
    needs_a_run |= bool(hit or effect.explained) or has_other_steps(suite, job.location.root)
    return structs.replace(_selection(results, reached, needs_a_run=needs_a_run), surprise_in=effect.surprise_in)


def _selection(results: Sequence[Result], reached: Collection[str], *, needs_a_run: bool) -> Selection:
    hit = frozenset(test.id for test in results if test.id in reached or test.file in reached)
    again = hit | {test.id for test in results if test.status in RED}
    return Selection(unreached=all_but(results, again), reached=hit, needs_a_run=needs_a_run)


def all_but(results: Sequence[Result], tests: Collection[str]) -> frozenset[str]:
    """Returns the value for `Job.unreached` under which only these tests run, and any that are new."""
    chosen = {name for test in results if test.id in tests for name in names_of(test)}
    return frozenset({name for test in results for name in names_of(test)} - chosen - {""})


def names_of(test: Result) -> tuple[str, str, str]:
    """Returns each name by which `Job.unreached` may list a test."""
    function, bracket, _ = test.id.partition("[")
    return test.id, test.file, function + bracket


def _changes(known: KnownRun, files: Digests, job: Job) -> FileChanges:
    changed = differing(known.files, files)
    return FileChanges(
        root=job.location.root,
        added=_from_the_root(changed - known.files.keys(), job),
        removed=_from_the_root(changed - files.keys(), job),
        edited=_from_the_root(changed & files.keys() & known.files.keys(), job),
        frozen=frozenset(job.frozen),
        reached=known.run.reached,
        modules=known.modules,
    )


def _from_the_root(paths: Iterable[str], job: Job) -> frozenset[str]:
    folder = job.location.root.relative_to(job.location.top).as_posix()
    return frozenset(paths if folder == "." else (posixpath.relpath(f"/{path}", f"/{folder}") for path in paths))


def _is_output(path: str, output: Collection[str], job: Job) -> bool:
    return posixpath.normpath(Path(job.location.root.relative_to(job.location.top), path).as_posix()) in output


def _effect(changes: FileChanges, suite: Suite, output: Collection[str], old_folders: set[str], job: Job) -> Effect:
    runner = RUNNERS[suite.runner]
    if suite.setup or suite.teardown:
        return Effect(everything="the suite has a setup or teardown command")
    if runner.effect_of is None or not changes.reached:
        return Effect(everything=f"Assay cannot tell what tests reach under `{suite.shown}`")
    used = {path for record in changes.reached for path in record.paths}
    unused = {path for path in changes.paths if path not in used and not path.endswith(_BUILT_BY_FOLDER)}
    if changes.modules:  # tests that share a process may share what one of them has found in a folder
        unused -= {path for path in changes.added if not used.isdisjoint(_listings_with(path, old_folders))}
    inert = set(filter(is_inert, unused - changes.removed))
    idle = {path for path in unused if _is_output(path, output, job)} | (inert - named_in(changes.modules, inert))
    for path in sorted(changes.paths - idle - changes.modules.keys()):
        if path.startswith("../") or declares_pins(path) or Boundary().role(path) in (Role.STEERING, Role.SHARED):
            return Effect(everything=f"{path} changed")
    if idle == changes.paths:
        return Effect()
    kinds = {kind: getattr(changes, kind) - idle for kind in ("added", "removed", "edited")}
    effect = runner.effect_of(structs.replace(changes, **kinds))
    for path in sorted(changes.paths - idle - effect.explained) if not effect.everything else ():
        return Effect(everything=f"{path} changed")
    return structs.replace(effect, explained=changes.paths - idle)


def _hit_test(changes: FileChanges, effect: Effect, old_folders: set[str]) -> Callable[[str], bool]:
    """Returns a test of whether something that a test reached has changed."""
    hit = set(changes.paths | effect.paths)
    for path in changes.paths:
        folders = _folders_of(path)
        hit.update(f"{folder.removeprefix('./')}{EVERYTHING_BELOW}" for folder in folders)
        hit.add(f"./{EVERYTHING_BELOW}")
        if path not in changes.edited:
            listings = _listings_with(path, old_folders) if path in changes.added else folders
            hit.update(name for folder in listings for name in (folder, folder[:-1]))
    return hit.__contains__


def _listings_with(new_file: str, old_folders: set[str]) -> list[str]:
    """Returns the folders that gain an entry: its own, and the one above each folder that is new too."""
    folders = _folders_of(new_file)
    return folders[: len([folder for folder in folders if folder not in old_folders]) + 1]


def _folders_of(path: str) -> list[str]:
    """Returns them from the nearest to the root, each with a slash at its end."""
    parts = path.split("/")[:-1]
    return [*("/".join(parts[:depth]) + "/" for depth in range(len(parts), 0, -1)), "./"]
