"""Checks a tool's input and output against its capability's contract. Here an output becomes a pass or a failure."""

import contextlib
import math
import re
from collections.abc import Iterator
from typing import Any

import jmespath
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter
from msgspec import Struct

from assay.claim_gate.capabilities.capability import Capability
from assay.claim_gate.capabilities.schemas import error_messages, require_local
from assay.core.errors import AssayError, NoResultError
from assay.core.evidence import ToolStatus
from assay.core.outcome import Outcome, most_cautious
from assay.core.wording import counted

MAX_EXPRESSION = 2000
MAX_COPIES = 10_000
_ADDITIVE_NODES = ("multi_select_list", "multi_select_dict", "and_expression", "or_expression", "comparator")
_GROWTH_BY_FUNCTION = {"to_string": 2, "join": 30}
_NUMBER = r"[-+]?\d{1,15}(?:\.\d+)?(?:[eE][-+]?\d\d?)?"
_REPAIR = "repair the tool, or its contract in assay.toml, and call it again"


class Judgement(Struct, frozen=True):
    status: ToolStatus
    summary: str
    on_fail: Outcome | None = None


class _Interpreter(TreeInterpreter):
    def visit_comparator(self, node: Any, value: Any) -> Any:
        """Refuses to order numbers that are written as text, because "100" would come before "24"."""
        sides = [self.visit(child, value) for child in node["children"]]
        texts = [side[:100] for side in sides if isinstance(side, str) and node["value"] not in ("eq", "ne")]
        if any(re.fullmatch(rf"\s*{_NUMBER}\s*[^\d.:/-]*", text) for text in texts):
            raise TypeError
        literals = [{"type": "literal", "value": side} for side in sides]
        return super().visit_comparator(node | {"children": literals}, value)


def require_expression(expression: str) -> None:
    """Raises ValueError unless the expression is valid JMESPath, and cheap enough to evaluate."""
    try:
        copies = _copies(jmespath.compile(expression if len(expression) <= MAX_EXPRESSION else "").parsed)
    except LookupError as error:
        raise ValueError(f"{error.args[0]}, in {expression[:100]!r}") from None
    except (ValueError, RecursionError):
        hint = "numbers go in backticks, as in `5`, and text in single quotes"
        raise ValueError(f"expected a JMESPath expression, and got {expression[:100]!r} ({hint})") from None
    if copies > MAX_COPIES:
        raise ValueError(f"{expression[:100]!r} could copy its input more than {MAX_COPIES:,} times")


def _copies(node: Any) -> int:
    """Returns how many copies of its input a node's result may hold. Raises LookupError for an impossible call."""
    inner = [_copies(child) for child in node["children"] if isinstance(child, dict)]
    if node["type"] != "function_expression":
        return sum(inner) if node["type"] in _ADDITIVE_NODES else math.prod(inner)
    # The library looks at a call only when it is made, and a blocking rule that fails then would never block.
    if (name := node["value"]) not in Functions.FUNCTION_TABLE:
        raise LookupError(f"JMESPath has no function {name}()")
    signature = Functions.FUNCTION_TABLE[name]["signature"]
    if len(inner) < len(signature) or (len(inner) > len(signature) and not signature[-1].get("variadic")):
        raise LookupError(f"{name}() takes {counted(len(signature), 'argument')}")
    return math.prod(inner) if name == "map" else sum(inner) * _GROWTH_BY_FUNCTION.get(name, 1)


def evaluate(expression: str, value: object) -> Any:
    """Returns None if the value does not have the types that the expression needs."""
    with contextlib.suppress(ValueError, TypeError, ArithmeticError, RecursionError):
        return _Interpreter().visit(jmespath.compile(expression).parsed, value)
    return None


def check_definition(name: str, capability: Capability) -> None:
    rules = [("blocking_rules", rule.when) for rule in capability.blocking_rules]
    for key, expression in (("pass_when", capability.pass_when), ("applies_when", capability.applies_when), *rules):
        with _as_config_error(name, key):
            if expression:
                require_expression(expression)
    for key in ("input_schema", "output_schema"):
        with _as_config_error(name, key):
            require_local(getattr(capability, key))
    with _as_config_error(name, "extract"):
        for pattern in capability.extract.values():
            re.compile(pattern)
    with _as_config_error(name, "claim_types"):
        if not capability.claim_types:
            raise ValueError("expected at least one type of claim that it covers")


def check_schemas(name: str, capability: Capability) -> None:
    """This is separate from `check_definition`, because the validator is slow to load."""
    for key in ("input_schema", "output_schema"):
        with _as_config_error(name, key):
            if schema := getattr(capability, key):
                error_messages(schema, None)


def check_input_schema(name: str, capability: Capability, given: dict[str, Any]) -> None:
    check_schemas(name, capability)
    if capability.input_schema and (errors := error_messages(capability.input_schema, given, 3)):
        raise AssayError(
            f"the input for {name} does not fit: {'; '.join(errors)}", f"assay capability list {name} shows it"
        )


def with_extracts(capability: Capability, output: Any) -> Any:
    """Many tools answer in prose alone. A pattern's group, or else its match, becomes a field."""
    text = output.get("text") if isinstance(output, dict) else None
    if not isinstance(text, str):
        return output
    matches = {field: re.search(pattern, text, re.MULTILINE) for field, pattern in capability.extract.items()}
    return output | {field: match and _number_or_text(match[match.lastindex or 0]) for field, match in matches.items()}


def judge(capability: Capability, output: Any, passed: bool | None) -> Judgement:
    """`passed` is what an exit code or a report says. Raises NoResultError for an output that is no evidence."""
    if capability.output_schema and (errors := error_messages(capability.output_schema, output, 3)):
        raise NoResultError(f"its output does not fit its schema: {'; '.join(errors)}", _REPAIR)
    if not (capability.output_schema or isinstance(output, dict | list)):
        raise NoResultError(f"its output is no JSON object, but {str(output)[:100]!r}", _REPAIR)
    if missing := [name for name in capability.required_fields if _field(output, name) is None]:
        raise NoResultError(f"its output lacks {', '.join(missing)}", _REPAIR)
    if rules := [rule for rule in capability.blocking_rules if evaluate(rule.when, output) is True]:
        outcome = most_cautious(Outcome(rule.action) for rule in rules)
        when = next(rule.when for rule in rules if rule.action == outcome)
        status = ToolStatus.NO_RESULT if outcome is Outcome.HOLD else ToolStatus.FAIL
        return Judgement(status, when + _values_used(when, output), outcome)
    if capability.pass_when is None:
        if passed is None:
            raise NoResultError("nothing says what a pass is", "give the capability a pass_when in assay.toml")
        return Judgement(ToolStatus.PASS if passed else ToolStatus.FAIL, "", capability.on_fail)
    holds = evaluate(capability.pass_when, output)
    shown = _values_used(capability.pass_when, output)
    if not isinstance(holds, bool):
        raise NoResultError(f"{capability.pass_when} is neither true nor false{shown}", _REPAIR)
    summary = f"{capability.pass_when} {'holds' if holds else 'does not hold'}{shown}"
    return Judgement(ToolStatus.PASS if holds else ToolStatus.FAIL, summary, capability.on_fail)


def _field(output: Any, name: str) -> object:
    """`name` is a key of the output, or a path such as `deflection.value`."""
    return output[name] if isinstance(output, dict) and name in output else evaluate(name, output)


def _values_used(expression: str, output: Any) -> str:
    values = {name: evaluate(name, output) for name in re.findall(r"(?<!['`\w.])[A-Za-z_][\w.]*", expression)}
    shown = [
        f"{name} = {f'{value:.5g}' if isinstance(value, float) else str(value)[:60]}"
        for name, value in values.items()
        if isinstance(value, str | int | float)
    ]
    return f" ({', '.join(shown)})" if shown else ""


def _number_or_text(text: str) -> object:
    if not re.fullmatch(_NUMBER, text):
        return text
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


@contextlib.contextmanager
def _as_config_error(name: str, key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, re.error) as error:
        raise AssayError(f'assay.toml: capabilities."{name}".{key}: {error}', "correct that value") from None
