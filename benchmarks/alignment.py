"""`assay align` on 1,000 requirements and 10,000 tests, beside pytest's collection of that suite."""

import sys
import tempfile
from pathlib import Path

from measuring import ASSAY, measure, medians, report, write

REQUIREMENTS = 1000
TESTS_EACH = 10
PER_FILE = 5
ROUNDS = 5
REQUIREMENT = """  - id: REQ-{0}
    description: Orders of kind {0} are totalled
    acceptance_criteria:
      - {{id: AC-{0}.0, given: an order, when: it is totalled, then: its lines are summed}}
      - {{id: AC-{0}.1, given: a voucher, when: it is totalled, then: the voucher is taken off}}
"""
TEST = """
# @covers AC-{0}.{2}
def test_kind_{0}_totals_its_lines_{1}():
    order = [{0}, {1}]
    got = total(order)
    {3}
"""
CHECKS = ("assert got == {}", "same(got, {})")
HEAD = "from orders import total\n\ndef same(got, wanted):\n    assert got == wanted\n"


def files():
    yield "orders.py", "total = sum\n"
    yield "specification.yaml", "requirements:\n" + "".join(map(REQUIREMENT.format, range(REQUIREMENTS)))
    for first in range(0, REQUIREMENTS, PER_FILE):
        cases = ((kind, at) for kind in range(first, first + PER_FILE) for at in range(TESTS_EACH))
        tests = (TEST.format(kind, at, at % 2, CHECKS[at % 2].format(kind + at)) for kind, at in cases)
        yield f"tests/test_{first}.py", HEAD + "".join(tests)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder, files())
        collect = (sys.executable, "-m", "pytest", "--collect-only", "-q")
        measure(collect, folder)  # so that the peer has its bytecode
        own, memory, peer, _ = medians(
            (*measure((*ASSAY, "align"), folder), *measure(collect, folder)) for _ in range(ROUNDS)
        )
    met = report("align", own / peer, 1, "x", f"{own:.1f} s beside {peer:.1f} s")
    return 0 if report("align, peak memory", memory, 300, " MB", "10,000 tests") and met else 1


if __name__ == "__main__":
    sys.exit(main())
