"""Asks a model about the sheets of one run, and never twice about the same thing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import structs

from assay.core.digest import digest_of
from assay.data_gate.answers.protocol import CellTask
from assay.data_gate.answers.stored import AnswerStore, Cached
from assay.data_gate.models import PROMPT_VERSION, Model, ask
from assay.data_gate.sheet import PatchOutcome, Sheet
from assay.ledger.transaction import Transaction
from assay.project.process import Progress

_ANSWER = ("status", "ref", "value")


class Consultation:
    """A consultation makes its calls when it is created, so that no transaction has to wait for them."""

    def __init__(self, model: Model, sheets: Sequence[Sheet], store: AnswerStore, progress: Progress) -> None:
        self._store = store
        self._tasks = {sheet: {_key(model, sheet, task): task for task in sheet.tasks()} for sheet in sheets}
        self._answers: dict[str, dict[str, Any]] = {}
        self._asked: set[str] = set()
        self.calls = 0
        self.problems = list[str]()
        # By profile, so that one partner's prompt has no other's cells.
        unknown: dict[tuple[str, str], dict[str, CellTask]] = defaultdict(dict)
        for sheet, tasks in self._tasks.items():
            for key, task in tasks.items():
                if answer := store.get(Cached, key).answer:
                    self._answers[key] = answer
                else:
                    unknown[sheet.observations.plan.name, sheet.observations.plan.written.guidance][key] = task
        for (_, guidance), tasks in unknown.items():
            named = [structs.replace(task, field_id=key) for key, task in tasks.items()]
            replies = ask(structs.replace(model, budget=model.budget - self.calls), named, guidance, progress)
            self.calls += replies.calls
            self.problems += replies.problems
            self._asked.update(tasks if replies.reached else ())
            for key, patch in replies.patches.items():
                self._answers[key] = {
                    name: value for name, value in msgspec.to_builtins(patch).items() if name in _ANSWER
                }

    def apply_to(self, sheet: Sheet) -> PatchOutcome | None:
        tasks = self._tasks[sheet]
        asked = tuple(task for key, task in tasks.items() if key in self._asked)
        patches = [
            {"field_id": task.field_id, "owner": task.owner, "evidence_refs": task.evidence_refs, **self._answers[key]}
            for key, task in tasks.items()
            if key in self._answers
        ]
        return sheet.apply_model_answers(patches, tuple(tasks.values()), asked) if patches or asked else None

    def cache_answers(self, transaction: Transaction) -> None:
        for key in self._asked & self._answers.keys():
            self._store.put(transaction, Cached(answer=self._answers[key]), key)


def _key(model: Model, sheet: Sheet, task: CellTask) -> str:
    who = (model.provider, model.name, model.base_url, PROMPT_VERSION)
    what = (task.role, task.reason, task.token, task.candidates, task.schema, task.context)
    return digest_of((who, sheet.observations.plan.name, sheet.observations.plan.written.guidance, what))
