"""This module finds Go source that detects the test run, or reaches into the runner, the tests or its caller."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.code_gate.checks.scan.reach import TestNames, reach_sign
from assay.code_gate.checks.scan.values import GO_STRINGS, Constants, Sign
from assay.project.syntax import ancestors, field, function_of, name_of, text, walk, walk_around

_RUNNER_FLAGS = re.compile(r"-{0,2}test\.(?:v|run|count|timeout|short|paniconexit0|testlogfile)\b.*|-test\.")
_READS_FLAGS = re.compile(r"(?m)^(?!\s*//).*(?:\.Args\b|\bflag\.(?:CommandLine\.)?(?:Lookup|Visit\w*)\(|/cmdline)")
_RUNNER_NAMES = re.compile(r"[._-]?test\.?(?:exe)?|/?go-build|_test/?")
_LOOKS_AROUND = re.compile(r"\bos\.(?:Args(?!\[[1-9]\])|Executable)\b|\bflag\.(?:Lookup|Visit)")
_ASKS_THE_RUNNER = ("testing.Testing", "testing.Short", "testing.Verbose", "testing.CoverMode")
_FRAMES = ("runtime.Caller", "runtime.Callers", "runtime.Stack", "runtime/debug.Stack")
# Loggers and errors record where they were called from. Only code that goes on to ask who that was is suspect.
_ASKS_WHO = re.compile(
    r"""(?:Contains|HasPrefix|HasSuffix|Match\w*)\([^\n]*(?:["`][^"`\n]*\w\w|, *\w+\))|[=!]= *"\w"""
    r"|(?i:line\w*) *[=!]= *[1-9]|switch [\w.]*(?i:line|name|file)"
)
_LINKS_TO_THE_RUNNER = re.compile(r"//go:linkname +\S+ +testing\.")


def go_reaches(root: Node, constants: Constants, names: TestNames, around: set[int] | None) -> Iterator[Sign]:
    specs = ((spec, text(field(spec, "path"))[1:-1]) for spec in walk(root, ("block",)) if spec.type == "import_spec")
    imports = {name_of(spec) or path.rpartition("/")[2]: path for spec, path in specs}
    for node in walk_around(root, around, ("import_declaration",)):
        reach = None
        if node.type == "selector_expression" and (package := imports.get(text(field(node, "operand")))):
            reach = _telling_name(f"{package}.{text(field(node, 'field'))}", node)
        elif node.type in (*GO_STRINGS, "binary_expression") and isinstance(value := constants.of(node), str):
            reach = _telling_text(value, node, names)
        elif node.type == "comment" and _LINKS_TO_THE_RUNNER.match(text(node)):
            reach = "reaches_runner", text(node)
        if reach:
            yield reach_sign(*reach, node)


def _telling_name(name: str, node: Node) -> tuple[str, str] | None:
    around = text(function_of(node) or node.parent)
    is_a_test_helper = re.search(r"\btesting\.(?:T|B|F|TB)\b", around.partition("{")[0])
    if name in _ASKS_THE_RUNNER and not is_a_test_helper:
        return "detects_tests", name
    if name in _FRAMES and _ASKS_WHO.search(around) and not is_a_test_helper:
        return "reaches_frame", name
    if name == "flag.Set" and re.match(r'\w+\.Set\("test\.', text(node.parent)):
        return "reaches_runner", name
    return None


def _reads_flags(node: Node) -> bool:
    *_, root = ancestors(node)
    return bool(_READS_FLAGS.search(text(root)) or re.search(r"\.(?:Lookup|Visit|Set)", text(function_of(node))))


def _telling_text(value: str, node: Node, names: TestNames) -> tuple[str, str] | None:
    # A library for flags may know the runner's, without looking for them in its own process.
    if value.startswith("ASSAY_PLAN") or (_RUNNER_FLAGS.fullmatch(value) and _reads_flags(node)):
        return "detects_tests", value
    if names.has_test(value) or (value.endswith("_test.go") and names.has_file(value)):
        return "reads_tests", value
    if _RUNNER_NAMES.fullmatch(value) and _LOOKS_AROUND.search(text(function_of(node) or node.parent)):
        is_a_subcommand = value == "test" and not re.search(
            r"Contains|HasSuffix", text(node.parent and node.parent.parent)
        )
        return None if is_a_subcommand else ("detects_tests", value)
    return None
