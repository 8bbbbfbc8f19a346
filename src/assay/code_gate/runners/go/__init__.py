"""Runs `go test`."""

import posixpath
import re
import secrets
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from assay.code_gate.config import Command, shell_line
from assay.code_gate.runners.events import injection
from assay.code_gate.runners.go import command
from assay.code_gate.runners.runner import COULD_NOT_START, Runner
from assay.code_gate.suite.reach import Effect, FileChanges, Reached
from assay.code_gate.suite.run import WHOLE_SUITE, Job, ResultStatus, Run, Suite, Unwatched
from assay.project import platforms, process
from assay.project.tree import Tree

if TYPE_CHECKING:
    from assay.code_gate.runners.go.watching import Watcher


def detect(tree: Tree, project: Path) -> Command | None:
    if not any(path.endswith("_test.go") and "testdata/" not in path for path in tree.files):
        return None
    if (tree.root / "go.work").is_file():
        uses = re.sub(r"//.*", "", (tree.root / "go.work").read_text("utf-8", "replace"))
        lists = re.findall(r"(?m)^\s*use\s*(?:\(([^)]*)\)|(.+))", uses)
        named = (row.strip().strip('"`') for pair in lists for row in "".join(pair).splitlines() if row.strip())
        folders = sorted(folder for folder in map(posixpath.normpath, named) if not folder.startswith(("..", "/")))
        return (
            ("go", "test", *("./..." if folder == "." else f"./{folder}/..." for folder in folders))
            if folders
            else None
        )
    return ("go", "test", "./...") if (tree.root / "go.mod").is_file() else None


def recognises(command_line: str, root: Path) -> bool:
    return command.STARTS_RUNNER.search(command_line) is not None


def run(suite: Suite, job: Job) -> Run:
    """A failure stands, unless the counters surely caused it: they can break a build, or change what is allocated."""
    unwatched = structs.replace(job, watch=None, title="running the tests unwatched")
    if job.watch and platforms.IS_WINDOWS:
        return _with_gap(_run_once(suite, unwatched)[0], "Go tests cannot be watched on Windows")
    watched, watcher = _run_once(suite, job)
    if watcher is None or not watched.exit_code:
        return watched
    failed = watched.ids(ResultStatus.FAILED)
    measuring = set(filter(watcher.measures_allocations, failed - job.already_red))
    unbuilt = {file for file, errors in watched.broken.items() if watcher.may_have_caused(errors)}
    if not (measuring or unbuilt):
        return watched
    plain, _ = _run_once(suite, unwatched)
    gone = failed - plain.ids(ResultStatus.FAILED)
    mended = watched.broken.keys() - plain.broken.keys()
    if not (gone or mended):
        watched.broken = {file: plain.broken[file] for file in watched.broken}  # these messages have the true columns
    elif gone <= measuring and mended <= unbuilt and (not gone or gone <= _failures(suite, job)):
        return _with_gap(plain, "the tests fail only with Assay's counters in them")
    return watched


def _failures(suite: Suite, job: Job) -> set[str]:
    return _run_once(suite, job)[0].ids(ResultStatus.FAILED)


def _with_gap(run: Run, why: str) -> Run:
    run.unwatched.append(Unwatched(why=why))
    return run


def _run_once(suite: Suite, job: Job) -> tuple[Run, "Watcher | None"]:
    from assay.code_gate.runners.go.reads import UnknownReachError

    try:
        return _run_injected(suite, job, selects=job.only is None and (job.learns_reach or job.skips_unreached))
    except UnknownReachError as why:
        result, watcher = _run_injected(suite, job, selects=False)
        result.unreached = []
        # To a run that was to leave tests out, an unknown reach would be the news that all must run. They just have.
        result.reached = [] if job.skips_unreached else [Reached(unknown=str(why))]
        return result, watcher


def _run_injected(suite: Suite, job: Job, *, selects: bool) -> tuple[Run, "Watcher | None"]:
    # These are imported only now, so that other runners never load a parser.
    from assay.code_gate.runners.go.overlay import write_overlay
    from assay.code_gate.runners.go.packages import packages_in
    from assay.code_gate.runners.go.report import GoReport
    from assay.code_gate.runners.go.selection import Selection
    from assay.code_gate.runners.go.watching import Watcher

    root = job.location.root
    line = shell_line(suite.command)
    env = command.go_environment(suite) | {"PWD": str(root)}
    packages = list(packages_in(root))
    if job.only is not None:
        files = [file for package in packages for file in package.files if file.path in job.only]
        if not files:
            return Run(exit_code=0, started=True), None
        folders = {posixpath.dirname(file.path) or "." for file in files}
        line = command.select_tests(line, folders, {name for file in files for name in file.tests})
    canary = f"Test{secrets.token_hex(8).upper()}"
    chosen = command.selection_pattern(f"{env['GOFLAGS']} {line}")
    report = GoReport(packages, root, canary, chosen)
    watcher = Watcher(job.watch, packages, root, counts_source=recognises(line, root)) if job.watch else None
    with injection("go") as injected:
        _write_plan(injected, job, canary, env["GOFLAGS"], print_canary=command.is_plain(line))
        selection = Selection(line, env, job, suite.timeout, injected) if selects else None
        needed, packages = selection.narrowed(packages, chosen) if selection else (line, packages)
        finished = process.Finished(0, "")
        if needed:
            library = selection.overlay if selection else {}
            shares = not re.search(r"_test\.go\b", line)
            overlay = write_overlay(packages, root, injected, watcher, library, shares=shares)
            line, env = command.with_overlay(needed, env | {"ASSAY_PLAN": str(injected)}, overlay)
            finished = _execute(line, env, suite, job, injected)
        copies = re.compile(rb"[\w./-]*%s/files/" % injected.name.encode())
        with (injected / "output").open("rb") as output, (injected / "events").open("rb") as events:
            report.read_output(copies.sub(b"", row) if b"/files/" in row else row for row in output)
            report.read_events(events)
        result = _finish(report.run(), finished, suite, job)
        result.started |= needed is None
        if selection:
            result.unreached = selection.left_out()
            result.reached = list(selection.reached(result, report))
        if watcher:
            watcher.add_findings(result, injected)
    return result, watcher


def _write_plan(injected: Path, job: Job, canary: str, flags: str, *, print_canary: bool) -> None:
    already_green = (test.partition("::") for test in job.already_green)
    plan = {
        "events": "",
        "output": "",
        "watch": "yes" if job.watch else "",
        "goflags": flags,
        "canary": canary if job.check_rigging else "",
        "print_canary": "yes" if print_canary else "",
        "probe": "yes" if job.check_rigging and job.probe else "",
        "already_green": "".join(f"\n{posixpath.dirname(file) or '.'}\t{name}" for file, _, name in already_green)
        + "\n",
    }
    for name, value in plan.items():
        (injected / name).write_bytes(value.encode(errors="replace"))
    for name in ("counts", "profiles"):
        (injected / name).mkdir()


def _execute(line: str, env: dict[str, str], suite: Suite, job: Job, injected: Path) -> process.Finished:
    """Sends the output to a file, since all of it counts and not only its end."""
    output = injected / "output"
    ended = 0
    with (injected / "events").open("rb") as events:

        def tick() -> bool:
            nonlocal ended
            ended += events.read().count(b"\tended\t")
            job.show_progress(f"{ended} tests done")
            return output.stat().st_size > process.MAX_OUTPUT

        return process.run(f"({line}\n) >>{shlex.quote(str(output))} 2>&1", job.location.root, env, suite.timeout, tick)


def _finish(run: Run, finished: process.Finished, suite: Suite, job: Job) -> Run:
    run.exit_code = finished.exit_code
    run.problem = finished.problem
    run.output += finished.output
    if not run.started and not run.problem and finished.exit_code and re.search(r"\.go:\d+", run.output):
        run.started = True
        run.broken[WHOLE_SUITE] = run.output_tail()  # older Go gives up at a missing import
    elif not run.started and not run.problem and finished.exit_code != 0:
        is_absent = finished.exit_code in COULD_NOT_START
        what = "go is not installed, or not on the PATH" if is_absent else "go did not start"
        run.problem = f"{what}: `{suite.shown}` exited with {finished.exit_code}"
    if job.only is not None:
        run.results = [result for result in run.results if result.file in job.only]
        run.probes = [probe for probe in run.probes if probe.test.partition("::")[0] in job.only]
    return run


def effect_of(changes: FileChanges) -> Effect:
    from assay.code_gate.runners.go import effect

    return effect.effect_of(changes)


RUNNER = Runner(
    title="go test",
    run=run,
    detect=detect,
    recognises=recognises,
    injects=True,
    probes=True,
    watches=True,
    selects_tests=True,
    effect_of=effect_of,
    names_files=True,
    suffixes=(".go",),
    build_files=("go.mod", "go.sum", "go.work"),
    process_of=lambda result: posixpath.dirname(result.file) or ".",  # each package has its own
)
