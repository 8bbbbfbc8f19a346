"""pytest and unittest."""

import re
from collections.abc import Iterator

from msgspec import structs
from tree_sitter import Node

from assay.project.syntax import field, line, parts, text
from assay.project.test_syntax.source import NEVER_RUN, SKIPPED, Declared, Heading, Source

TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests?)\.py$")
SIGN = re.compile(b"")

_SKIPS = re.compile(
    r"(?:\bmark\.|unittest\.|@|pytest\.)(?:skip\b|expectedFailure|xfail(?!\(\s*(?:condition\s*=\s*)?[\w.]+\s*[^=\s\w.])"
    r"|(?:skip[iI]f|xfail)\(\s*(?:condition\s*=\s*)?(?:True|1|not False|[\"']True[\"'])\s*[,)]"
    r"|skipUnless\(\s*(?:False|0)\s*[,)])"
    r"|\bparametrize\(\s*(?:\"[^\"]*\"|'[^']*')\s*,\s*(?:\[\s*\]|\(\s*\))|\b__test__\s*=\s*False"
)
_PER_CASE = re.compile(r"marks\s*=\s*\[?\s*[\w.]+")
_SKIPS_ALL = re.compile(r"def set[uU]p\w*\(\w+\):\s+(?:self\.skipTest|pytest\.skip|raise [\w.]*SkipTest)")
_SETTINGS = re.compile(r"pytestmark\b|__test__\b|pytest\.skip\(")
_DEFINITIONS = ("function_definition", "class_definition", "decorated_definition")


def tests(source: Source) -> Iterator[Declared]:
    statements = parts(source.root)
    first = statements[0].start_point[0] if statements and statements[0].type in _DEFINITIONS else None
    skips = {
        text(field(one, "left"))
        for node in statements
        for one in parts(node)[:1]
        if one.type == "assignment" and _SKIPS.search(text(one))
    }
    settings = _settings(statements)
    own = Heading(comments=source.top(first), doc=_docstring(statements), markers=settings, flaw=_flaw(settings, set()))
    return _within(source, statements, (own,), "", skips)


def _within(
    source: Source, statements: list[Node], around: tuple[Heading, ...], prefix: str, skips: set[str]
) -> Iterator[Declared]:
    nodes = [(node, field(node, "definition") or node) for node in statements if node.type in _DEFINITIONS]
    last = {text(field(definition, "name")): node for node, definition in nodes}  # it replaces the others
    for node, definition in nodes:
        name = text(field(definition, "name"))
        is_class = definition.type == "class_definition"
        if not is_class and not name.startswith("test"):
            continue
        body = parts(field(definition, "body"))
        markers = text(node)[: definition.start_byte - node.start_byte] if node != definition else ""
        heading = Heading(
            title=name,
            comments=f"{source.above(node)}\n{source.below(definition)}",
            doc=_docstring(body),
            markers=(markers := markers + _settings(body) if is_class else markers),
            flaw=NEVER_RUN
            if last[name] != node or "fixture" in markers.replace("usefixtures", "").split("(")[0]
            else _flaw(markers, skips),
        )
        if not is_class:
            yield Declared(prefix + name, line(definition), (*around, heading), definition)
            continue
        bases = text(field(definition, "superclasses"))
        is_inherited = (
            re.search(rf"class \w+\([^)]*\b{re.escape(name)}\b".encode(), source.contents)
            if not name.startswith("Test")
            else None
        )
        has_init = any(text(field(one, "name")) == "__init__" for one in body)
        if not (bases.strip("()") not in ("", "object") or is_inherited or (name.startswith("Test") and not has_init)):
            heading = structs.replace(heading, flaw=NEVER_RUN)
        elif _SKIPS_ALL.search(text(definition)):
            heading = structs.replace(heading, flaw=SKIPPED)
        yield from _within(source, body, (*around, heading), f"{prefix}{name}::", skips)


def _docstring(statements: list[Node]) -> str:
    first = statements[0].named_children[0] if statements and statements[0].type == "expression_statement" else None
    return text(first).lstrip("rRuU").strip("\"'") if first and first.type == "string" else ""


def _settings(statements: list[Node]) -> str:
    return "\n".join(
        code for one in statements if one.type == "expression_statement" and _SETTINGS.match(code := text(one))
    )


def _flaw(markers: str, skips: set[str]) -> str:
    is_skipped = markers and (
        _SKIPS.search(_PER_CASE.sub("", markers)) or skips.intersection(re.findall(r"@(\w+)", markers))
    )
    return SKIPPED if is_skipped else ""
