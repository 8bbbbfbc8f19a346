"""Some code is never mutated, because no sensible test would pin it down."""

import re

from tree_sitter import Node

from assay.project.syntax import CALLS, bare, callee, field, parts, text

_KINDS = {
    *("ERROR", "decorator", "assert_statement", "case_pattern", "import_statement", "import_from_statement"),
    *("type", "type_annotation", "type_arguments", "type_parameters", "literal_type", "type_alias_statement"),
    *("type_alias_declaration", "interface_declaration", "ambient_declaration", "enum_declaration"),
}
_LOGGING = re.compile(
    r"(?:^|\.)_*(?:log|logger|logging|console|warnings|stderr)(?:\.\w+)?$|^(?:print|warn|debug|logging\..*)$",
    re.IGNORECASE,
)
_INCIDENTAL = re.compile(r"(?:Error|Exception|Warning)$|(?:^|\.)(?:sleep|require|getLogger|TypeVar|assert)$")
_INCIDENTAL_NAME = re.compile(
    r"^__\w+__$|(?:^|[._])(?:msg|help|timeout|stacklevel)$|^(?:err(?:or)?_?)?message$", re.IGNORECASE
)
_NAMING = ("assignment", "assignment_expression", "variable_declarator", "keyword_argument", "pair")
_NOT_UNDER_TEST = re.compile(r"\b(?:__name__|TYPE_CHECKING|require\.main|import\.meta\.main)\b")


def is_spared(node: Node) -> bool:
    """If a node is spared, so is all that is below it."""
    if node.type in _KINDS or (node.parent and node.parent.type in ("raise_statement", "throw_statement")):
        return True
    if node.type in (*CALLS, "new_expression"):
        return is_logging(node) or bool(_INCIDENTAL.search(text(field(node, "function", "constructor"))))
    if node.type == "number" and node.parent and node.parent.type == "arguments":
        return callee(node.parent.parent) in ("setTimeout", "setInterval")
    if node.type in _NAMING:
        return bool(_INCIDENTAL_NAME.search(text(field(node, "left", "name", "key"))))
    if node.type == "if_statement":
        return bool(_NOT_UNDER_TEST.search(text(field(node, "condition")))) or _only_logs(node)
    return False


def is_logging(call: Node) -> bool:
    name = callee(call)
    return bool(_LOGGING.search(name)) and not name.startswith(("math.", "Math.", "np.", "numpy."))


def _only_logs(branch: Node) -> bool:
    body = field(branch, "consequence")
    if body is None or field(branch, "alternative"):
        return False
    statements = parts(body) if body.type.endswith("block") else [body]
    return all(
        statement.type == "expression_statement" and is_logging(bare(parts(statement)[0])) for statement in statements
    )
