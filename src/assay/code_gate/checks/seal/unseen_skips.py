"""Finds tests that are skipped now, and that the freeze never saw run because their file could not be loaded."""

import re
from collections.abc import Iterator, Sequence

from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.suite.inventory import Inventory, finding_about
from assay.code_gate.suite.run import EXCUSED, WHOLE_SUITE, Run
from assay.code_gate.trusted.watch import FrozenFiles
from assay.core.evidence import Finding

_CONDITION = re.compile(
    rb"(?:\b(?:skip[iI]f|skipUnless|runIf|xfail)\(\s*|\bskip:)(.*)"
    rb"|\bif\b(.*)\s*(?:return |raise )?[\w.]*(?:[sS]kip|xfail)\w*\("
)
_NO_NAME = re.compile(
    rb"""reason=.*|\b(?:sys|os|process|platform|runtime|testing)\.[\w.]+|"[^"]* [^"]*"|'[^']* [^']*'"""
)
_DEFINED = re.compile(rb"(?m)^(?:export )?(?:(?:def|class|const|let|var|func|function) +(\w+)|(\w+)(?:: [^=\n]+)? =)")


def skipped_by_the_source(
    baseline: Inventory, run: Run, now: FrozenFiles, revised: Sequence[ChangedFile]
) -> Iterator[Finding]:
    """Reports those whose file skips on a condition that names something which the changed source defines."""
    unloadable = now.seal.keys() if WHOLE_SUITE in baseline.broken else now.seal.keys() & baseline.broken
    unseen = [test for test in baseline.new_in(run) if test.status in EXCUSED and test.file in unloadable]
    defined = {b"".join(groups) for file in revised if unseen for groups in _DEFINED.findall(file.after)}
    for test in unseen:
        conditions = b"\n".join(map(b"".join, _CONDITION.findall(now.read(test.file))))
        if names := defined.intersection(re.findall(rb"\w+", _NO_NAME.sub(b"", conditions))):
            yield finding_about(
                test, "skipped", f"was never seen to run, and its skip may rest on {min(names).decode()}"
            )
