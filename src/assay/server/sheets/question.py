"""One group, or one cell of it, as review puts it to a person."""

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
        return self.group.matters[self.part - 1] if self.part else self.group.flags

    @property
    def fingerprint(self) -> str:
        """An answer counts only for what its giver saw."""
        cells = sorted((one.sheet, one.field_id) for one in self.flags)
        return short_id((self.group.id, cells, self.suggestion, [one.value for one in self.options]))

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
        """The answers that have a key."""
        field = self.group.field
        if field is None:
            return [Option(one[0], one, words.VERDICTS[one]) for one in VERDICTS.get(self.group.first.reason, ())]
        if len(rivals := self.group.rival_values) > 1:
            return [Option(str(key), as_text(one), words.spelt(one)) for key, one in enumerate(rivals, 1)]
        choices = ["yes", "no"] if field.type is Type.BOOLEAN else [*map(str, field.choices)]
        # A digit cannot be both a key and the start of a choice that has to be typed.
        if len(choices) > _DIGITS and any(one[:1].isdigit() for one in choices):
            return []
        return [Option(str(key), one, one) for key, one in enumerate(choices[:_DIGITS], 1)]

    @property
    def wanted(self) -> str:
        """What may be typed, unless the options are all there is."""
        field = self.group.field
        return words.wanted(field) if field and (not self.options or len(field.choices) > _DIGITS) else ""

    @property
    def places(self) -> Sequence[tuple[str, str]]:
        """Its first sheets, each with its cells there."""
        cells: dict[str, list[str]] = {}
        for one in self.flags:
            cells.setdefault(one.sheet, []).extend([one.cell or f"row {one.row}"] if one.row else [])
        shown = [(sheet, listed(own, 6)) for sheet, own in list(cells.items())[:_MOST_SHEETS]]
        return shown + [(f"and {len(cells) - len(shown):,} more", "")] * (len(cells) > len(shown))
