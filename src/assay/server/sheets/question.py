"""A review question: one group of flagged cells, or one part of that group."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from assay.core.digest import short_id
from assay.core.wording import listed
from assay.data_gate.answers.stored import VERDICTS, ReviewFlag
from assay.data_gate.column_types import Type
from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.vocabulary import as_text
from assay.server.sheets import words

_DIGITS = 9
_MOST_SHEETS = 5


class Option(Struct, frozen=True):
    key: str
    value: str
    label: str


class ReviewQuestion(Struct, frozen=True, dict=True):
    group: ReviewGroup
    part: int  # from 1; 0 for the whole group

    @cached_property
    def flags(self) -> list[ReviewFlag]:
        return self.group.parts[self.part - 1] if self.part else self.group.flags

    @property
    def fingerprint(self) -> str:
        """Identifies the question as it was shown, because an answer counts only for what the person saw."""
        cells = sorted((flag.sheet, flag.field_id) for flag in self.flags)
        return short_id((self.group.id, cells, self.suggestion, [option.value for option in self.options]))

    @property
    def title(self) -> str:
        first = self.group.first
        if first.field:
            return words.title_of(first.field, self.group.field)
        return words.QUESTIONS.get(first.reason, "Does this row count?")

    @property
    def why(self) -> str:
        return words.why(self.flags[0])

    @property
    def suggestion(self) -> str:
        return self.group.suggestion or ""

    @cached_property
    def options(self) -> list[Option]:
        """The answers that one key press chooses."""
        field = self.group.field
        if field is None:
            return [
                Option(verdict[0], verdict, words.VERDICTS[verdict])
                for verdict in VERDICTS.get(self.group.first.reason, ())
            ]
        if len(rivals := self.group.rival_values) > 1:
            return [Option(str(key), as_text(rival), words.unambiguous(rival)) for key, rival in enumerate(rivals, 1)]
        choices = ["yes", "no"] if field.type is Type.BOOLEAN else [*map(str, field.choices)]
        # A digit cannot be both a key and the start of a choice that has to be typed.
        if len(choices) > _DIGITS and any(choice[:1].isdigit() for choice in choices):
            return []
        return [Option(str(key), choice, choice) for key, choice in enumerate(choices[:_DIGITS], 1)]

    @property
    def wanted(self) -> str:
        """Describes what may be typed. It is empty if the options are the only answers."""
        field = self.group.field
        return words.expected_input(field) if field and (not self.options or len(field.choices) > _DIGITS) else ""

    @property
    def places(self) -> Sequence[tuple[str, str]]:
        """The first few sheets that raise the question, each with its cells."""
        cells: dict[str, list[str]] = {}
        for flag in self.flags:
            cells.setdefault(flag.sheet, []).extend([flag.cell or f"row {flag.row}"] if flag.row else [])
        shown = [(sheet, listed(names, 6)) for sheet, names in list(cells.items())[:_MOST_SHEETS]]
        if len(cells) > len(shown):
            shown.append((f"and {len(cells) - len(shown):,} more", ""))
        return shown
