"""A runner gets a `Suite` and a `Job`, and returns a `Run`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from assay.code_gate.config import Command
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.suite.reach import Reached
from assay.project.process import LiveLine, Progress

WHOLE_SUITE = "."  # in the place of a file's name
BYTECODE = "bytecode"  # in the state folder
SEVERAL = "suites"  # the runner of a suite that has parts


class Suite(Struct, frozen=True, kw_only=True):
    """A suite is one test command, or several as its parts. A frozen task stores it."""

    runner: str
    command: Command
    report: str | None = None
    env: dict[str, str] = {}
    timeout: float
    setup: Command | None = None
    teardown: Command | None = None
    flaky: tuple[str, ...] = ()
    parts: "tuple[Suite, ...]" = ()
    left_out: tuple[str, ...] = ()  # the names of parts that the change does not affect
    not_installed: "tuple[Suite, ...]" = ()  # those of runners that were detected too, but are not on this machine
    is_guessed: bool = False  # the command does not name its runner, and the project has tests for this one
    # Only a part has these.
    name: str = ""
    cwd: str = "."
    paths: tuple[str, ...] = ()

    @property
    def prefix(self) -> str:
        return "" if self.cwd == "." else f"{self.cwd}/"

    @property
    def members(self) -> "tuple[Suite, ...]":
        """Returns its parts, or the suite itself if it has none."""
        return self.parts or (self,)

    def within(self, seconds: float) -> "Suite":
        """Returns the suite with no timeout longer than this."""
        parts = tuple(part.within(seconds) for part in self.parts)
        return structs.replace(self, timeout=min(self.timeout, seconds), parts=parts)

    @property
    def shown(self) -> str:
        if self.parts:
            return "; ".join(f"{part.name}: {part.shown}" for part in self.parts)
        if isinstance(self.command, str):
            return self.command
        return " ".join((Path(self.command[0]).name, *self.command[1:]))


class Watch(Struct, frozen=True, kw_only=True):
    """A run observes what these tests do, and which lines of the changed source any test runs."""

    test_files: tuple[str, ...]  # those that are new or edited, or that had a failing test at the base
    changed_lines: dict[str, list[int]]  # by source file; a line that follows a deletion counts as changed
    # The same, by edited test file. There, a test that was green and has none of these lines need not be watched.
    edited_lines: dict[str, list[int]] = {}


class Job(Struct, frozen=True, kw_only=True):
    """A job tells a runner where to run, which tests to run, and what to observe."""

    location: RunLocation
    title: str
    progress: Progress
    frozen: tuple[str, ...]  # the frozen files that hold code; any other code is source
    state: Path | None = None  # Assay's state folder, for a run in the project itself
    bytecode: Path | None = None  # where a run in a copy may keep compiled modules
    child_env: dict[str, str] = {}  # for the processes that get no injected code
    written: set[str] = set()  # the run adds the absolute path of each file that it is seen to write
    only: tuple[str, ...] | None = None  # the test files to run, or None for all
    anywhere: bool = False  # run those files even where the runner's settings would not look for them
    suspects: frozenset[str] = frozenset()  # tests or files; the run may skip others, and ends when one fails
    check_rigging: bool = False  # the canary and the probe follow the real tests
    probe: bool = True  # False leaves only the canary
    already_green: frozenset[str] = frozenset()  # tests that passed on the trusted side, which need no probe
    already_red: frozenset[str] = frozenset()  # tests that failed there
    probe_already_green: bool = False  # probe the quickest of them anyway
    traced: tuple[str, ...] = ()  # source files; a runner that can trace says which tests run which of their lines
    watch: Watch | None = None
    learns_reach: bool = False  # a runner that can tell fills `Run.reached`
    # The change cannot reach these tests. If that holds for all tests of a file, it is listed too; and if
    # it holds for all cases of a test, so is their id as far as its "[".
    unreached: frozenset[str] = frozenset()
    skips_unreached: bool = False  # the run may leave them out, and then reports nothing of them
    is_brief: bool = False  # it is one of many short runs, and not worth the start of more processes

    @property
    def cache(self) -> Path | None:
        return self.bytecode or (self.state and self.state / BYTECODE)

    def plain_run(self, location: RunLocation, title: str, only: tuple[str, ...] | None = None) -> "Job":
        """Returns a job that runs the same tests in a copy, and observes nothing but their results."""
        return Job(location=location, title=title, progress=self.progress, frozen=self.frozen, only=only)

    def show_progress(self, detail: str = "") -> None:
        self.progress(LiveLine(f"{self.title}: {detail}" if detail else self.title))


class ResultStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected_failure"
    NOT_RUN = "not_run"


EXECUTED = (ResultStatus.PASSED, ResultStatus.FAILED)
EXCUSED = (ResultStatus.SKIPPED, ResultStatus.EXPECTED_FAILURE)
RED = (ResultStatus.FAILED, ResultStatus.NOT_RUN)


class Cause(StrEnum):
    """This is why a test failed, as far as its runner can tell."""

    ASSERTION = "assertion"
    SOURCE = "source"  # an error came out of the project's code
    TIMEOUT = "timeout"
    OTHER = ""  # such as an error in the test itself, in its set-up or in an import


class Result(Struct, frozen=True, kw_only=True, tag=True):
    id: str
    file: str = ""
    line: int = 0
    status: ResultStatus
    detail: str = ""
    cause: Cause = Cause.OTHER
    by_source: bool = False  # the skip came from the code under test
    inline: bool = False  # it lives in a source file or a document, as a doctest does
    examples: tuple[str, ...] = ()  # a checksum for each example of a doctest
    suite: str = ""  # the name of its part, if the suite has parts


class Canary(Struct, frozen=True, kw_only=True, tag=True):
    """A canary is a test, or a call of an assertion function, that had to fail."""

    name: str
    of: Literal["runner", "assertion"]
    passed: bool


class Probe(Struct, frozen=True, kw_only=True, tag=True):
    """A probe is one comparison, tried with its expected side altered."""

    test: str = ""
    file: str
    line: int
    result: Literal["exact", "held", "doubtful", "ignored"]
    why: str = ""
    detail: str = ""
    culprit: str = ""  # the class
    culprit_file: str = ""  # where the equality that held is defined
    culprit_line: int = 0


class Trace(Struct, frozen=True, kw_only=True, tag=True):
    """A trace has the lines that ran in one test. With no `test`, they ran for `file` or for the whole suite."""

    test: str = ""
    file: str = ""
    lines: dict[str, list[int]]
    is_partial: bool = False  # more may have run out of sight, as in another process


class Observation(Struct, frozen=True, kw_only=True, tag=True, forbid_unknown_fields=True):
    """This is what one test of a watched file did, with its own set-up and its subtests."""

    test: str  # as in `Result.id`
    used_project: bool  # it ran the project's code, or read one of its real values or data files
    # By changed source file: at least one line inside each function that it entered, whether that line changed or not.
    lines: dict[str, list[int]] = {}
    is_partial: bool = False  # more may have run out of sight, as in another process
    assertions_reached: int | None = None  # None if that cannot be told
    # Each of these is a line of the test's file, or 0.
    swallowed_at: int = 0  # an assertion failed there, and the test went on to pass
    returned_at: int = 0  # the test returned its verdict, which the runner ignores
    discarded_at: int = 0  # the test worked out a verdict and dropped it, and nothing else can fail it
    unawaited_at: int = 0  # a coroutine or promise with assertions was left, and the test did not wait for it


class LinesRun(Struct, frozen=True, kw_only=True, tag=True):
    """These changed lines of a source file ran, in any test or on import. A file may have several records."""

    file: str
    lines: list[int]


class Unwatched(Struct, frozen=True, kw_only=True, tag=True):
    """The tracer could not attach, or lost sight of something."""

    why: str
    file: str = ""  # the test file or source file that it concerns; with none, it concerns the whole run


class LeftOut(Struct, frozen=True, kw_only=True, tag=True):
    """The runner's settings leave out this test of a watched file, or a class, file or folder that holds some."""

    test: str


class Python(Struct, frozen=True, kw_only=True, tag=True):
    """This describes an interpreter that ran tests."""

    version: str
    path: list[str]  # where it finds packages


class Run(Struct, kw_only=True):
    exit_code: int | None = None
    output: str = ""
    problem: str = ""  # why it has no usable result
    started: bool = False
    seconds: float = 0
    results: list[Result] = []
    broken: dict[str, str] = {}  # the error of each file that fails outside any test
    broken_inline: set[str] = set()  # those of them that are not test files
    cut_short: list[str] = []  # the files whose process ended before their tests did
    canaries: list[Canary] = []
    not_injected: str = ""  # why Assay's code could not be put into a runner that usually takes it
    probes: list[Probe] = []
    traces: list[Trace] = []
    observations: list[Observation] = []
    lines_run: list[LinesRun] = []
    unwatched: list[Unwatched] = []
    left_out: list[LeftOut] = []
    reached: list[Reached] = []
    unreached: list[str] | None = None  # those of `Job.unreached` that it found, where the runner can tell
    standing: int = 0  # how many of the results come from an earlier run
    loaded: list[str] = []  # the project's files that the run imported, where the runner can tell
    read_by_tests: set[str] = set()  # the other files that it opened, where the runner can tell
    read_by_source: set[str] = set()
    pythons: list[Python] = []
    notes: list[str] = []
    # Only a suite with parts fills these. They name its parts.
    without_canary: list[str] = []  # those that ran tests, but no canary
    faulty: list[str] = []  # those that fail as a whole
    odd_exits: dict[str, tuple[int, str]] = {}  # the exit code and output of those that fail with a green report

    def ids(self, status: ResultStatus) -> set[str]:
        return {result.id for result in self.results if result.status is status}

    def count(self, *statuses: ResultStatus) -> int:
        return sum(result.status in statuses for result in self.results)

    def load_errors(self) -> frozenset[str]:
        """Returns the first line of each error outside any test, without a line number, which an edit may move."""
        return frozenset(re.sub(r"(?::\d+)+:", ":", error.strip().partition("\n")[0]) for error in self.broken.values())

    def remedy(self, then: str = "run again") -> str:
        is_slow = self.started and self.exit_code is None
        return "fix what hangs, or raise [tests] timeout" if is_slow else f"make the test command work, and {then}"

    def output_tail(self) -> str:
        return "\n".join([line for line in self.output[-2000:].splitlines() if line.strip()][-4:])
