"""Makes a known run of one that has just ended."""

import os
import posixpath
import time
from collections.abc import Collection, Iterator

from msgspec import structs

from assay.code_gate.files.baseline import read_source_file
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.files.languages import ANY_CODE
from assay.code_gate.files.seal import was_written
from assay.code_gate.reuse.files import Digests
from assay.code_gate.reuse.known_run import KnownRun, stamps_of
from assay.code_gate.reuse.merging import joined
from assay.code_gate.reuse.selection import is_inert
from assay.code_gate.suite.reach import EVERYTHING_BELOW
from assay.code_gate.suite.run import Job, ResultStatus, Run
from assay.project import git
from assay.project.names import is_left_out
from assay.project.redaction import hide_secrets
from assay.project.tree import differing


def has_a_plain_exit(run: Run) -> bool:
    """Says whether the command failed exactly if a test did."""
    return bool(run.exit_code) == bool(run.broken or run.count(ResultStatus.FAILED))


def is_whole(run: Run) -> bool:
    """Says whether the results tell all that happened."""
    has_ended_early = run.problem or run.cut_short or run.count(ResultStatus.NOT_RUN)
    return bool(run.results) and not has_ended_early and has_a_plain_exit(run)


def output_of(job: Job, before: Digests, after: Digests, usual: Collection[str]) -> frozenset[str] | None:
    """Returns the files that the run made for itself, or None if something else changed under it."""
    location = job.location
    changed = differing(before, after)
    own = {
        path for path in changed if path in usual or location.is_copy or was_written(location.top / path, job.written)
    }
    if not all(map(is_inert, changed - own)) or any(path.endswith(ANY_CODE) for path in own & before.keys()):
        return None
    tracked = own & before.keys() - set(usual)
    tracked = tracked and tracked & git.visible_files(location.original_top)
    return frozenset(path for path in own - tracked if not path.endswith(ANY_CODE))


def record(
    run: Run, job: Job, files: Digests, output: frozenset[str], began_ns: int, earlier: KnownRun | None
) -> KnownRun:
    """`earlier` is the known run that some of the results come from."""
    kept = _to_keep(run, job.location)
    modules = {path for entry in kept.reached for path in entry.modules}
    return KnownRun(
        run=kept,
        files=files,
        installed=stamps_of(_beyond(files, kept, job.location), began_ns),
        modules={path: read_source_file(job.location.root / path) for path in modules},
        output=output.union(earlier.output if earlier else ()),
        scratch=earlier.scratch if earlier else frozenset(),
        learnt_at=earlier.learnt_at if earlier else time.time(),
    )


def _beyond(files: Digests, run: Run, location: RunLocation) -> Iterator[str]:
    """Yields the absolute paths of what the run used beside the project's own files."""
    folder = location.root.relative_to(location.top).as_posix()
    for path in {path for entry in run.reached for path in entry.paths}:
        from_the_top = posixpath.normpath(f"{folder}/{path}") + path[len(path.rstrip("/")) :]
        if os.path.isabs(path):
            yield path
        elif from_the_top not in files and is_left_out(str(location.top), from_the_top):
            yield f"{location.original_top}/{from_the_top}".removesuffix(EVERYTHING_BELOW)


def _to_keep(run: Run, location: RunLocation) -> Run:
    """Returns what holds of a run wherever its files are, without what was printed or watched."""
    top = os.path.join(location.top, "")

    def placed(path: str) -> str:
        is_own = path.startswith(top) and (location.is_copy or "site-packages" not in path)
        return (
            os.path.relpath(path, location.root).replace(os.sep, "/") + path[len(path.rstrip("/")) :]
            if is_own
            else path
        )

    return Run(
        exit_code=run.exit_code,
        started=True,
        results=[
            structs.replace(test, detail=hide_secrets(test.detail)) if test.detail else test for test in run.results
        ],
        broken={file: hide_secrets(error) for file, error in run.broken.items()},
        broken_inline=run.broken_inline,
        canaries=run.canaries,
        reached=[structs.replace(entry, paths=list(map(placed, entry.paths))) for entry in joined(run.reached)],
        loaded=run.loaded,
        read_by_tests=run.read_by_tests,
        read_by_source=run.read_by_source,
        pythons=run.pythons,
    )
