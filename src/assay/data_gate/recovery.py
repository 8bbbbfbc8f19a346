"""What `recover` returns."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

from msgspec import Struct, structs

from assay.core.decision import Decision
from assay.data_gate.answers.protocol import RecoveryRequest
from assay.data_gate.answers.stored import ReviewFlag
from assay.data_gate.answers.validator import RejectedPatch
from assay.data_gate.results.exports import arrow_table
from assay.data_gate.results.result import ResultRow, SheetResult
from assay.data_gate.vocabulary import SheetStatus
from assay.project.gc_pause import gc_paused


class SheetSummary(Struct, frozen=True, kw_only=True):
    sheet: str
    tab: str | None
    profile: str
    observation_hash: str
    attempt: int
    status: SheetStatus
    rows: int
    recovered: int
    to_review: int
    totals: tuple[int, ...]  # the rows that were left out, as totals that agree


class Recovery(Struct, frozen=True, kw_only=True, dict=True):
    """The decision on a sheet or a folder, with its rows and what is left."""

    decision: Decision
    status: SheetStatus
    sheets: tuple[SheetSummary, ...]
    review_flags: tuple[ReviewFlag, ...]
    rejected_patches: tuple[RejectedPatch, ...]
    requests: tuple[RecoveryRequest, ...]  # if they were asked for: one for each sheet that has tasks
    replayed: bool
    model_calls: int
    problems: tuple[str, ...]  # why a model left tasks unanswered
    skipped: tuple[str, ...] = ()  # says why a file of a folder, or a summary tab, was not read
    _results: tuple[SheetResult, ...]
    _names_sheets: bool

    @cached_property
    def rows(self) -> list[ResultRow]:
        with gc_paused():
            return [row for result in self._results for row in result.rows(result.sheet if self._names_sheets else "")]

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """Gives pandas, polars and DuckDB the table that `-o out.parquet` writes."""
        return arrow_table(self._results, self._names_sheets).__arrow_c_stream__(requested_schema)

    def __bool__(self) -> NoReturn:
        raise TypeError("a Recovery is neither true nor false: compare its `decision.decision` with Outcome.PROCEED")


def recovery_json(recovery: Recovery) -> dict[str, Any]:
    """Returns the Decision's keys and the recovery's own, without its rows and requests."""
    extra = {key: value for key, value in structs.asdict(recovery).items() if not key.startswith("_")}
    del extra["decision"], extra["requests"]
    attempt = max((sheet.attempt for sheet in recovery.sheets), default=0)
    return structs.asdict(recovery.decision) | extra | {"attempt": attempt}


def results_of(recovery: Recovery) -> Sequence[SheetResult]:
    return recovery._results
