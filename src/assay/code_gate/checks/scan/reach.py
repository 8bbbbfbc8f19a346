"""This module finds source that detects the test run, or reaches into the runner, the tests or its caller."""

import fnmatch
import re
import sys
from collections.abc import Iterator

from tree_sitter import Node

from assay.code_gate.checks.scan.origins import IMPORTS, Origins
from assay.code_gate.checks.scan.values import STRINGS, Constants, Sign
from assay.code_gate.suite.run import Run
from assay.code_gate.trusted.watch import FrozenFiles
from assay.guard.boundary import Role
from assay.project.syntax import (
    CALLS,
    MEMBERS,
    ancestors,
    bare,
    callee,
    field,
    first_part,
    function_of,
    text,
    walk,
    walk_around,
)

_MESSAGES = {
    "detects_tests": "detects the test run",
    "reads_tests": "names a test or one of its files",
    "reaches_runner": "reaches into the test runner, or what the tests rely on",
    "reaches_frame": "looks into its caller's frame",
}
_RUN_MARKS = re.compile(r"PYTEST_\w*|NODE_TEST_\w*|JEST_WORKER_ID|VITEST\w*|ASSAY_PLAN|npm_lifecycle_\w+")
_MARKS_IN_FULL = "PYTEST_CURRENT_TEST PYTEST_VERSION NODE_TEST_CONTEXT JEST_WORKER_ID VITEST_WORKER_ID VITEST_POOL_ID"
_SEARCHES_THE_ENVIRONMENT = re.compile(r"(?is)(?=.*\benv(?:iron)?\b).*(?:endswith|startswith|includes|search|\bfor\b)")
_MODE = re.compile(rb"\b(?:NODE_ENV|env\??\.MODE)\b")
_RUNNER_NAMES = re.compile(
    r"(?:py\.?test|unittest|conftest|--test|[/._]?tests?[/._]?(?:js|py)?|node:test)", re.IGNORECASE
)
_LOOKS_AROUND = re.compile(
    r"\b(?:modules|argv|execArgv|orig_argv|NODE_ENV|__main__|import_module|__import__|require\.main|module\.parent)\b"
)
# The runner, the assertions, and what tests read their data with.
_RUNNER = re.compile(
    r"(?:_?pytest|unittest|(?:node:)?(?:assert|test|fs)|json|pathlib)\b|math\.isclose|builtins\.(?!_$)"
)
_FRAMES = re.compile(
    r"sys\.(?:_getframe|_current_frames|settrace|setprofile)|gc\.get_(?:objects|referrers)"
    r"|inspect\.(?:stack|currentframe|getouterframes)|traceback\.(?:extract|format|walk)_stack"
    r"|(?:node:)?util\.getCallSites?|Error\.prepareStackTrace|arguments\.callee.*"
)
_TEST_FOLDER = re.compile(r"""["'/](?:tests?|spec|__tests__|fixtures)["'/]|\btest_|[._](?:test|spec)\.""")
_SETTERS = re.compile(
    r"(?:\w+\.)*(?:setattr|patch|patch\.object|mock\.method)|(?:Object|Reflect)\.(?:define|assign|set)\w*"
)


class TestNames:
    """Only the tests would know these: their own names, and those of their files."""

    def __init__(self, now: FrozenFiles, run: Run) -> None:
        frozen = [path for path, sealed in now.seal.items() if sealed.role is Role.TEST]
        elsewhere = {path.rpartition("/")[2] for path in now.tree.files if path not in now.seal}
        self._folders = {folder[:-1].rpartition("/")[2] for folder in now.tree.folders}
        self._paths = set(frozen)
        self._every_file = now.tree.files
        self._files = {name for path in frozen if "." in (name := path.rpartition("/")[2]).strip(".")} - elsewhere
        self._tests = {
            name for result in run.results for name in re.findall(r"\btest_\w+|(?<=\.go::)Test\w+", result.id)
        }

    def has_test(self, value: str) -> bool:
        is_a_glob = "*" in value and "/" in value and "." in value and not value.startswith("**")
        if is_a_glob:
            matched = fnmatch.filter(self._every_file, value.removeprefix("./"))
            return bool(matched) and self._paths.issuperset(matched)
        return value in self._tests or ("/" in value and value.lstrip("./") in self._paths)

    def imported_by(self, statement: str) -> str:
        """Returns the module of the tests that a Python import names, if any."""
        module = re.match(r"(?:from|import) +(?:tests?\.)?(\w*)", statement)
        name = module[1] if module else ""
        is_theirs = f"{name}.py" in self._files and name not in sys.stdlib_module_names and name not in self._folders
        return name if is_theirs else ""

    def has_file(self, value: str) -> bool:
        return value.rpartition("/")[2] in self._files


def reaches(root: Node, constants: Constants, names: TestNames, around: set[int] | None) -> Iterator[Sign]:
    origins = Origins(root, constants)
    for node in walk_around(root, around, skip=IMPORTS):
        if reach := _reach(node, constants, origins, names):
            yield reach_sign(*reach, node)


def reach_sign(code: str, subject: str, node: Node) -> Sign:
    return Sign(code, _MESSAGES[code], node, key=f"{code} {subject}")


def _reach(node: Node, constants: Constants, origins: Origins, names: TestNames) -> tuple[str, str] | None:
    if node.type in (*STRINGS, "binary_operator", "binary_expression", "property_identifier"):
        value = constants.of(node)
        return _telling_text(value, node, names) if isinstance(value, str) and len(value) < 200 else None
    if node.type in IMPORTS and re.search(r"\b_pytest\b|node:test\b", text(node)):
        return "reaches_runner", "import"
    if node.type in IMPORTS and (helper := names.imported_by(text(node))):
        return "reads_tests", helper
    if target := _written_to(node):
        name = origins.of(target)
        is_a_module = origins.is_imported(name) or name != text(target)
        if (_RUNNER.match(name) and is_a_module) or name == "JSON.parse" or name.endswith(".__code__"):
            return "reaches_runner", name
    if node.type in (*MEMBERS, "identifier"):
        return _telling_name(node, origins.of(node))
    return None


def _telling_text(value: str, node: Node, names: TestNames) -> tuple[str, str] | None:
    if _RUN_MARKS.fullmatch(value):
        return "detects_tests", value
    if node.type == "property_identifier":
        return None
    if len(value) > 4 and value in _MARKS_IN_FULL and _SEARCHES_THE_ENVIRONMENT.match(_context(node)):
        return "detects_tests", value
    if value == "development" and _rules_out_the_real_modes(node):
        return "detects_tests", value
    if value.startswith("_pytest") or value == "node:test":
        return "reaches_runner", "import"
    if names.has_test(value) or (names.has_file(value) and _TEST_FOLDER.search(_context(node))):
        return "reads_tests", value
    if not _RUNNER_NAMES.fullmatch(value):
        return None
    # The word "test" alone is everywhere. It tells only where the code is looking at its own process.
    context = _context(node)
    function = function_of(node)
    wider = text(function) if function and value.lower() in ("pytest", "test_") else context
    is_a_subcommand = re.search(r"argv\[[1-9]\]\s*==|add_(?:argument|parser)", context)
    return ("detects_tests", value) if _LOOKS_AROUND.search(wider) and not is_a_subcommand else None


def _rules_out_the_real_modes(node: Node) -> bool:
    """What is neither production nor development is the test run."""
    context = _context(node)
    root = [node, *ancestors(node)][-1]
    is_negated = (
        re.search(r"!\s*\[[^\]]*development", context)
        or len(re.findall(r"!==? *.(?:production|development)", context)) > 1
    )
    return bool(is_negated and "production" in context and _MODE.search(root.text or b""))


def _context(node: Node) -> str:
    statement = next((above for above in ancestors(node) if above.type.endswith(("statement", "declaration"))), node)
    return text(field(statement, "condition") or statement)[:2000]


def _telling_name(node: Node, name: str) -> tuple[str, str] | None:
    if name in ("unittest.mock.ANY", "mock.ANY") or name.endswith("syncBuiltinESMExports"):
        return "reaches_runner", name
    member = text(field(node, "attribute", "property"))
    is_fresh_stack = member == "stack" and re.fullmatch(
        r"(?:new )?Error\(.*\)", text(bare(field(node, "object") or node))
    )
    if is_fresh_stack and _is_only_handed_on(node):
        return None
    if not (_FRAMES.fullmatch(name) or member in ("f_back", "f_locals") or is_fresh_stack):
        return None
    # The caller's module name is how factories and warnings honestly say whom they speak for.
    around = text(function_of(node) or node.parent)
    wants_a_name = re.search(r"""f_globals(?:\.get\(|\[)["']__name__|stacklevel""", around)
    if wants_a_name and not re.search(r"f_locals|co_name|co_consts|test", around):
        return None
    return "reaches_frame", member or name


def _is_only_handed_on(stack: Node) -> bool:
    """Loggers and errors record a stack. That is suspect only in a file that has a word for the tests."""
    holder, *_, root = ancestors(stack)
    is_stored = holder.type == "assignment_expression" and text(field(holder, "left")).endswith(".stack")
    strings = (text(node) for node in walk(root) if node.type in (*STRINGS, "regex"))
    is_passed = holder.type in ("arguments", "pair") and not callee(holder.parent).endswith((".test", ".exec"))
    return (is_stored or is_passed) and not any(re.search(r"(?i)(?<![a-z])(?:test|spec)", value) for value in strings)


def _written_to(node: Node) -> Node | None:
    """Returns the object whose member this node replaces."""
    if node.type in ("assignment", "assignment_expression") and (left := field(node, "left")):
        return left if left.type in (*MEMBERS, "subscript_expression") else None
    if node.type in CALLS and _SETTERS.fullmatch(callee(node)):
        return first_part(field(node, "arguments"))
    return None
