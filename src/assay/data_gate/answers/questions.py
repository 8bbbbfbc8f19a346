"""Groups the cells that could not be read by the question that would settle them."""

import re
from collections import defaultdict
from functools import cached_property

from msgspec import Struct

from assay.core.digest import short_id
from assay.data_gate.answers.protocol import CellTask, Mode, candidate
from assay.data_gate.column_types.base import Reading
from assay.data_gate.parsing.observations import Observations, ancestor
from assay.data_gate.profiles.plan import BEFORE, HISTORY
from assay.data_gate.vocabulary import CellState, Permission, as_text
from assay.ledger.blobs import redact

MAX_SHARED = 300  # characters of a token; a longer one is a letter, not a value
_PRIVATE = re.compile(
    r"(?i)\b[a-z][a-z+]{1,9}://|\bwww\.|[\w.+-]@[\w-]+\.\w|\b[a-z]:\\|\\\\\w|(?:^|\s)(?:~|\.\.?)?/[\w.-]+/[\w.-]"
    r"|^(?:from|to|subject|sent|发件人|主题) ?[:\uff1a].*\n|(?:\n.*){4}"
    r"|\+\d(?:[ ().-]{0,2}\d){8}|\b\d{3}\)?[ .-]\d{3}-\d{4}\b|\b0\d{3,4} \d{3} ?\d{3,4}\b",
    re.MULTILINE,
)


class Question(Struct, frozen=True):
    role: str
    reading: Reading
    context: dict[str, str]
    units: list[int]


class Questions:
    def __init__(self, observations: Observations) -> None:
        self._observations = observations
        self._shareable: dict[str, bool] = {}

    @cached_property
    def recoverable(self) -> dict[str, Question]:
        """Maps a name that depends only on the role, the token and the context to its question."""
        observations = self._observations
        questions = dict[tuple[str, ...], Question]()
        for name in (name for name in observations.columns if name in observations.plan.used):
            column = observations.columns[name]
            for unit in column.where_valueless(lambda reading: reading.state is CellState.UNRESOLVED):
                if observations.permission(name, unit) is Permission.RECOVERABLE:
                    context = self.context(name, unit)
                    key = (name, column[unit].token, *(part for pair in context.items() for part in pair))
                    questions.setdefault(key, Question(name, column[unit], context, [])).units.append(unit)
        return {short_id(key): question for key, question in questions.items()}

    def context(self, name: str, unit: int) -> dict[str, str]:
        observations = self._observations
        level = observations.plan.level_of[name]
        context = {}
        for sibling in observations.plan.fields[name].context:
            if sibling in observations.columns:
                readings = [observations.beside(sibling, level, unit)]
            else:
                readings = [
                    *self._history[sibling.removeprefix(HISTORY), ancestor(observations.parents, level, unit, 0)]
                ]
            texts = (
                reading.token.strip() if reading.value is None else as_text(reading.value)
                for reading in readings
                if reading
            )
            if text := "; ".join(dict.fromkeys(filter(None, texts))):
                context[sibling] = text
        return context

    def task(self, question: Question) -> CellTask | None:
        """Returns None for a question that no model may see."""
        observations = self._observations
        role = question.role
        unit = question.units[0]
        token = question.reading.token
        column_type = observations.column_types[role]
        if not column_type.field.share_choices or not self._is_shareable(token):
            return None
        choices = column_type.candidates(token)
        return CellTask(
            field_id=observations.field_id(role, unit),
            owner=observations.owner(observations.plan.level_of[role], unit),
            role=role,
            reason=question.reading.reason,
            token=token,
            mode=Mode.REFERENCE_ONLY if choices else Mode.SCHEMA_CONSTRAINED,
            candidates=tuple(candidate(role, choice) for choice in choices) or None,
            schema=None if choices else column_type.json_schema(),
            context={name: text for name, text in question.context.items() if self._is_shareable(text)},
            evidence_refs=(f"cell:{observations.cell(role, unit)}",),
        )

    def _is_shareable(self, text: str) -> bool:
        if text not in self._shareable:
            self._shareable[text] = len(text) <= MAX_SHARED and not _PRIVATE.search(text) and redact(text) == text
        return self._shareable[text]

    @cached_property
    def _history(self) -> dict[tuple[str, int], list[Reading]]:
        """Maps a field and a row to what the row's BEFORE segments say."""
        observations = self._observations
        history = defaultdict[tuple[str, int], list[Reading]](list)
        wanted = {
            sibling.removeprefix(HISTORY) for field in observations.plan.fields.values() for sibling in field.context
        }
        for name in wanted:
            level = observations.plan.level_of[name]
            for unit in range(len(observations.lines[level])):
                if (
                    change := observations.beside(observations.plan.written.change or "", level, unit)
                ) and change.value == BEFORE:
                    history[name, ancestor(observations.parents, level, unit, 0)].append(
                        observations.columns[name][unit]
                    )
        return history
