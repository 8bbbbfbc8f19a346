"""Runs `cargo test` and `cargo nextest run`. Rust's harness takes no added test, so there is no canary."""

import contextlib
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from assay.code_gate.config import Command
from assay.code_gate.runners.cargo import harness, nextest
from assay.code_gate.runners.cargo.build import Build, read_build
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.plain_command import not_plain, plain_command, starts, without_leaving
from assay.code_gate.runners.runner import COULD_NOT_START, Runner
from assay.code_gate.suite.run import WHOLE_SUITE, Job, Run, Suite
from assay.guard.boundary import Role
from assay.ledger.lock import locked
from assay.project import process
from assay.project.cleanup import temporary_folder
from assay.project.tree import Tree

_STARTS = re.compile(r"(?:\S*/)?cargo(?:\.exe)? (?:\+\S+ )?(?:test|nextest run)(?: |$)")
_CARGO_TEST = ("cargo", "test", "--workspace")
_NEXTEST = ("cargo", "nextest", "run", "--workspace")
_HAS_TESTS = re.compile(rb"#\[(?:\w+::)*(?:rs)?test\b|^\s*//[/!] *```", re.MULTILINE)
_NEEDS_A_HOST = re.compile(rb"extension-module|^napi\b", re.MULTILINE)  # it links only inside Python or Node
# Whoever starts Assay could steer the run with these. `[tests] env` sets them from the trusted side.
_STEERING = re.compile(r"NEXTEST_\w+|CARGO_TARGET_\w+_RUNNER|RUST_TEST_NOCAPTURE")
_HIDES_RESULTS = re.compile(r"-q|--quiet|--no-fail-fast|--fail-fast|--no-?capture|--show-output")
_PLAIN_OUTPUT = {"CARGO_TERM_COLOR": "never", "CARGO_TERM_QUIET": "false", "CARGO_TERM_PROGRESS_WHEN": "never"}


def detect(tree: Tree, project: Path) -> Command | None:
    if "Cargo.toml" not in tree.files or _NEEDS_A_HOST.search(_contents(tree.root / "Cargo.toml")):
        return None
    if not any(_HAS_TESTS.search(_contents(tree.root / path)) for path in tree.files if path.endswith(".rs")):
        return None
    return _NEXTEST if nextest.CONFIG in tree.files and nextest.is_usable(tree.root) else _CARGO_TEST


def _contents(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def settings_files(tree: Tree) -> dict[str, Role]:
    manifests = (path for path in tree.files if path.rpartition("/")[2] == "Cargo.toml")
    return dict.fromkeys((*manifests, ".cargo/config.toml", ".cargo/config"), Role.SHARED)


def run(suite: Suite, job: Job) -> Run:
    command = plain_command(suite.command)
    if command is None or not _STARTS.match(" ".join(command.words)):
        return not_plain(suite, "cargo test --workspace")
    env = {name: value for name, value in environment(suite).items() if not _STEERING.fullmatch(name)}
    env |= suite.env | command.variables | _PLAIN_OUTPUT
    words = [word for word in command.words if not _HIDES_RESULTS.fullmatch(word)]
    with _target_folder(job) as target, without_leaving(job.location.root / "Cargo.lock"):
        cargo = _Cargo(suite, job, words, env | {"CARGO_TARGET_DIR": str(target), "CARGO_BUILD_BUILD_DIR": str(target)})
        if target.exists():
            cargo.forget_own_packages()
        result, build = cargo.test()
        if build.has_old_output:
            shutil.rmtree(target)
            result, build = cargo.test()
        if tuple(words) == _NEXTEST and build.has_doctests and not (result.problem or result.broken):
            cargo.add_doctests(result)
    return result


@contextlib.contextmanager
def _target_folder(job: Job) -> Iterator[Path]:
    """The project and its copies share a folder of Assay's own, so that dependencies are built once."""
    if job.cache is None:
        with temporary_folder() as folder:
            yield folder / "target"
        return
    job.cache.mkdir(parents=True, exist_ok=True)
    with locked(job.cache / "cargo.lock"):
        yield job.cache / "target"


class _Cargo:
    def __init__(self, suite: Suite, job: Job, words: list[str], env: dict[str, str]) -> None:
        self._suite = suite
        self._job = job
        self._root = job.location.root
        self._env = env
        self._program = words[: 2 if words[1].startswith("+") else 1]
        rest = words[len(self._program) :]
        split = rest.index("--") if "--" in rest else len(rest)
        self._arguments = rest[:split]
        self._for_the_harness = rest[split + 1 :]

    def forget_own_packages(self) -> None:
        """Cargo trusts files' times, which say nothing across copies. `Build.has_old_output` shows what this missed."""
        _, tree = self._execute(("tree", "--workspace", "--prefix=none"))
        if names := sorted(set(re.findall(r"(?m)^(\S+) v\S+(?: \(proc-macro\))? \((?:/|\w:\\)", tree))):
            profile = re.search(r"--(?:release|profile[= ]\S+)", " ".join(self._arguments))
            chosen = profile[0].split() if profile and (self._arguments[0] == "test" or "=" not in profile[0]) else []
            self._execute(("clean", *chosen, *(f"--package={name}" for name in names)))

    def test(self) -> tuple[Run, Build]:
        if self._arguments[0] == "test":
            return self._cargo_test(self._arguments)
        with temporary_folder() as scratch:
            arguments = nextest.with_report(self._arguments, scratch)
            result, build, _ = self._build((*arguments, "--no-fail-fast", "--", *self._for_the_harness))
            nextest.read_report(scratch, build, result)
        return self._finish(result, build), build

    def add_doctests(self, result: Run) -> None:
        """nextest cannot run them."""
        doctests, _ = self._cargo_test(("test", "--workspace", "--doc"))
        result.results += doctests.results
        result.broken |= doctests.broken
        result.cut_short += doctests.cut_short
        result.output += doctests.output
        result.problem = doctests.problem
        result.exit_code = result.exit_code or doctests.exit_code

    def _cargo_test(self, arguments: Sequence[str]) -> tuple[Run, Build]:
        lists_passes = not harness.has_custom_harness(self._root)  # which might not know the flag
        flags = ("--no-fail-fast", "--message-format=json", "--", *self._for_the_harness)
        result, build, output = self._build((*arguments, *flags, *(("--show-output",) if lists_passes else ())))
        harness.read_output(output, build, result, lists_passes=lists_passes)
        return self._finish(result, build), build

    def _build(self, arguments: Sequence[str]) -> tuple[Run, Build, str]:
        finished, printed = self._execute(arguments)
        build, output = read_build(printed, self._root)
        shown = (output + "\n".join(build.errors))[-100_000:]
        return Run(exit_code=finished.exit_code, output=shown, problem=finished.problem), build, output

    def _finish(self, result: Run, build: Build) -> Run:
        result.started = build.has_ended
        if build.errors and not result.results:
            result.broken[WHOLE_SUITE] = "\n".join(build.errors)[:4000]
        elif not result.problem and result.exit_code != 0 and not (result.results or result.cut_short):
            is_absent = result.exit_code in COULD_NOT_START
            what = "cargo is not installed, or not on the PATH" if is_absent else "no test ran"
            result.problem = f"{what}: `{self._suite.shown}` exited with {result.exit_code}"
        return result

    def _execute(self, arguments: Sequence[str]) -> tuple[process.Finished, str]:
        """Cargo names each test program on stderr and the program reports on stdout, so their order is needed."""
        line = (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)((*self._program, *arguments))
        show = self._job.show_progress
        finished = process.run(f"{line} 2>&1", self._root, self._env, self._suite.timeout, show, stdin=b"")
        return finished, finished.stdout.decode(errors="replace").replace("\r\n", "\n")


RUNNER = Runner(
    title="cargo test",
    run=run,
    detect=detect,
    recognises=lambda line, folder: starts(line, _STARTS),
    yields_to_report=True,
    needs_plain_command=True,
    names_files=True,
    suffixes=(".rs",),
    build_files=("Cargo.toml", "Cargo.lock"),
    settings_files=settings_files,
)
