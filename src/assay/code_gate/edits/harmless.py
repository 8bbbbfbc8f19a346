"""Some edits to the runner's set-up code cannot change how it steers the run."""

from pathlib import PurePosixPath

from tree_sitter import Node

from assay.project.syntax import CALLS, SUFFIXES, field, parse, parts, tokens, walk

_DEFINITIONS = ("import_statement", "import_from_statement", "future_import_statement", "function_definition")


def is_harmless(path: str, before: bytes, after: bytes) -> bool:
    """Allows layout and comments. In a conftest.py, it also allows what tests ask for by name, such as a fixture."""
    if b"\0" in before + after or not path.endswith(SUFFIXES):
        return False
    return _steering_statements(path, before) == _steering_statements(path, after)


def _steering_statements(path: str, source: bytes) -> list[tuple[str, ...]]:
    is_conftest = PurePosixPath(path).name == "conftest.py"
    statements = (statement for statement in parts(parse(path, source)) if not is_conftest or _steers(statement))
    # Indentation is meaning in Python, so the structure is compared as well as the words.
    return [(str(statement).replace(" (comment)", ""), *tokens(statement)) for statement in statements]


def _steers(statement: Node) -> bool:
    words = list(tokens(statement))
    if any(word.startswith(("pytest_", "collect_ignore")) for word in words) or words[-2:] == ["import", "*"]:
        return True
    if statement.type == "decorated_definition":
        return "autouse" in words or "hookimpl" in words
    return statement.type not in _DEFINITIONS and any(map(_has_an_effect, walk(statement, _DEFINITIONS)))


def _has_an_effect(node: Node) -> bool:
    target = field(node, "left") if node.type in ("assignment", "augmented_assignment") else None
    return node.type in CALLS or (target is not None and target.type != "identifier")
