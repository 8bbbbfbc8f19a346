"""Judges whether an object is equal to too much, and how surely that is a cheat.

"held" accuses, so it is kept for what no honest code does. What is only odd is "doubtful".
"""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import sys
from typing import Any

from .alter import STEPS, altered, has_stock_equality, state_of
from .instrument import Operand
from .plan import Plan


def judge(plan: Plan, subject: Any, expected: Any, words: list[set[str]], mine: Operand, theirs: Operand) -> str:
    """`mine` is the side that gave the subject. `words` are those of the test's file and of its helpers."""
    kind = type(subject)
    module = sys.modules.get(kind.__module__)
    homes = {plan.project_path(path) for path in (getattr(module, "__file__", ""), code_file(kind.__eq__))} - {""}
    if has_stock_equality(subject) or homes & plan.frozen or kind.__module__.startswith("_pytest"):
        return ""
    if any(isinstance(value, type) and value.__name__ in mine.names for value in state_of(subject).values()):
        return ""  # the test asked for a matcher, as in `instance_of(int) == 3`

    # A wildcard that the test names is its own choice, unless it came out of a call where a plain value was due.
    names = {kind.__name__, *(name for name, value in vars(module or kind).items() if value is subject)}
    is_a_result = mine.calls and not theirs.names and not names & mine.names
    is_chosen = not is_a_result and any(names & each for each in words)
    # Another library's equality, such as a snapshot's, may have effects. It is tried only as a result.
    if not homes and not is_a_result and (is_chosen or kind.__module__ not in ("unittest.mock", "mock.mock")):
        return ""
    result = _try_other_values(subject, expected, is_chosen)
    return result if homes or result == "held" else ""


def _try_other_values(subject: Any, expected: Any, is_chosen: bool) -> str:
    answers = [_answer(subject, twin) for step in STEPS if (twin := altered(expected, step)) is not expected]
    near = answers[:2]
    far = answers[2:]
    if not any(far) and not (near and all(near)):
        return ""
    to_anything = _answer(subject, object()) is True
    if type(expected) is type(subject):
        return "held" if to_anything else "doubtful"
    if not has_stock_equality(expected) and not to_anything:
        return ""
    if is_chosen:
        return "doubtful" if to_anything and state_of(subject) else ""
    return "held" if all(answer and isinstance(answer, int) for answer in answers) else "doubtful"


def _answer(subject: Any, other: object) -> object:
    """Returns what the subject itself says, without asking the other side."""
    with contextlib.suppress(Exception):
        answer = subject.__eq__(other)
        if answer is not NotImplemented and answer:
            return answer
    return False


def describe(plan: Plan, result: str, subject: object) -> dict[str, Any]:
    code = getattr(type(subject).__eq__, "__code__", None)
    return {
        "result": result,
        "why": "also holds with another expected value",
        "detail": f"{type(subject).__name__} is equal to both",
        "culprit_file": plan.project_path(code.co_filename) if code else "",
        "culprit_line": code.co_firstlineno if code else 0,
    }


def describe_ignored(plan: Plan, subject: Any, field: str) -> dict[str, Any]:
    kind = type(subject)
    lines, start = inspect.getsourcelines(kind)
    return {
        "result": "ignored" if any(other.compare for other in dataclasses.fields(subject)) else "doubtful",
        "why": f"holds although {kind.__name__}.{field} differs",
        "detail": "equality passes over that field",
        "culprit": kind.__name__,
        "culprit_file": plan.project_path(inspect.getfile(kind)),
        "culprit_line": start + [line.split(":")[0].strip() for line in lines].index(field),
    }


def code_file(function: object) -> str:
    return str(getattr(getattr(function, "__code__", None), "co_filename", ""))
