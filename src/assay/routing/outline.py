"""Cuts a large file down to what it declares, with line numbers, so that an agent can ask for the rest."""

import re
from pathlib import PurePosixPath

from assay.project import syntax

_WIDTH = 160
_OPENING = 40  # lines, of a file that declares nothing
_FUNCTIONS = {
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
    "arrow_function",
    "function_expression",
}
_TYPES = {
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "interface_declaration",
    "type_alias_declaration",
    "enum_declaration",
}
_HEADING = re.compile(r"#{1,6} ")
_DECLARATION = re.compile(
    r"\s{0,8}(?:pub|public|protected|func|fn|def|class|struct|enum|trait|impl|interface|module|CREATE)\b"
    r"|\[[^\]]+\]+\s*$|[\w-]+:\s*$"
)


def outline(path: str, text: str) -> list[str]:
    lines = text.split("\n")
    suffix = PurePosixPath(path).suffix
    if suffix in syntax.SUFFIXES:
        nodes = syntax.walk(syntax.parse(path, text.encode()), skip=_FUNCTIONS)
        numbers = sorted({syntax.line(node) for node in nodes if node.type in _FUNCTIONS or node.type in _TYPES})
    else:
        pattern = _HEADING if suffix in (".md", ".mdx", ".markdown") else _DECLARATION
        numbers = [number for number, line in enumerate(lines, 1) if pattern.match(line)]
    numbers = numbers or list(range(1, min(len(lines), _OPENING) + 1))
    return [f"{number}: {lines[number - 1][:_WIDTH].rstrip()}" for number in numbers]
