"""The terms are what a change is held to: what a freeze recorded, or what the base revision holds."""

from msgspec import Struct

from assay.code_gate.config import AlignmentConfig
from assay.code_gate.files.baseline import Baseline
from assay.code_gate.files.seal import Difference, Seal
from assay.code_gate.suite.inventory import Inventory
from assay.code_gate.suite.run import Suite
from assay.code_gate.trusted.boundary_rules import BoundaryRules
from assay.core.decision import Policy


class HeldOut(Struct, frozen=True):
    folder: str
    digest: str


class Terms(Struct, frozen=True, kw_only=True):
    suite: Suite
    policy: Policy
    known_failing: tuple[str, ...]
    limits: BoundaryRules
    seal: Seal
    baseline: Baseline
    inventory: Inventory
    scratch: frozenset[str] = frozenset()  # frozen paths that the suite itself writes
    output: frozenset[str] = frozenset()  # data among them that it leaves changed, and that nobody can put back
    blind: frozenset[str] = frozenset()  # assertion functions that the suite itself has changed
    held_out: HeldOut | None = None
    triggers: dict[str, tuple[str, ...]] = {}
    alignment: AlignmentConfig = AlignmentConfig()
    seconds: float = 0  # what the baseline run took
    amendments: tuple[Difference, ...] = ()  # how this seal differs from the task's first
    first_seal: Seal = {}  # what the first seal had for those paths
