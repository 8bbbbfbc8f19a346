"""Applies everything that was said about a sheet to its observations: people first, then rules, then agents."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence

from msgspec import Struct

from assay.core.digest import short_id
from assay.data_gate.answers.grounding import Grounding
from assay.data_gate.answers.habits import AMBIGUOUS, Conventions, SettledColumn
from assay.data_gate.answers.questions import Question, Questions
from assay.data_gate.answers.scope import BETWEEN_CELLS
from assay.data_gate.answers.stored import DROP, MERGE, Alias, Round, StoredAnswer
from assay.data_gate.answers.validator import RejectedPatch, rejected
from assay.data_gate.answers.view import Changes, View
from assay.data_gate.column_types.base import Reading
from assay.data_gate.parsing.columns import evaluate
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.spelling import plain
from assay.data_gate.values.remarks import Remark
from assay.data_gate.values.similarity import MAX_TOKEN
from assay.data_gate.vocabulary import MARKS, CellState, Origin, PatchFault, Permission, Reason, Value, as_text

AFTER_MERGE = "+merged"  # ends the id of a field that a merge has given a new question
DROPPED = "+dropped"  # ends the id of a field whose row a person dropped

Place = tuple[str, int]  # a field and a unit


class Resolution(Struct, frozen=True):
    view: View
    open: dict[str, Question]  # what an agent could still be asked
    suggestions: dict[tuple[str, int], Value]  # by field and unit
    rejected: list[RejectedPatch]  # of the last round: those that fail a check
    typed: dict[Place, StoredAnswer]  # a person's new values. If a check fails, they are asked about first
    affirmed: set[Place]  # a person gave the value that the cell already had
    known_footnotes: dict[int, str | None]  # by row number: what a person once said of the same sentence


def alias_key(profile: str, name: str | None, reason: Reason, token: str, context: Mapping[str, str]) -> str:
    return short_id((profile, name, reason, plain(token), context))[:10]


def doubt_id(line: int) -> str:
    return f"row:{line}"


def merge_id(lines: list[int]) -> str:
    return f"merge:{short_id(lines)}"


class Resolver:
    def __init__(self, observations: Observations, *, rules: bool) -> None:
        self.observations = observations
        self.questions = Questions(observations)
        self._rules = rules
        self._types = observations.column_types
        self._groundings = {name: Grounding(column_type) for name, column_type in self._types.items()}
        self._conventions = Conventions(observations)
        self._alias_keys: dict[tuple[Place, Reading], str] = {}
        self._trusts_valid = observations.plan.written.trust == "valid"

    def resolve(
        self, answers: Mapping[str, StoredAnswer], rounds: Sequence[Round], aliases: Mapping[str, Alias]
    ) -> Resolution:
        footnotes = dict(self._known_footnotes(aliases))
        view = self._as_people_said(answers, aliases, footnotes)
        typed, affirmed = self._typed(answers)
        asked = {question.role for question in self.questions.recoverable.values()}
        settled = self._conventions.settled(asked, aliases.values())
        confirmed = self._confirmed([alias for alias in aliases.values() if alias.field in asked], settled)
        applied, suggested = self._by_rule(confirmed, settled) if self._rules else ({}, {})
        view, _ = _admit(view, self._changes(view, applied, Origin.RULE_RECOVERED), typed)
        suggestions, _ = _passing(view, self._changes(view, suggested, Origin.RULE_RECOVERED), ())
        failed: dict[Place, str] = {}
        for at, round_ in enumerate(rounds):
            later = {place for place, answer in typed.items() if answer.rounds > at}
            grounded, only_valid = self._sorted_out(round_.values, confirmed)
            view, failed = _admit(view, self._changes(view, grounded, Origin.AGENT_RECOVERED), later)
            changes = self._changes(view, only_valid, Origin.AGENT_RECOVERED)
            if self._trusts_valid:
                view, more = _admit(view, changes, later)
            else:
                passing, more = _passing(view, changes, ())
                suggestions |= passing
            failed |= more
        view = self._merged(view, answers)
        shown = [view.open_units(level) for level in range(len(view.parents))]
        still_open = {
            key: question
            for key, question in self.questions.recoverable.items()
            if any(unit in shown[view.plan.level_of[question.role]] for unit in _unread(view, question))
            # An agent could only suggest a near miss again.
            and not (key in suggested and self._types[question.role].near_miss(question.reading.token))
        }
        refused = [
            rejected(self.observations.field_id(*place), PatchFault.CHECK_FAILED, why) for place, why in failed.items()
        ]
        return Resolution(view, still_open, suggestions, refused, typed, affirmed, footnotes)

    def _known_footnotes(self, aliases: Mapping[str, Alias]) -> Iterator[tuple[int, str | None]]:
        observations = self.observations
        for line, reason in observations.doubtful.items() if aliases else ():
            token = BETWEEN_CELLS.join(observations.tokens_in(line)) if reason is Reason.TOTAL_OR_NOTE else ""
            if token and (alias := aliases.get(alias_key(observations.plan.name, None, reason, token, {}))):
                yield line, alias.value

    def _typed(self, answers: Mapping[str, StoredAnswer]) -> tuple[dict[Place, StoredAnswer], set[Place]]:
        typed = {}
        affirmed = set()
        for field_id, answer in answers.items() if self.observations.plan.checks else ():
            place = self.observations.find(field_id.removesuffix(AFTER_MERGE))
            if answer.serial and place and place[0] in self.observations.columns:
                parsed = as_text(self.observations.columns[place[0]][place[1]].value)
                if answer.value == (answer.earlier[0].value if answer.earlier else parsed):
                    affirmed.add(place)
                else:
                    typed[place] = answer
        return typed, affirmed

    def _grounding(self, name: str, settled: Mapping[str, SettledColumn]) -> Grounding:
        return settled[name].grounding if name in settled else self._groundings[name]

    def _confirmed(self, aliases: Sequence[Alias], settled: Mapping[str, SettledColumn]) -> dict[str, set[Remark]]:
        """Returns, by field, the remarks in remembered tokens whose own value a person confirmed."""
        confirmed = defaultdict(set)
        for alias in aliases:
            found = self._grounding(alias.field, settled).find(alias.token)
            if found and any(found.remark) and as_text(found.value) == alias.value:
                confirmed[alias.field].add(found.remark)
        return confirmed

    def _by_rule(
        self, confirmed: Mapping[str, set[Remark]], settled: Mapping[str, SettledColumn]
    ) -> tuple[dict[str, Value], dict[str, Value]]:
        """Returns, by question, the values that the local rules apply, and those that they only suggest."""
        applied: dict[str, Value] = {}
        suggested: dict[str, Value] = {}
        for key, question in self.questions.recoverable.items():
            role = question.role
            token = question.reading.token
            grounding = self._grounding(role, settled)
            column_type = self._types[role]
            value = grounding.beside_a_known_remark(token, confirmed[role])
            if role in settled and question.reading.reason in AMBIGUOUS:
                value = settled[role].values.get(token)
            if value is None and len(token) <= MAX_TOKEN:
                value = column_type.spelt_out(token)
            if value is None and (column_type.field.complete or self._trusts_valid):
                value = column_type.near_miss(token)
            outcome = suggested if value is None else applied
            value = grounding.suggested(token) if value is None else value
            if value is not None and column_type.is_in_range(value):
                outcome[key] = value
        return applied, suggested

    def _sorted_out(
        self, proposed: Mapping[str, str], confirmed: Mapping[str, set[Remark]]
    ) -> tuple[dict[str, Value], dict[str, Value]]:
        """Returns the values that account for their whole tokens, and those that are only valid."""
        grounded: dict[str, Value] = {}
        only_valid: dict[str, Value] = {}
        for key, text in proposed.items():
            question = self.questions.recoverable.get(key)
            if question and (value := self._types[question.role].value_of(text)) is not None:
                value_in_token = self._groundings[question.role].grounded(
                    question.reading.token, confirmed[question.role]
                )
                (grounded if value_in_token == value else only_valid)[key] = value
        return grounded, only_valid

    def _changes(self, view: View, values: Mapping[str, Value], origin: Origin) -> Changes:
        changes: dict[str, dict[int, Reading]] = defaultdict(dict)
        for key, value in values.items():
            question = self.questions.recoverable[key]
            reading = Reading(question.reading.token, value, reason=question.reading.reason, origin=origin)
            changes[question.role].update(dict.fromkeys(_unread(view, question), reading))
        return changes

    def _as_people_said(
        self, answers: Mapping[str, StoredAnswer], aliases: Mapping[str, Alias], footnotes: Mapping[int, str | None]
    ) -> View:
        observations = self.observations
        last = observations.last_level
        decided: dict[int, str | None] = {**dict.fromkeys(observations.left_out, DROP), **footnotes}
        decided |= {line: answers[doubt_id(line)].value for line in observations.doubtful if doubt_id(line) in answers}
        shown = {
            name: {unit: reading for unit, reading in readings.items() if observations.line(name, unit) in decided}
            for name, readings in observations.if_kept.items()
        }
        dropped = (observations.unit_at(last, line) for line, verdict in decided.items() if verdict == DROP)
        view = View(observations).with_(shown).without(last, {unit for unit in dropped if unit is not None})
        places = [observations.find(name.removesuffix(DROPPED)) for name in answers if name.endswith(DROPPED)]
        for level in range(last + 1):
            view = view.without(level, {at[1] for at in places if at and view.plan.level_of[at[0]] == level})
        view = view.with_(self._answered(view, dict(self._aliased(view, aliases))))
        view = view.with_(self._answered(view, {name: answer.value for name, answer in answers.items()}))
        if select := view.plan.select:
            verdicts = evaluate(select, [view.column(name) for name in select.names])
            view = view.without(0, set(verdicts.where(lambda verdict: verdict.value is False)))
        return view

    def _aliased(self, view: View, aliases: Mapping[str, Alias]) -> Iterator[tuple[str, str | None]]:
        for name in self.observations.columns.keys() & {alias.field for alias in aliases.values()}:
            column = view.column(name)
            for unit in column.where_valueless(_may_have_an_alias):
                reading = column[unit]
                if (key := ((name, unit), reading)) not in self._alias_keys:
                    context = self.questions.context(name, unit)
                    self._alias_keys[key] = alias_key(view.plan.name, name, reading.reason, reading.token, context)
                alias = aliases.get(self._alias_keys[key])
                # The convention settles such a cell, unless its own sheet speaks against that.
                if alias and not (alias.conventions and self._is_by_convention(name, unit)):
                    yield self.observations.field_id(name, unit), alias.value

    def _is_by_convention(self, name: str, unit: int) -> bool:
        is_recoverable = self.observations.permission(name, unit) is Permission.RECOVERABLE
        return self._rules and is_recoverable and self.observations.columns[name][unit].reason in AMBIGUOUS

    def _answered(self, view: View, texts: Mapping[str, str | None]) -> Changes:
        changes: dict[str, dict[int, Reading]] = defaultdict(dict)
        for field_id, text in texts.items():
            place = self.observations.find(field_id)
            if place and self.observations.permission(*place) is not Permission.LOCKED:
                name, unit = place
                value = None if text is None else self._types[name].value_of(text)
                old = view.column(name)[unit]
                if value is not None or (text is None and not view.plan.fields[name].required):
                    state = CellState.NOT_APPLICABLE if text is None else CellState.RESOLVED
                    changes[name][unit] = Reading(old.token, value, state, old.reason, Origin.HUMAN)
        return changes

    def _merged(self, view: View, answers: Mapping[str, StoredAnswer]) -> View:
        merges = {name for name, answer in answers.items() if name.startswith("merge:") and answer.value == MERGE}
        if not merges:
            return view
        lines = self.observations.lines[0]
        view = view.merging([rows for rows in view.same_keys() if merge_id([lines[unit] for unit in rows]) in merges])
        later = {name.removesuffix(AFTER_MERGE): answers[name].value for name in answers if name.endswith(AFTER_MERGE)}
        return view.with_(_only(self._answered(view, later), lambda _, unit: unit in view.merged))


def _may_have_an_alias(reading: Reading) -> bool:
    return reading.state is CellState.UNRESOLVED and reading.reason not in MARKS


def _unread(view: View, question: Question) -> list[int]:
    column = view.column(question.role)
    return [unit for unit in question.units if column[unit].state is CellState.UNRESOLVED]


def _blamed(view: View, changes: Changes, typed: Container[Place]) -> dict[Place, str]:
    """Maps each changed cell that takes part in a failing check to that check, unless a `typed` cell does too."""
    checks = [check for check in view.plan.checks if any(changes.get(name) for name in check.sources)]
    trial = view.with_(changes) if checks else view
    return {
        (name, unit): check.rule.text
        for check in checks
        for units in trial.failures(check)
        if not any(place in typed for place in units.items())
        for name, unit in units.items()
        if unit in changes.get(name, ())
    }


def _passing(view: View, changes: Changes, typed: Container[Place]) -> tuple[dict[Place, Value], dict[Place, str]]:
    """Returns the values that fail no check, and the check that each of the others fails."""
    blamed = {place: why for name in changes for place, why in _blamed(view, {name: changes[name]}, typed).items()}
    proposed = {(name, unit): reading.value for name in changes for unit, reading in changes[name].items()}
    return {place: value for place, value in proposed.items() if place not in blamed and value is not None}, blamed


def _admit(view: View, changes: Changes, typed: Container[Place]) -> tuple[View, dict[Place, str]]:
    """Applies the changes that fail no check. Each field is tried alone first, so a bad value spoils no good one."""
    _, blamed = _passing(view, changes, typed)
    if len(changes) > 1:
        blamed |= _blamed(view, _only(changes, lambda *place: place not in blamed), typed)
    return view.with_(_only(changes, lambda *place: place not in blamed)), blamed


def _only(changes: Changes, keep: Callable[[str, int], bool]) -> Changes:
    return {name: {unit: changes[name][unit] for unit in changes[name] if keep(name, unit)} for name in changes}
