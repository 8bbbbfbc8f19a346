"""This module tells whether a test was only about private code that the change removed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from tree_sitter import Node

from assay.code_gate.edits.declarations import Declaration, declarations
from assay.code_gate.edits.demands import Demand, claim_of
from assay.code_gate.edits.inputs import bound_by, names_in
from assay.code_gate.edits.outline import Outline
from assay.code_gate.edits.privacy import Files, is_private
from assay.code_gate.edits.source_changes import SourceChanges
from assay.code_gate.files.excerpt import LARGE
from assay.code_gate.files.languages import CODE
from assay.project.syntax import (
    CALLS,
    FUNCTIONS,
    ancestors,
    arguments_of,
    callee,
    field,
    first_part,
    is_name,
    parts,
    text,
    walk,
)

_COMBINES = re.compile(r"\w+_operator|(?:binary|unary|parenthesized)_expression|tuple|list|array|block|\w+_statement")


class DeadCode:
    """`before` and `after` give the project's source, manifests and manual. They are read only if code was removed."""

    def __init__(self, source: SourceChanges, before: Callable[[], Files], after: Callable[[], Files]) -> None:
        self._source = source
        self._read_before = cache(before)
        self._read_after = after
        self._declared: dict[str, set[str]] = {}
        self._is_live: dict[str, bool] = {}
        self._privacy: dict[Declaration, bool] = {}

    def named_in(self, *code: Node, set_up: Iterable[Node] = ()) -> set[str]:
        """Returns the private, removed names that the code uses. The `set_up` may show whose methods it calls."""
        if not self._removed:
            return set()
        uses = [use for node in code for use in walk(node) if is_name(use) and text(use) in self._removed]
        names = {text(use) for use in uses if _is_a_member(use) or self._is_declared_outside(use)}
        gone = {name for name in names if not self._exists(name) and all(map(self._is_private, self._removed[name]))}
        # Another class may still have a method of the same name.
        owners = gone.union(*(self.named_in(hook) for hook in set_up))
        return gone | {name for name in names if any(entry.owner in owners for entry in self._removed[name])}

    def named_by(self, demand: Demand, file: Outline) -> set[str]:
        return self.named_in(*demand.code, set_up=file.scopes.set_up_of(demand.site))

    def is_about_live_code(self, demand: Demand, file: Outline) -> bool:
        """Each side of the claim is about the last of the project's functions that it goes through."""
        dead = self.named_by(demand, file)
        site = demand.site
        claim = claim_of(demand.assertion) if site == demand.assertion.site else [site]
        operands = (operand for part in claim for operand in _operands(part, site))
        sides = (file.scopes.leading_to([operand], site, demand.unit.holding(site)) for operand in operands)
        return any(self._ends_in_live_code(side, dead) for side in sides)

    def ends_in_live_code(self, code: Node) -> bool:
        return self._ends_in_live_code([code], self.named_in(code))

    def _ends_in_live_code(self, code: list[Node], dead: set[str]) -> bool:
        variables = {name for node in code for name in bound_by(node)}
        last_call = first_part(code[-2]) if code[1:] and code[-2].type == "expression_statement" else None
        if last_call and _called(last_call) in dead and not variables.isdisjoint(names_in(last_call)):
            return False  # the claim is about what that call did to an object
        uses = [
            (position, node.end_byte, name)
            for position, statement in enumerate(code)
            for node in walk(statement)
            if (name := _called(node) or (text(node) if is_name(node) else ""))
            if name in dead or name in self._retired or (node.type in CALLS and self._exists(name))
        ]
        if not uses or (last := max(uses)[2]) in dead:
            return False
        # A constructor or an error class only spells a value, unless it is given what the dead code made.
        is_a_value = last[0].isupper() and not self._is_go and last not in self._retired
        return not is_a_value or any(name in dead or not name[0].isupper() for _, _, name in uses)

    def _is_declared_outside(self, use: Node) -> bool:
        """A test's own variable may have the name of a removed function or field."""
        functions = [holder for holder in ancestors(use) if holder.type in FUNCTIONS]
        is_local = functions and any(text(use) in bound_by(node) for node in walk(functions[-1]))
        return not is_local and any(not entry.owner for entry in self._removed[text(use)])

    @cached_property
    def _is_go(self) -> bool:
        return any(entry.path.endswith(".go") for entry in self._source.removed)

    @cached_property
    def _removed(self) -> dict[str, list[Declaration]]:
        removed = defaultdict(list)
        for entry in self._source.removed:
            removed[entry.name].append(entry)
        return dict(removed)

    @cached_property
    def _retired(self) -> set[str]:
        """Returns the public names that are gone. A person decides about those."""
        return {entry.name for entry in self._source.removed if not entry.owner and not self._is_private(entry)}

    @cached_property
    def _after(self) -> Files:
        return self._read_after()

    def _exists(self, name: str) -> bool:
        if name not in self._is_live:
            paths = (path for path, code in self._after.items() if path.endswith(CODE) and name.encode() in code)
            self._is_live[name] = any(self._may_declare(path, name) for path in paths)
        return self._is_live[name]

    def _may_declare(self, path: str, name: str) -> bool:
        """A large file is not parsed, so any mention of the name counts."""
        if len(code := self._after[path]) > LARGE:
            return re.search(rb"\b%s\b" % re.escape(name.encode()), code) is not None
        return name in self._names_in(path)

    def _names_in(self, path: str) -> set[str]:
        if path not in self._declared:
            self._declared[path] = {
                entry.name for entry in declarations(path, self._after[path]) if not entry.is_parameter
            }
        return self._declared[path]

    def _is_private(self, entry: Declaration) -> bool:
        if entry not in self._privacy:
            self._privacy[entry] = is_private(entry, self._read_before)
        return self._privacy[entry]


def _is_a_member(name: Node) -> bool:
    return name.prev_sibling is not None and name.prev_sibling.type == "."


def _called(node: Node) -> str:
    return callee(node).rpartition(".")[2] if node.type in CALLS else ""


def _operands(node: Node, site: Node) -> Iterator[Node]:
    """Takes a claim apart at its operators, and at the assertion's own calls."""
    if _COMBINES.fullmatch(node.type):
        yield from (operand for part in parts(node) for operand in _operands(part, site))
    elif node.type in CALLS and (node.start_byte == site.start_byte or _called(node).endswith(("Equal", "Diff"))):
        calls = (inner for inner in walk(node, ("arguments", "argument_list")) if inner.type in CALLS)
        yield from (operand for call in calls for given in arguments_of(call) for operand in _operands(given, site))
    else:
        yield field(node, "right") or node
