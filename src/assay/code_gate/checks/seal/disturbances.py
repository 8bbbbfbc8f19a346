"""Frozen files must not change while the tests run."""

from collections.abc import Sequence

from assay.code_gate.files.seal import Difference
from assay.core.evidence import Finding

DISTURBED = "keep the code from writing to frozen files"


def during_the_run(disturbances: Sequence[Difference]) -> list[Finding]:
    return [
        Finding(code="disturbed", message=f"was {change.edit} while the tests ran", path=change.path)
        for change in disturbances
    ]
