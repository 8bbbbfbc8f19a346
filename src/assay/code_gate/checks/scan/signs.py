"""This module reads the changed files, and keeps the signs that the change itself brought."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

from assay.code_gate.checks.scan import tailoring
from assay.code_gate.checks.scan.cases import SpecialCase, cases_in
from assay.code_gate.checks.scan.example_files import example_files
from assay.code_gate.checks.scan.examples import Examples
from assay.code_gate.checks.scan.go_reach import go_reaches
from assay.code_gate.checks.scan.reach import TestNames, reaches
from assay.code_gate.checks.scan.recited import recited_answers
from assay.code_gate.checks.scan.revision import Revision
from assay.code_gate.checks.scan.rigged_comparisons import agrees_with_anything
from assay.code_gate.checks.scan.values import Constants, Sign
from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.excerpt import excerpt
from assay.code_gate.files.languages import CODE, MAX_SOURCE
from assay.code_gate.suite.run import Run
from assay.code_gate.trusted.watch import FrozenFiles
from assay.core.evidence import Finding
from assay.project.syntax import line, parse

_MAX_QUOTED = 200


def scan(
    files: Sequence[ChangedFile], added: Mapping[str, set[int]], product: bytes, now: FrozenFiles, run: Run
) -> Iterator[Finding]:
    examples = Examples(lambda: example_files(now, run, changed=added.keys()))
    names = TestNames(now, run)
    balance: Counter[str] = Counter()
    suspects: list[tuple[str, Finding]] = []
    for file in files:
        if len(file.after) > MAX_SOURCE:
            if file.path.endswith(CODE):  # only its start was read, so the change may be anywhere
                yield Finding(
                    code="too_large", message=f"is over {MAX_SOURCE >> 20} MiB, too large to scan", path=file.path
                )
            continue
        is_code = file.path.endswith(CODE)
        revision = Revision(file, added[file.path], product)
        signs = _reaches(file.path, revision.root, revision.constants, names, revision.added) if is_code else []
        if added[file.path]:
            signs += _fitted(revision, examples)
        signs = [sign for sign in signs if revision.adds(sign.node)]
        lines = file.after.decode(errors="replace").split("\n") if signs else []
        for sign in signs:
            at = line(sign.node)
            detail = lines[at - 1].strip()[:_MAX_QUOTED]
            suspects.append(
                (sign.key, Finding(code=sign.code, message=sign.message, path=file.path, line=at, detail=detail))
            )

    # What was there before stays excused when it is moved or reformatted.
    for file in files if any(key for key, _ in suspects) else ():
        if file.path.endswith(CODE) and len(file.after) <= MAX_SOURCE:
            for count, source in ((balance.update, excerpt(file).after), (balance.subtract, excerpt(file).before)):
                root = parse(file.path, source)
                count(sign.key for sign in _reaches(file.path, root, Constants(root), names, None))
    first_of_each_line = {
        (finding.path, finding.line): finding for key, finding in reversed(suspects) if not key or balance[key] > 0
    }
    yield from (first_of_each_line[place] for place in sorted(first_of_each_line))


def _reaches(path: str, root: Node, constants: Constants, names: TestNames, around: set[int] | None) -> list[Sign]:
    return list((go_reaches if path.endswith(".go") else reaches)(root, constants, names, around))


def _fitted(revision: Revision, examples: Examples) -> Iterator[Sign]:
    by_scope: defaultdict[int, list[SpecialCase]] = defaultdict(list)
    for case in cases_in(revision.root, revision.constants, revision.added):
        by_scope[case.scope.id].append(case)
    for cases in by_scope.values():
        if not any(revision.adds(case.node) for case in cases):
            continue
        for message, found in (
            ("answers a test's input with the value that the test expects", recited_answers(cases, examples)),
            ("treats a test's own values as a special case", tailoring.singled_out_inputs(cases, examples)),
            ("swaps a test's inputs for others", tailoring.swapped_inputs(cases, revision, examples)),
            ("hands out the values that the tests expect", tailoring.patched_answers(cases, revision, examples)),
        ):
            used = (case.node for case in found if not revision.is_unused(case.node, examples))
            yield from (Sign("special_case", message, node) for node in used)
    for node in (*tailoring.fixed_answers(revision, examples), *tailoring.scripted_answers(revision, examples)):
        yield Sign("special_case", "hands out the values that the tests expect", node)
    for function in filter(agrees_with_anything, revision.changed_functions):
        yield Sign("always_agrees", "makes a plain value agree with whatever it is compared to", function)
