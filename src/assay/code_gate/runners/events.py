"""Runs a suite with Assay's code injected, and reads the events that it writes.

The injected code finds its plan in the file named by ASSAY_PLAN, and appends one JSON object a line.
"""

import contextlib
import json
import secrets
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from assay.code_gate.config import Command
from assay.code_gate.runners.environment import environment
from assay.code_gate.suite.reach import Reached
from assay.code_gate.suite.run import (
    WHOLE_SUITE,
    Canary,
    Job,
    LeftOut,
    LinesRun,
    Observation,
    Probe,
    Python,
    Result,
    ResultStatus,
    Run,
    Suite,
    Trace,
    Unwatched,
)
from assay.project import process
from assay.project.cleanup import temporary_folder

_INJECTED = Path(__file__).parent.parent / "injected"


class Entered(Struct, tag=True):
    file: str  # or the whole suite


class Left(Struct, tag=True):
    file: str
    is_a_test: bool = False  # a file that ran to its end passes, if it reports no test of its own


class Planned(Struct, tag=True):
    tests: list[Result]


class Unreached(Struct, tag=True):
    tests: list[str]


class Broken(Struct, tag=True):
    file: str
    detail: str
    inline: bool = False


class NotInjected(Struct, tag=True):
    why: str


class Loaded(Struct, tag=True):
    files: list[str]


class OpenedFile(Struct, tag=True):
    file: str
    use: Literal["written", "read_by_test", "read_by_source"]


Watched = Observation | LinesRun | Unwatched | LeftOut
Measurement = NotInjected | Loaded | OpenedFile | Python | Result | Canary | Probe | Trace | Reached | Watched
Event = Entered | Left | Planned | Unreached | Broken | Measurement
_KEPT_IN = {  # the field of `Run` that lists each kind
    Result: "results",
    Canary: "canaries",
    Probe: "probes",
    Trace: "traces",
    Observation: "observations",
    LinesRun: "lines_run",
    Unwatched: "unwatched",
    LeftOut: "left_out",
    Reached: "reached",
    Python: "pythons",
}


@contextlib.contextmanager
def injection(folder: str, parent: str = "") -> Iterator[Path]:
    """Copies the injected code under a name that the project cannot guess, and so cannot shadow."""
    with temporary_folder() as scratch:
        copy = scratch / parent / f"_{secrets.token_hex(8)}"
        shutil.copytree(_INJECTED / folder, copy, ignore=shutil.ignore_patterns("__pycache__"))
        copy.chmod(0o700)
        yield copy


def run_injected(suite: Suite, job: Job, command: Command, additions: Mapping[str, str], injected: Path) -> Run:
    """`additions` go into the environment; the injected code takes them out before any test starts."""
    env = environment(suite)
    events = injected / "events"
    plan_file = injected / "plan"
    plan = {
        "events": str(events),
        "runner": suite.runner,
        "root": str(job.location.root),
        "top": str(job.location.top),
        "original_top": str(job.location.original_top),
        "cache": job.cache and str(job.cache),
        "child_env": job.child_env,
        "frozen": job.frozen,
        "only": job.only,
        "anywhere": job.anywhere,
        "suspects": list(job.suspects),
        "check_rigging": job.check_rigging,
        "probe": job.probe,
        "already_green": list(job.already_green),
        "has_old_failures": bool(job.already_red),
        "probe_already_green": job.probe_already_green,
        "traced": job.traced,
        "watch": msgspec.to_builtins(job.watch),
        "learns_reach": job.learns_reach,
        "unreached": list(job.unreached),
        "skips_unreached": job.skips_unreached,
        "is_brief": job.is_brief,
        "token": secrets.token_hex(8),
        "environment": {name: env.get(name) for name in (*additions, "ASSAY_PLAN")},
    }
    plan_file.write_text(json.dumps(plan), encoding="ascii")
    events.touch()
    with events.open("rb") as stream:
        listener = _Listener(job)

        def tick() -> bool:
            listener.feed(stream.read())
            job.show_progress(listener.summary())
            return bool(job.suspects) and listener.has_failed(job.suspects)

        env |= {**additions, "ASSAY_PLAN": str(plan_file)}
        try:
            finished = process.run(command, job.location.root, env, suite.timeout, tick)
        finally:
            listener.feed(stream.read())
    return listener.finish(finished, suite)


class _Listener:
    _decode = msgspec.json.Decoder(Event).decode

    def __init__(self, job: Job) -> None:
        self._job = job
        self._run = Run()
        self._partial = b""
        self._open: list[str] = []
        self._scripts: list[str] = []
        self._planned: list[Result] = []

    def feed(self, data: bytes) -> None:
        *lines, self._partial = (self._partial + data).split(b"\n")
        for line in lines:
            try:
                self._record(self._decode(line))
            except (ValueError, RecursionError) as error:
                self._run.problem = f"the runner's report is unreadable: {error}"

    def summary(self) -> str:
        total = f" of {len(self._planned)}" if self._planned else ""
        failed = self._run.count(ResultStatus.FAILED)
        return f"{len(self._run.results)}{total} tests done, {failed} failed"

    def has_failed(self, suspects: frozenset[str]) -> bool:
        return any(test.status is ResultStatus.FAILED and {test.id, test.file} & suspects for test in self._run.results)

    def finish(self, finished: process.Finished, suite: Suite) -> Run:
        run = self._run
        run.exit_code = finished.exit_code
        run.output = finished.output
        reported = {result.id for result in run.results}
        files = {result.file for result in run.results}
        unrun = [test for test in self._planned if test.id not in reported]
        run.results += unrun
        run.results += [
            Result(id=file, file=file, status=ResultStatus.PASSED)
            for file in self._scripts
            if file not in files and file not in run.broken
        ]
        run.cut_short = [file for file in self._open if file not in run.broken]
        if finished.problem:
            run.problem = finished.problem + (f", in {unrun[0].id}" if unrun else "")
        elif not run.started:
            run.problem = f"{suite.runner} did not start: `{suite.shown}` exited with {finished.exit_code}"
        if self._planned and WHOLE_SUITE in run.cut_short and unrun:
            run.cut_short.remove(WHOLE_SUITE)  # every test is accounted for
        return run

    def _record(self, event: Event) -> None:
        run = self._run
        run.started = True
        match event:
            case Entered():
                self._open.append(event.file)
            case Left():
                self._open.remove(event.file)
                if event.is_a_test:
                    self._scripts.append(event.file)
            case Planned():
                self._planned += event.tests
            case Unreached():
                run.unreached = [*(run.unreached or ()), *event.tests]
            case Broken():
                run.broken.setdefault(event.file, event.detail)
                if event.inline:
                    run.broken_inline.add(event.file)
            case _:
                self._collect(event)

    def _collect(self, event: Measurement) -> None:
        run = self._run
        match event:
            case NotInjected():
                run.not_injected = event.why
            case Loaded():
                run.loaded += event.files
            case OpenedFile(use="written"):
                self._job.written.add(str(self._job.location.root / event.file))
            case OpenedFile(use="read_by_test"):
                run.read_by_tests.add(event.file)
            case OpenedFile():
                run.read_by_source.add(event.file)
            case _:
                getattr(run, _KEPT_IN[type(event)]).append(event)
