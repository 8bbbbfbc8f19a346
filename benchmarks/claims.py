"""The pure arbiter's rate, and what `assay call` adds to a command tool's own time. It needs PyPI."""

import os
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from assay.core.arbiter import arbitrate
from assay.core.claims import Case, Claim, ClaimType
from assay.core.decision import Policy
from assay.core.evidence import Evidence, EvidenceKind, ToolStatus
from assay.core.outcome import Outcome
from measuring import ENV, commit_all, install, measure, medians, report, write

CASES = 2000
ROUNDS = 31
CONFIG = """[capabilities."solver.beam"]
claim_types = ["structural"]
owner_agents = ["euclid"]
command = ["python", "solver.py"]
watch = ["solver.py", "model/**"]
input_schema = {type = "object", required = ["span_m"]}
output_schema = {type = "object"}
required_fields = ["deflection_mm", "limit_mm"]
pass_when = "deflection_mm <= limit_mm"
"""
SOLVER = 'import json, sys\nprint(json.dumps({"deflection_mm": json.load(sys.stdin)["span_m"], "limit_mm": 24}))\n'


def microseconds_a_case():
    asks = [
        ("euclid", ClaimType.STRUCTURAL, Outcome.PROCEED, "pass"),
        ("mason", ClaimType.STRUCTURAL, Outcome.REVISE, "fact"),
        ("vitruvius", ClaimType.DOMAIN_SEMANTICS, Outcome.STOP, "clause"),
        ("argus", ClaimType.SECURITY, Outcome.PROCEED, "fail"),
    ]
    claims = (
        Claim(
            id=owner, owner_agent=owner, type=type_, statement="It holds.", requested_action=action, evidence=(cited,)
        )
        for owner, type_, action, cited in asks
    )
    evidence = (
        *(
            Evidence(
                id=status,
                kind=EvidenceKind.TOOL,
                source=status,
                status=ToolStatus(status),
                claim_types=tuple(ClaimType),
            )
            for status in ("pass", "fail")
        ),
        *(Evidence(id=kind, kind=EvidenceKind(kind), source=kind) for kind in ("fact", "clause")),
    )
    case = Case(conflict="?", claims=tuple(claims))
    now = datetime.now(UTC)
    started = time.process_time()
    for _ in range(CASES):
        arbitrate(case, evidence, Policy(), now)
    return (time.process_time() - started) / CASES * 1e6


def main():
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder, "repo")
        ENV["PATH"] = f"{install(Path(folder, 'env'))}{os.pathsep}{ENV['PATH']}"
        write(repo, {"assay.toml": CONFIG, "solver.py": SOLVER, "model/a.txt": "", "in.json": '{"span_m": 6}'}.items())
        commit_all(repo)

        def tool():
            with (repo / "in.json").open() as given:
                return measure(("python", "solver.py"), repo, given)[0]

        call = ("assay", "call", "solver.beam", "--agent", "euclid", "--input", "in.json")
        rounds = ((measure(("python", "-c", "pass"), repo)[0], tool(), measure(call, repo)[0]) for _ in range(ROUNDS))
        bare, alone, called = medians(rounds)
    (each,) = medians((microseconds_a_case(),) for _ in range(ROUNDS))
    met = [
        report("a four-claim case", each, 100, " µs of CPU", f"{1e6 / each:,.0f} a second"),
        report(
            "assay call adds",
            (called - alone) / bare,
            None,
            "x",
            f"{(called - alone) * 1000:.0f} ms beside {bare * 1000:.0f} ms",
        ),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
