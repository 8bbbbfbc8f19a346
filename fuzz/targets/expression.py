"""A profile's expressions, and a capability's rules in JMESPath."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from pathlib import Path

from assay.claim_gate.capabilities.capability import Capability
from assay.claim_gate.capabilities.contract import judge, require_expression
from assay.core.errors import NoResultError
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import class_of
from assay.data_gate.parsing.columns import _reading, _result
from assay.data_gate.profiles.expressions import compile_expression
from assay.data_gate.vocabulary import DATE, NUMBER, TEXT, TRUTH
from targets import strings_in, text_of

FIELDS = {
    "rooms": (NUMBER, (2, 0, Decimal("-1e27"), None)),
    "price": (NUMBER, (Decimal("9.5"), Decimal("1e-20"), 10**27, 1)),
    "check_in": (DATE, (date(2026, 8, 10), date.min, date.max, None)),
    "check_out": (DATE, (date(2026, 8, 14), date.max, date.min, date.min)),
    "room": (TEXT, ("Twin", "", "2026-08-10", None)),
    "paid": (TRUTH, (True, False, False, None)),
}
OUTPUT = {"a": 1, "b": 2.5, "s": "24 mm", "t": True, "n": None, "l": [3, 1], "o": {"a": [{"b": 1}, {"b": "x"}]}}
FUNCTIONS = "abs round len date min max length sort_by to_number to_string map sum avg join merge ceil"
WORDS = [
    *FIELDS,
    *(f"{name}(" for name in FUNCTIONS.split()),
    *(" if ", " else ", " and ", " not ", " in ", "blank", "//", "1e999", "1e308", "9" * 30, "`1`", "[?", "[*]", "[::"),
    *("&&", "||", "==", "<=", "[@,@]", " | ", "[]", "&a", "'a'"),
]


def seeds() -> Iterator[str]:
    found = strings_in("data_gate/test_values.py", "data_gate/test_sheets.py", "claim_gate/test_calls.py")
    yield from (text for text in found if len(text) < 100 and set(text) & set("<>=(`"))
    yield from ("check_out - check_in", "round(price * rooms, 2) if paid else blank", "check_in + rooms > date(room)")
    yield from ("a <= `5` && length(l) > `0`", "sort_by(o.a, &b)[?b == 'x'].{k: b} | [0]", "ceil(to_number(s))")


def prepare(scratch: Path) -> Callable[[bytes], None]:
    warnings.simplefilter("error", SyntaxWarning)

    def parse(data: bytes) -> None:
        _of_a_profile(text_of(data))
        _of_a_capability(text_of(data))

    return parse


def _of_a_profile(text: str) -> None:
    try:
        rule = compile_expression(text, {name: kind for name, (kind, _) in FIELDS.items()})
    except ValueError:
        return
    for values in zip(*(FIELDS[name][1] for name in rule.names), strict=True):
        result = _result(rule, values)
        for type_ in (type_ for type_ in Type if class_of(type_).kind == rule.kind):
            _reading(result, type_)


def _of_a_capability(text: str) -> None:
    try:
        require_expression(text)
    except ValueError:
        return
    with contextlib.suppress(NoResultError):
        judge(Capability(pass_when=text), OUTPUT, None)
