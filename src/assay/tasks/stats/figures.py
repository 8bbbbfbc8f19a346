"""The figures, as `assay stats --json` prints them."""

from datetime import date, datetime

from msgspec import Struct


class Checked(Struct, frozen=True, kw_only=True):
    turns: int = 0
    runs: int = 0  # of `check` and `verify`
    others: int = 0  # cases of claims, sheets and alignments


class Caught(Struct, frozen=True, kw_only=True):
    kind: str
    label: str
    count: int


class Interruptions(Struct, frozen=True, kw_only=True):
    total: int = 0
    approved: int = 0
    rejected: int = 0
    unanswered: int = 0
    withdrawn: int = 0  # it stopped waiting with no answer that counts


class RuleFigures(Struct, frozen=True, kw_only=True):
    rule: str
    label: str
    interruptions: Interruptions
    always_approved: bool


class Durations(Struct, frozen=True, kw_only=True):
    count: int = 0
    total_seconds: float | None = None
    median_seconds: float | None = None
    longest_seconds: float | None = None
    not_recorded: int = 0


class Day(Struct, frozen=True, kw_only=True):
    date: date  # in UTC
    checked: int
    caught: int
    interruptions: int


class Stats(Struct, frozen=True, kw_only=True):
    since: datetime
    until: datetime
    is_shortened: bool  # the period that was asked for has too many entries, so `since` is later
    unreadable: int  # entries that are damaged, or dated in the future
    checked: Checked
    caught: tuple[Caught, ...]
    interruptions: Interruptions
    rules: tuple[RuleFigures, ...]
    time_checking: Durations
    time_to_answer: Durations
    days: tuple[Day, ...]  # only those on which something happened
