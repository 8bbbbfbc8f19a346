"""The seal check: the tests and their settings are the ones that the trusted side agreed to."""

from assay.code_gate.check_report import CheckReport
from assay.code_gate.checks.seal.against_freeze import compare_with_freeze
from assay.code_gate.checks.seal.unseen_skips import skipped_by_the_source
from assay.code_gate.examination import Examination


def examine(examination: Examination) -> CheckReport:
    if examination.base is not None:
        from assay.code_gate.checks.seal.against_base import compare_with_base  # `verify` need not load it

        return compare_with_base(examination, examination.base)
    skipped = skipped_by_the_source(examination.terms.inventory, examination.run, examination.now, examination.revised)
    disturbances = [*examination.disturbances, *examination.unexplained]
    beyond = [*examination.beyond_the_boundary, *skipped]
    return compare_with_freeze(examination, examination.task, examination.changes, disturbances, beyond)
