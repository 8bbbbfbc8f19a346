"""The `choice` type: one value of a list."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from assay.data_gate.column_types.base import ColumnType, Reading, TokenValue
from assay.data_gate.column_types.field import Field
from assay.data_gate.readers.grid import Cell
from assay.data_gate.spelling import PLACEHOLDERS, plain, unpunctuated
from assay.data_gate.values.remarks import LISTED, Remarks, heading_phrases
from assay.data_gate.values.similarity import Choices, around, words_of
from assay.data_gate.vocabulary import Reason, Value

_SHORTLIST = 20  # the most candidates in one task


class ChoiceType(ColumnType):
    settings = ("choices", "choices_file", "complete", "aliases")
    is_code = True
    is_word = True

    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        super().__init__(field, cells)
        self._choices: dict[str, Value] = {choice: choice for choice in map(str, field.choices)}
        self._spellings = self._choices | field.values_by_alias
        self._near_misses: dict[str, Value | None] = {}

    def parse(self, cell: Cell, token: str, text: str) -> Value | Reason:
        return token.strip() if token.strip() in self._choices else self._by_plain_text.get(text, Reason.UNKNOWN_CHOICE)

    def second_look(self, readings: Sequence[Reading]) -> dict[int, Reading]:
        """Reads the tokens that differ from one choice only in case, spacing, width or punctuation."""
        changed = {}
        for at, reading in enumerate(readings):
            if reading.reason is Reason.UNKNOWN_CHOICE and (bare := unpunctuated(reading.token)) not in PLACEHOLDERS:
                fits = self._by_bare_text.get(bare, ())
                if len(fits) == 1:
                    changed[at] = Reading(reading.token, next(iter(fits)))
        return changed

    def from_text(self, text: str) -> Value:
        return self._choices[text]

    def candidates(self, token: str) -> list[str]:
        is_short = len(self._choices) <= _SHORTLIST
        return list(map(str, self._choices if is_short else self._index.shortlist(token, _SHORTLIST)))

    def find(self, token: str) -> TokenValue | None:
        is_guess = not self.field.complete
        if LISTED not in token and (value := self.near_miss(token)) is not None:
            return TokenValue(value, is_guess=is_guess)
        if not (mentions := set(self._index.within(token))):
            value = self._index.only_paraphrase(token)
            return None if value is None else TokenValue(value, is_guess=is_guess)
        # "Twin" is no rival of "Deluxe Twin" where it is a part of it.
        runs = {run for _, run in mentions}
        whole = {run for run in runs if not any(_is_inside(run, other) for other in runs)}
        if len(values := {value for value, run in mentions if run in whole}) > 1:
            return None
        value = values.pop()
        bare = unpunctuated(token)
        run = min(whole, key=lambda run: run.start)
        is_spelt = any(spelling in bare for spelling in self._bare_spellings[value])
        is_spelt = is_spelt and self._index.has(words_of(token)[run.start : run.stop])
        return TokenValue(value, *around(token, run), is_guess=is_guess and not is_spelt)

    def remarks(self) -> Remarks:
        # Under City, Panama City is not Panama, unless the list has every city that can occur.
        return Remarks(self.field.remarks, heading_phrases(self.field.spellings) if self.field.complete else ())

    def looks_changed(self, found: TokenValue) -> bool:
        words = words_of(f"{found.before} {found.after}")
        return any(self._index.points_elsewhere(word, found.value) for word in words) or super().looks_changed(found)

    def near_miss(self, token: str) -> Value | None:
        if token not in self._near_misses:
            self._near_misses[token] = self._index.only_fit(token)
        return self._near_misses[token]

    def nearest(self, token: str) -> Value | None:
        return self._index.only_nearest(token)

    @cached_property
    def _index(self) -> Choices:
        return Choices(self._spellings, " ".join(self.field.spellings))

    @cached_property
    def _by_plain_text(self) -> dict[str, Value]:
        """Two choices that differ in case alone are left out, and must be written exactly."""
        known: dict[str, Value] = {}
        twins = {plain(choice) for choice in self._choices if known.setdefault(plain(choice), choice) != choice}
        aliases = {plain(alias): value for alias, value in self.field.values_by_alias.items()}
        return {text: value for text, value in known.items() if text not in twins} | aliases

    @cached_property
    def _by_bare_text(self) -> dict[str, set[Value]]:
        values = defaultdict(set)
        for spelling, value in (*self._choices.items(), *self._by_plain_text.items()):
            values[unpunctuated(spelling)].add(value)
        return values

    @cached_property
    def _bare_spellings(self) -> dict[Value, list[str]]:
        spellings = defaultdict(list)
        for spelling, value in self._spellings.items():
            spellings[value].append(unpunctuated(spelling))
        return spellings


def _is_inside(run: range, other: range) -> bool:
    return other.start <= run.start and run.stop <= other.stop and len(run) < len(other)


COLUMN_TYPE = ChoiceType
