"""Valid is not true. A value is applied only when it accounts for its whole token, whatever a model has said."""

import re
from collections.abc import Callable, Container
from functools import cached_property
from typing import NamedTuple

from assay.data_gate.spelling import plain, unpunctuated
from assay.data_gate.values import numbers, qualifiers
from assay.data_gate.values.dates import agrees_with_weekday, contradicts, in_digits, respelt
from assay.data_gate.values.numerals import spelt_numbers
from assay.data_gate.values.parser import CellParser
from assay.data_gate.values.remarks import LISTED, Remarks
from assay.data_gate.values.similarity import MAX_TOKEN, Choices, around, words_of
from assay.data_gate.vocabulary import Reason, Type, Value

_NUMBER = re.compile(r"(?:(?<![\w.,)])-)?(?:(?<![\w.])\.)?\d+(?:[.,']\d+| \d{3}(?!\d))*", re.ASCII)
_NO_NUMBER = re.compile(r"(?<![a-z])[ck]?m[23²³](?!\d)|一[共起定般]|[统唯]一")
_AFTER_AN_ANSWER = re.compile(rf"[,;:!(。{LISTED}]|\.(?! ?\d|[a-z]\b)| - |(?<=yes) |(?<=no) (?=thank)")

Remark = tuple[str, str]  # what is before a value, and after it


class TokenValue(NamedTuple):
    """The one value in a token, and the plain text around it."""

    value: Value
    before: str = ""
    after: str = ""
    is_guess: bool = False  # it is only like what the token says

    @property
    def remark(self) -> Remark:
        return self.before.strip(), self.after.strip(" ,;.")


class Grounding:
    def __init__(self, parser: CellParser) -> None:
        self._parser = parser
        self._field = parser.field
        self._held: dict[str, TokenValue | None] = {}
        self._fits: dict[str, Value | None] = {}

    @cached_property
    def choices(self) -> Choices:
        return Choices(self._spellings, " ".join(self._field.spellings))

    def tied(self, token: str, confirmed: Container[Remark] = ()) -> Value | None:
        """The value that accounts for the whole token. A person has `confirmed` values with those remarks."""
        if (value := self.beside_a_known_remark(token, confirmed)) is not None:
            return value
        held = self.held(token)
        return held.value if held and self._accounts_for_all(held) else None

    def beside_a_known_remark(self, token: str, confirmed: Container[Remark]) -> Value | None:
        """The token's value, if the profile or a person has said that its remark is harmless."""
        if confirmed and (held := self.held(token)) and not held.is_guess and held.remark in confirmed:
            return held.value
        if not self._field.remarks or LISTED in token:
            return None
        marked = self._remarks.marked(token if self._field.type is Type.TEXT else plain(token))
        held = self.held(marked) if LISTED in marked else None
        return held.value if held and self._accounts_for_all(held) else None

    def near_miss(self, token: str) -> Value | None:
        """The one choice that the whole token misspells or abbreviates."""
        if token not in self._fits:
            self._fits[token] = self.choices.only_fit(token) if self._field.type is Type.CHOICE else None
        return self._fits[token]

    def suggested(self, token: str) -> Value | None:
        """What to put to a person, who may confirm many at once. So it is never a value that looks ruled out."""
        if len(token) > MAX_TOKEN or qualifiers.is_unsure(token):
            return None
        if (held := self.held(token)) is None:
            return self.choices.only_nearest(token) if self._field.type is Type.CHOICE else None
        return held.value if self._accounts_for_all(held) or not self._looks_changed(held) else None

    def held(self, token: str) -> TokenValue | None:
        if token not in self._held:
            self._held[token] = _FINDERS[self._field.type](self, token) if len(token) <= MAX_TOKEN else None
        return self._held[token]

    @cached_property
    def _remarks(self) -> Remarks:
        return Remarks(self._field)

    @cached_property
    def _spellings(self) -> dict[str, Value]:
        aliases = {alias: target for alias, target in self._field.aliases.items() if not isinstance(target, tuple)}
        return {**{str(choice): str(choice) for choice in self._field.choices}, **aliases}

    @cached_property
    def _spellings_of(self) -> dict[Value, list[str]]:
        found: dict[Value, list[str]] = {}
        for spelling, value in self._spellings.items():
            found.setdefault(value, []).append(unpunctuated(spelling))
        return found

    def _accounts_for_all(self, held: TokenValue) -> bool:
        return not held.is_guess and self._remarks.are_harmless(held.before, held.after)

    def _looks_changed(self, held: TokenValue) -> bool:
        if self._field.type is Type.CHOICE:
            if any(self.choices.points_elsewhere(word, held.value) for word in words_of(f"{held.before} {held.after}")):
                return True
        elif held.value is False:  # "no, not yet" denies nothing
            return False
        return qualifiers.change(self._field.type, held.before, held.after)

    def _choice(self, token: str) -> TokenValue | None:
        is_guess = not self._field.complete
        if LISTED not in token and (value := self.near_miss(token)) is not None:
            return TokenValue(value, is_guess=is_guess)
        found = set(self.choices.within(token))
        # "Twin" is no rival of "Deluxe Twin" where it is a part of it.
        runs = {run for _, run in found}
        whole = {run for run in runs if not any(_is_inside(run, other) for other in runs)}
        if not found:
            value = self.choices.only_paraphrase(token)
            return None if value is None else TokenValue(value, is_guess=is_guess)
        if len(values := {value for value, run in found if run in whole}) > 1:
            return None
        value = values.pop()
        bare = unpunctuated(token)
        is_spelt = any(spelling in bare for spelling in self._spellings_of[value])
        run = min(whole, key=lambda run: run.start)
        is_spelt = is_spelt and self.choices.has(words_of(token)[run.start : run.stop])
        return TokenValue(value, *around(token, run), is_guess=is_guess and not is_spelt)

    def _boolean(self, token: str) -> TokenValue | None:
        """As in "yes, paid". In "no idea", "N.A." and "1 child" the word answers something else."""
        text = plain(token)
        known = self._parser.spellings
        first = _AFTER_AN_ANSWER.split(text, maxsplit=1)[0].strip()
        value = known.get(first)
        rest = text.removeprefix(first)
        if value is None or first.isdigit() or any(known.get(word, value) != value for word in words_of(rest)):
            return None
        return TokenValue(value, "", rest)

    def _number(self, token: str) -> TokenValue | None:
        text = plain(token)
        own = self._parser.numbers
        masked = _NO_NUMBER.sub(lambda word: "#" * len(word[0]), text)
        digits = list(_NUMBER.finditer(masked))
        found = [(own.choose(match[0], numbers.readings(match[0])), match) for match in digits]
        found += [
            (Reason.NOT_A_NUMBER if said is None else own.typed(said), match) for said, match in spelt_numbers(masked)
        ]
        if not found or isinstance(value := found[0][0], Reason) or any(own.is_in_doubt(match[0]) for match in digits):
            return None
        first, *others = sorted((match for _, match in found), key=re.Match.start)
        before = text[: first.start()]
        after = text[first.end() :]
        if not others:
            return TokenValue(value, before, after)
        gloss = f"({others[0][0]})"  # "2 (two)" says one number twice
        is_repeated = len(others) == len(digits) == 1 and found[1][0] == value and after.lstrip().startswith(gloss)
        return TokenValue(value, before, after.lstrip().removeprefix(gloss)) if is_repeated else None

    def _date(self, token: str) -> TokenValue | None:
        text = in_digits(plain(token))
        dates = self._parser.dates
        found = list(dates.within(text)) or list(dates.within(text := respelt(text)))
        days = {day for readings, _ in found for day in readings}
        if len(days) != 1 or not all(readings for readings, _ in found):
            return None
        day = days.pop()
        match = max((match for _, match in found), key=lambda match: len(match[0]))
        before = text[: match.start()]
        after = text[match.end() :]
        if contradicts(before, after, day) or qualifiers.ends_in_a_count(match[0], after):
            return None
        return TokenValue(day, before, after, is_guess=not agrees_with_weekday(f"{before} {after}", day))

    def _text(self, token: str) -> TokenValue | None:
        """The token's only whole word, or run of words, that fits the pattern."""
        parts = re.split(r"((?:[\s,;:()\[\]]|\.(?!\S))+)", token)
        runs = (
            "".join(parts[start:end])
            for start in range(0, len(parts), 2)
            for end in range(start + 1, len(parts) + 1, 2)
        )
        fitting = {run for run in runs if run and self._field.fits_pattern(run)} if len(parts) < 60 else set()
        if len(fitting) != 1:
            return None
        before, value, after = token.partition(fitting.pop())
        return TokenValue(value, plain(before), plain(after))


_FINDERS: dict[Type, Callable[[Grounding, str], TokenValue | None]] = {
    Type.TEXT: Grounding._text,
    Type.INTEGER: Grounding._number,
    Type.DECIMAL: Grounding._number,
    Type.DATE: Grounding._date,
    Type.BOOLEAN: Grounding._boolean,
    Type.CHOICE: Grounding._choice,
}


def _is_inside(run: range, other: range) -> bool:
    return other.start <= run.start and run.stop <= other.stop and len(run) < len(other)
