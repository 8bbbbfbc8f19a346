"""Counts events, so that what merely happens again counts once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from statistics import median

from msgspec import Struct

from assay.tasks.stats.events import Answer, Event, Events, Question
from assay.tasks.stats.figures import Caught, Checked, Day, Durations, Interruptions, RuleFigures, Stats
from assay.tasks.stats.kinds import label_of

LEAST_APPROVALS = 3  # fewer say nothing about a rule

IsWaiting = Callable[[str, str], bool]  # given an origin and a decision's id


class _Interruption(Struct, frozen=True):
    date: datetime
    rules: frozenset[str]
    result: str  # a field of Interruptions
    answered: datetime | None = None


def tally(events: Events, is_waiting: IsWaiting) -> Stats:
    in_order = events.oldest_first()
    runs = list(_first_of_each_run(in_order))
    checks = [event for event in runs if event.check]
    catches: dict[tuple[str, str], datetime] = {}
    for event in in_order:
        for catch in event.catches:
            catches.setdefault(catch, event.date)
    interruptions = list(_interruptions(in_order, is_waiting))
    checked = Counter(event.check for event in checks)
    caught = Counter(kind for kind, _ in sorted(catches))
    series = ([event.date for event in checks], catches.values(), [asked.date for asked in interruptions])
    return Stats(
        since=events.since,
        until=events.until,
        is_shortened=events.is_shortened,
        unreadable=events.unreadable,
        checked=Checked(turns=checked["turn"], runs=checked["run"], others=checked["other"]),
        caught=tuple(Caught(kind=kind, label=label_of(kind), count=count) for kind, count in caught.most_common()),
        interruptions=_results(interruptions),
        rules=_by_rule(interruptions),
        time_checking=_durations([event.seconds for event in runs if event.run]),
        time_to_answer=_durations([_wait(asked, events.until) for asked in interruptions if asked.answered]),
        days=_days(series, events.until),
    )


def _first_of_each_run(events: Iterable[Event]) -> Iterator[Event]:
    seen = set()
    for event in events:
        if not event.run or event.run not in seen:
            seen.add(event.run)
            yield event


def _interruptions(events: Iterable[Event], is_waiting: IsWaiting) -> Iterator[_Interruption]:
    """Each answer is one interruption. So is each question that still waits, or that never had an answer."""
    askings: dict[str, list[tuple[datetime, Question]]] = defaultdict(list)
    answers: set[Answer] = set()
    for event in events:
        if not (question := event.question):
            continue
        askings[question.about].append((event.date, question))
        if (answer := question.answer) and answer not in answers:
            answers.add(answer)
            yield _Interruption(
                event.date, question.rules, "approved" if answer.is_approval else "rejected", answer.date
            )
    for times in askings.values():
        open_times = [(date, question) for date, question in times if not question.answer]
        still_waits = any(is_waiting(question.origin, question.decision) for _, question in open_times)
        if still_waits or len(open_times) == len(times):
            date, question = open_times[0]
            yield _Interruption(date, question.rules, "unanswered" if still_waits else "withdrawn")


def _results(interruptions: Sequence[_Interruption]) -> Interruptions:
    return Interruptions(total=len(interruptions), **Counter(asked.result for asked in interruptions))


def _by_rule(interruptions: Iterable[_Interruption]) -> tuple[RuleFigures, ...]:
    grouped = defaultdict(list)
    for asked in interruptions:
        for rule in asked.rules:
            grouped[rule].append(asked)
    rules = []
    for rule, its_own in grouped.items():
        results = _results(its_own)
        # A rule that mostly makes the agent take its change back is doing its work.
        is_always_approved = not results.rejected and results.approved >= max(LEAST_APPROVALS, results.withdrawn + 1)
        rules.append(
            RuleFigures(rule=rule, label=label_of(rule), interruptions=results, always_approved=is_always_approved)
        )
    return tuple(sorted(rules, key=lambda row: (not row.always_approved, -row.interruptions.total, row.rule)))


def _wait(asked: _Interruption, now: datetime) -> float | None:
    """Returns None where two machines' clocks disagree."""
    is_plausible = asked.answered and asked.date <= asked.answered <= now
    return (asked.answered - asked.date).total_seconds() if asked.answered and is_plausible else None


def _durations(seconds: Sequence[float | None]) -> Durations:
    known = [value for value in seconds if value is not None]
    if not known:
        return Durations(not_recorded=len(seconds))
    return Durations(
        count=len(known),
        total_seconds=round(sum(known), 3),
        median_seconds=round(median(known), 3),
        longest_seconds=round(max(known), 3),
        not_recorded=len(seconds) - len(known),
    )


def _days(series: Iterable[Iterable[datetime]], now: datetime) -> tuple[Day, ...]:
    checked, caught, asked = (Counter(min(moment, now).date() for moment in moments) for moments in series)
    return tuple(
        Day(date=day, checked=checked[day], caught=caught[day], interruptions=asked[day])
        for day in sorted({*checked, *caught, *asked})
    )
