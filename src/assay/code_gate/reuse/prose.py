"""Tells which prose the tests use, so that a stop can let an edit of any other through without a check."""

from msgspec import Struct

from assay.code_gate.config import read_settings
from assay.code_gate.reuse.files import digests_of
from assay.code_gate.reuse.known_run import KnownRuns
from assay.code_gate.reuse.selection import has_other_steps, is_inert
from assay.code_gate.reuse.store import Store
from assay.code_gate.runners.choose import choose_suite
from assay.code_gate.suite.reach import EVERYTHING_BELOW, named_in
from assay.code_gate.suite.run import ResultStatus
from assay.core.errors import AssayError
from assay.project.root import Project
from assay.project.tree import survey


class ProseInUse(Struct, frozen=True):
    """Its paths are from the project's root. A test may notice the removal of any file."""

    paths: frozenset[str]  # the files that a test uses or looks for
    folders: frozenset[str]  # a test may notice a new file anywhere below these; "" is the root, others end in a slash
    whole_folders: frozenset[str]  # a test may notice any change below these


def prose_in_use(project: Project) -> ProseInUse | None:
    """Returns None if the files as they are have no known run, if a test failed in it, or if one may read anything."""
    store = Store.of(project, is_a_stop=True)
    try:
        suite = choose_suite(read_settings(project.root).tests, project.survey(), project.root)
    except AssayError:
        return None
    files = digests_of(survey(project.worktree, project.state), store)
    inert = [path.removeprefix(project.prefix) for path in files if path.startswith(project.prefix) and is_inert(path)]
    used: set[str] = set()
    for member in suite.members:
        known = KnownRuns(store, str(project.root), member).nearest(files)
        if known is None or known.files != files or known.run.exit_code or member.setup or member.teardown:
            return None
        if has_other_steps(member, project.root / member.cwd):
            return None
        reached = known.run.reached
        recorded = {record.test or record.file for record in reached}
        tests = (test for test in known.run.results if test.status is not ResultStatus.SKIPPED)
        if any(record.unknown for record in reached) or not all({test.id, test.file} & recorded for test in tests):
            return None
        paths = {path for record in reached for path in record.paths if not path.startswith("/")}
        if any(path.startswith("../") for path in paths):
            return None
        used |= {member.prefix + path.removeprefix("./") for path in paths} | named_in(known.modules, inert)
    return ProseInUse(
        paths=frozenset(filter(is_inert, used)),
        folders=frozenset(path for path in used if path.endswith("/") or not path),
        whole_folders=frozenset(
            path.removesuffix(EVERYTHING_BELOW) for path in used if path.endswith(EVERYTHING_BELOW)
        ),
    )
