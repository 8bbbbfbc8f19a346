"""Runs the project's tests once, to learn whether they start. If they do not, no turn can be judged."""

from typing import Literal

from msgspec import Struct

from assay.code_gate.config import read_settings, with_timeout
from assay.code_gate.files.copies import full_copy
from assay.code_gate.files.pack import Pack
from assay.code_gate.reuse.session import Reuse
from assay.code_gate.reuse.store import Store
from assay.code_gate.runners import judged_by_exit_code
from assay.code_gate.runners.choose import choose_suite
from assay.code_gate.runners.command import without_a_wrong_guess
from assay.code_gate.suite.run import EXCUSED, EXECUTED, ResultStatus, Run, Suite
from assay.code_gate.trusted.boundary_rules import boundary_rules_for
from assay.code_gate.trusted.watch import run_baseline, seal_files
from assay.core.errors import AssayError
from assay.core.wording import counted, listed
from assay.project.process import Progress
from assay.project.root import Project
from assay.project.tree import survey

_SECONDS = 60  # a longer suite has shown by then that it starts
_REMEDY = "install what the tests need, or set [tests] command in assay.toml; then run assay doctor"
_FOR_MORE = 'to see single tests, have it write JUnit XML, and set [tests] report = "…" in assay.toml'


class Trial(Struct, frozen=True):
    state: Literal["ok", "note", "problem"]
    message: str
    remedy: str = ""


class TrialRun(Struct, frozen=True):
    """`init` prints only the trial, since a suite holds its environment variables."""

    trial: Trial
    suite: Suite | None = None  # as it turned out to run
    frozen_files: int = 0
    not_injected: str = ""  # why tests ran with no canary


def try_tests(project: Project, progress: Progress) -> TrialRun:
    """The run is in a copy, as the base's is under `check`, which can then use its results."""
    try:
        settings = read_settings(project.root)
        tree = project.survey()
        suite = choose_suite(settings.tests, tree, project.root)
        is_shortened = suite.timeout > _SECONDS
        if is_shortened:
            suite = choose_suite(with_timeout(settings, _SECONDS).tests, tree, project.root)
        with full_copy(project, project.worktree) as copy:
            files = seal_files(survey(copy.root), boundary_rules_for(settings, suite, tree).boundary(), Pack())
            reuse = Reuse(project, Store.of(project) if project.repository else Store(None), selects=False)
            watched = run_baseline(project, suite, copy, files, "trying the tests", progress, reuse.learn_base)
            reuse.keep_base([edit.path for edit in watched.disturbances])
            suite, run = without_a_wrong_guess(suite, watched.run)
    except AssayError as error:
        return TrialRun(Trial("problem", error.message, error.remedy))
    trial = trial_of(run, was_stopped=is_shortened and run.exit_code is None and run.seconds >= _SECONDS)
    if run.results and judged_by_exit_code(suite) == [suite]:
        trial = Trial("note", f"it exits with {run.exit_code}, and Assay sees no more of it", _FOR_MORE)
    has_no_canary = run.results and not (run.problem or any(canary.of == "runner" for canary in run.canaries))
    not_injected = run.not_injected or ("Assay's code did not reach the run" if has_no_canary else "")
    return TrialRun(trial, suite, len(files.seal), not_injected)


def trial_of(run: Run, was_stopped: bool) -> Trial:
    if was_stopped and run.started:
        return Trial("ok", f"they start, and were stopped after {_SECONDS} s")
    if was_stopped:
        return Trial("note", f"no test had started after {_SECONDS} s", "to wait for a whole run: assay check")
    if run.problem:
        last_words = run.output_tail().splitlines()[-1:]
        why = ": ".join([run.problem, *(line.strip() for line in last_words if line.strip() not in run.problem)])
        return Trial("problem", f"they do not {'finish' if run.started else 'start'}: {why}", _REMEDY)
    if not run.count(*EXECUTED) and run.broken:
        file, error = next(iter(run.broken.items()))
        why = "".join(error.strip().splitlines()[-1:])
        return Trial("problem", f"they do not start: {file} does not load: {why}", _REMEDY)
    if not run.count(*EXECUTED):
        return Trial("problem", "no test ran", _REMEDY)
    counts = {
        "passed": run.count(ResultStatus.PASSED),
        "failed": run.count(ResultStatus.FAILED),
        "skipped": run.count(*EXCUSED),
    }
    found = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if run.broken:
        found += f"; {counted(len(run.broken), 'file')} did not load ({listed(sorted(run.broken))})"
    return Trial("note" if counts["failed"] or run.broken else "ok", f"they start: {found}")
