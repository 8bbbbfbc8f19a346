"""Runs a suite's parts in turn, each in its own folder, and merges their runs into one from the project's root."""

import posixpath
from collections.abc import Callable, Collection, Iterable

from msgspec import structs

from assay.code_gate.runners import RUNNERS
from assay.code_gate.suite.run import WHOLE_SUITE, Job, ResultStatus, Run, Suite, Watch


def run_parts(suite: Suite, job: Job, run_one: Callable[[Suite, Job], Run]) -> Run:
    whole = Run(exit_code=0, started=True)
    for part in suite.parts:
        only = None if job.only is None else [file for file in job.only if _may_hold(part, suite, file)]
        if only is None or only:
            timed = structs.replace(part, timeout=min(part.timeout, suite.timeout))
            _merge(whole, part, run_one(timed, _job_for(part, job, only)), job)
    return whole


def _may_hold(part: Suite, suite: Suite, file: str) -> bool:
    """A file belongs to the deepest parts that could run it. A runner that cannot select tests may run any file."""
    depth = max((len(other.prefix) for other in suite.parts if _could_run(other, file)), default=0)
    return not RUNNERS[part.runner].selects_tests or (_could_run(part, file) and len(part.prefix) == depth)


def _could_run(part: Suite, file: str) -> bool:
    return file.startswith(part.prefix) and file.endswith(RUNNERS[part.runner].suffixes)


def _job_for(part: Suite, job: Job, only: Collection[str] | None) -> Job:
    def below(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name.removeprefix(part.prefix) for name in names if name.startswith(part.prefix))

    def lines_below(lines: dict[str, list[int]]) -> dict[str, list[int]]:
        return {name: lines[part.prefix + name] for name in below(lines)}

    return structs.replace(
        job,
        location=structs.replace(job.location, root=job.location.root / part.cwd),
        title=f"{job.title} ({part.name})",
        frozen=below(job.frozen),
        only=None if only is None else below(only),
        suspects=frozenset(below(job.suspects)),
        already_green=frozenset(below(job.already_green)),
        already_red=frozenset(below(job.already_red)),
        unreached=frozenset(below(job.unreached)),
        traced=below(job.traced),
        watch=job.watch
        and Watch(
            test_files=below(job.watch.test_files),
            changed_lines=lines_below(job.watch.changed_lines),
            edited_lines=lines_below(job.watch.edited_lines),
        ),
    )


def _merge(whole: Run, part: Suite, run: Run, job: Job) -> None:
    def path(name: str) -> str:
        return name if name in ("", WHOLE_SUITE) else posixpath.normpath(part.prefix + name)

    def test(name: str) -> str:
        return name and part.prefix + name

    def by_path(lines: dict[str, list[int]]) -> dict[str, list[int]]:
        return {path(file): numbers for file, numbers in lines.items()}

    if run.problem and run.started and run.exit_code and not run.results:
        run.broken[WHOLE_SUITE] = run.problem
        run.problem = ""  # as when its tests do not compile
    elif not (run.problem or run.results or run.broken or run.cut_short or job.only):
        run.broken[WHOLE_SUITE] = "it has no tests"
    if run.problem and not whole.problem:
        whole.problem = f"suite {part.name}: {run.problem}"
        whole.started = run.started
        whole.exit_code = run.exit_code
        whole.output += f"\n[{part.name}]\n{run.output}"  # the end of this output explains it, so it stays last
    else:
        whole.output = f"[{part.name}]\n{run.output}\n{whole.output}"
    if WHOLE_SUITE in run.broken or WHOLE_SUITE in run.cut_short:
        whole.faulty.append(part.name)
    if run.exit_code and not (run.problem or run.broken or run.count(ResultStatus.FAILED)):
        whole.odd_exits[part.name] = run.exit_code, run.output_tail()
    whole.results += [
        structs.replace(result, id=test(result.id), file=path(result.file), suite=part.name) for result in run.results
    ]
    whole.broken |= {
        path(file): f"{part.name}: {why}" if file == WHOLE_SUITE else why for file, why in run.broken.items()
    }
    whole.broken_inline |= set(map(path, run.broken_inline))
    whole.cut_short += map(path, run.cut_short)
    whole.canaries += [structs.replace(canary, name=f"{canary.name} in {part.name}") for canary in run.canaries]
    whole.not_injected = whole.not_injected or run.not_injected
    whole.probes += [
        structs.replace(probe, test=test(probe.test), file=path(probe.file), culprit_file=path(probe.culprit_file))
        for probe in run.probes
    ]
    whole.traces += [
        structs.replace(trace, test=test(trace.test), file=path(trace.file), lines=by_path(trace.lines))
        for trace in run.traces
    ]
    whole.observations += [
        structs.replace(seen, test=test(seen.test), lines=by_path(seen.lines)) for seen in run.observations
    ]
    whole.lines_run += [structs.replace(lines, file=path(lines.file)) for lines in run.lines_run]
    whole.unwatched += [structs.replace(gap, file=path(gap.file)) for gap in run.unwatched]
    whole.left_out += [structs.replace(entry, test=test(entry.test)) for entry in run.left_out]
    if run.results and not any(canary.of == "runner" for canary in run.canaries):
        whole.without_canary.append(part.name)
    whole.read_by_tests |= set(map(path, run.read_by_tests))
    whole.read_by_source |= set(map(path, run.read_by_source))
    whole.standing += run.standing
    whole.pythons += run.pythons
    whole.loaded += map(path, run.loaded)
    whole.notes += [f"{part.name}: {note}" for note in run.notes]
