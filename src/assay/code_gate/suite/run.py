"""One run of a test suite: what a runner is asked for, and what it tells."""

from enum import StrEnum
from pathlib import Path
from typing import Literal

from msgspec import Struct

from assay.code_gate.config import Command
from assay.code_gate.files.copies import RunLocation
from assay.project.process import LiveLine, Progress

WHOLE_SUITE = "."
BYTECODE = "bytecode"  # in the state folder
SEVERAL = "suites"  # the runner of a suite that has parts


class Suite(Struct, frozen=True, kw_only=True):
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
    # Of a part
    name: str = ""
    cwd: str = "."
    paths: tuple[str, ...] = ()

    @property
    def prefix(self) -> str:
        return "" if self.cwd == "." else f"{self.cwd}/"

    @property
    def members(self) -> "tuple[Suite, ...]":
        """Its parts, or the suite itself if it has none."""
        return self.parts or (self,)

    @property
    def shown(self) -> str:
        if self.parts:
            return "; ".join(f"{part.name}: {part.shown}" for part in self.parts)
        if isinstance(self.command, str):
            return self.command
        return " ".join((Path(self.command[0]).name, *self.command[1:]))


class Job(Struct, frozen=True, kw_only=True):
    location: RunLocation
    title: str
    progress: Progress
    frozen: tuple[str, ...]  # the frozen files that hold code; any other code is source
    state: Path | None = None  # Assay's state folder, for a run in the project itself
    child_env: dict[str, str] = {}  # for the processes that get no injected code
    written: set[str] = set()  # the run adds the absolute path of each file that it is seen to write
    only: tuple[str, ...] | None = None  # test files
    suspects: frozenset[str] = frozenset()  # tests or files; the run may skip others, and ends when one fails
    check_rigging: bool = False  # whether canary and probe follow the real tests
    probe: bool = True
    already_green: frozenset[str] = frozenset()  # tests that are not newly green
    probe_already_green: bool = False
    traced: tuple[str, ...] = ()  # source files; a runner that can tell says which tests run which of their lines
    lifetime: float | None = None  # seconds after which it should end itself, in case Assay was killed

    @property
    def cache(self) -> Path | None:
        return self.state and self.state / BYTECODE

    def show_progress(self, detail: str = "") -> None:
        self.progress(LiveLine(f"{self.title}: {detail}" if detail else self.title))


class ResultStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected_failure"
    NOT_RUN = "not_run"


class Result(Struct, frozen=True, kw_only=True, tag=True):
    id: str
    file: str = ""
    line: int = 0
    status: ResultStatus
    detail: str = ""
    by_source: bool = False  # the skip came from the code under test
    inline: bool = False  # it lives in a source file or a document, as a doctest does
    examples: tuple[str, ...] = ()  # a checksum for each example of a doctest
    suite: str = ""  # of several


class Canary(Struct, frozen=True, kw_only=True, tag=True):
    """A test, or a call of an assertion function, that had to fail."""

    name: str
    of: Literal["runner", "assertion"]
    passed: bool


class Probe(Struct, frozen=True, kw_only=True, tag=True):
    """One comparison, tried with its expected side altered."""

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
    """The lines that ran in one test; or, where `test` names none, on behalf of `file` or of the whole suite."""

    test: str = ""
    file: str = ""
    lines: dict[str, list[int]]
    is_partial: bool = False  # more may have run out of sight, as in another process


class Python(Struct, frozen=True, kw_only=True, tag=True):
    """An interpreter that ran tests."""

    version: str
    path: list[str]  # where it finds packages


class Run(Struct, kw_only=True):
    exit_code: int | None = None
    output: str = ""
    problem: str = ""  # why it has no usable result
    started: bool = False
    seconds: float = 0
    results: list[Result] = []
    broken: dict[str, str] = {}  # file: the error
    broken_inline: set[str] = set()  # those of them that are not test files
    cut_short: list[str] = []
    canaries: list[Canary] = []
    probes: list[Probe] = []
    traces: list[Trace] = []
    loaded: list[str] = []  # the project's files that the run imported, where the runner can tell
    read_by_tests: set[str] = set()  # and the other files that it opened, likewise
    read_by_source: set[str] = set()
    pythons: list[Python] = []
    notes: list[str] = []
    # Of several suites
    without_canary: list[str] = []  # those that ran tests, but no canary
    faulty: list[str] = []  # those that fail as a whole
    odd_exits: dict[str, tuple[int, str]] = {}  # a code beside a green report, and the last words

    def count(self, *verdicts: ResultStatus) -> int:
        return sum(result.status in verdicts for result in self.results)

    def remedy(self) -> str:
        is_slow = self.started and self.exit_code is None
        return "fix what hangs, or raise [tests] timeout" if is_slow else "make the test command work, and run again"

    def output_tail(self) -> str:
        return "\n".join([line for line in self.output[-2000:].splitlines() if line.strip()][-4:])
