"""Go's own test runner, `go test`."""

import posixpath
import re
import secrets
import shlex
from pathlib import Path

from assay.code_gate.config import Command
from assay.code_gate.runners.events import injection
from assay.code_gate.runners.go import command
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import WHOLE_SUITE, Job, Run, Suite
from assay.project import process
from assay.project.tree import Tree

_COULD_NOT_START = (126, 127)


def detect(tree: Tree, project: Path) -> Command | None:
    if not any(path.endswith("_test.go") and "testdata/" not in path for path in tree.files):
        return None
    if (tree.root / "go.work").is_file():
        uses = re.sub(r"//.*", "", (tree.root / "go.work").read_text("utf-8", "replace"))
        lists = re.findall(r"(?m)^\s*use\s*(?:\(([^)]*)\)|(.+))", uses)
        named = (row.strip().strip('"`') for pair in lists for row in "".join(pair).splitlines() if row.strip())
        folders = sorted(one for one in map(posixpath.normpath, named) if not one.startswith(("..", "/")))
        return ("go", "test", *("./..." if one == "." else f"./{one}/..." for one in folders)) if folders else None
    return ("go", "test", "./...") if (tree.root / "go.mod").is_file() else None


def recognises(command_line: str, root: Path) -> bool:
    return command.STARTS_RUNNER.search(command_line) is not None


def run(suite: Suite, job: Job) -> Run:
    # Imported only now, so that other runners never load a parser.
    from assay.code_gate.runners.go.overlay import write_overlay
    from assay.code_gate.runners.go.packages import packages_in
    from assay.code_gate.runners.go.report import GoReport

    root = job.location.root
    line = command.line_of(suite.command)
    env = command.own_environment(suite)
    packages = list(packages_in(root))
    if job.only is not None:
        wanted = [(one.folder, file) for one in packages for file in one.files if file.path in job.only]
        if not wanted:
            return Run(exit_code=0, started=True)
        line = command.narrowed(line, {one for one, _ in wanted}, {name for _, one in wanted for name in one.tests})
    canary = f"Test{secrets.token_hex(8).upper()}"
    hearing = GoReport(packages, root, canary, command.chosen_by(f"{env['GOFLAGS']} {line}"))
    with injection("go") as injected:
        _write_orders(injected, job, canary, env["GOFLAGS"], is_aloud=command.is_plain(line))
        overlay = write_overlay(packages, root, injected, shares=not re.search(r"_test\.go\b", line))
        line, env = command.with_overlay(line, env | {"ASSAY_PLAN": str(injected), "PWD": str(root)}, overlay)
        finished = _execute(line, env, suite, job, injected)
        copies = re.compile(rb"[\w./-]*%s/files/" % injected.name.encode())
        with (injected / "output").open("rb") as output, (injected / "events").open("rb") as events:
            hearing.read_output(copies.sub(b"", row) if b"/files/" in row else row for row in output)
            hearing.read_events(events)
    return _concluded(hearing.run(), finished, suite, job)


def _write_orders(injected: Path, job: Job, canary: str, flags: str, *, is_aloud: bool) -> None:
    already_green = (test.partition("::") for test in job.already_green)
    orders = {
        "events": "",
        "output": "",
        "goflags": flags,
        "canary": canary * job.check_rigging,
        "aloud": "yes" * is_aloud,
        "probe": "yes" * (job.check_rigging and job.probe),
        "already_green": "".join(f"\n{posixpath.dirname(file) or '.'}\t{name}" for file, _, name in already_green)
        + "\n",
    }
    for name, order in orders.items():
        (injected / name).write_bytes(order.encode(errors="replace"))


def _execute(line: str, env: dict[str, str], suite: Suite, job: Job, injected: Path) -> process.Finished:
    """Into a file of its own, since all of the output counts, and not only its end."""
    output = injected / "output"
    done = 0
    with (injected / "events").open("rb") as events:

        def tick() -> bool:
            nonlocal done
            done += events.read().count(b"\tended\t")
            job.show_progress(f"{done} tests done")
            return output.stat().st_size > process.MAX_OUTPUT

        return process.run(f"({line}\n) >>{shlex.quote(str(output))} 2>&1", job.location.root, env, suite.timeout, tick)


def _concluded(run: Run, finished: process.Finished, suite: Suite, job: Job) -> Run:
    run.exit_code = finished.exit_code
    run.problem = finished.problem
    run.output += finished.output
    if not run.started and not run.problem and finished.exit_code and re.search(r"\.go:\d+", run.output):
        run.started, run.broken[WHOLE_SUITE] = True, run.output_tail()  # older Go gives up at a missing import
    elif not run.started and not run.problem and finished.exit_code != 0:
        is_absent = finished.exit_code in _COULD_NOT_START
        what = "go is not installed, or not on the PATH" if is_absent else "go did not start"
        run.problem = f"{what}: `{suite.shown}` exited with {finished.exit_code}"
    if job.only is not None:
        run.results = [one for one in run.results if one.file in job.only]
        run.probes = [one for one in run.probes if one.test.partition("::")[0] in job.only]
    return run


RUNNER = Runner(
    title="go test",
    run=run,
    detect=detect,
    recognises=recognises,
    injects=True,
    selects_tests=True,
    names_files=True,
    suffixes=(".go",),
    process_of=lambda result: posixpath.dirname(result.file) or ".",  # each package has its own
)
