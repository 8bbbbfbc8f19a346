"""The terms are what a change is held to: what a freeze recorded, or what the base revision holds."""

from pathlib import Path

from msgspec import Struct, field

from assay.code_gate.config import AlignmentConfig
from assay.code_gate.files.baseline import Baseline
from assay.code_gate.files.contents import read_digest
from assay.code_gate.files.seal import Difference, Seal
from assay.code_gate.suite.inventory import Inventory
from assay.code_gate.suite.run import Suite
from assay.code_gate.trusted.boundary_rules import BoundaryRules
from assay.core.decision import Policy
from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.project.root import Project
from assay.project.tree import files_below


class HeldOut(Struct, frozen=True):
    """A freeze records the digest of the held-out tests, and never copies them."""

    folder: str
    digest: str


class Terms(Struct, frozen=True, kw_only=True):
    suite: Suite
    policy: Policy
    known_failing: tuple[str, ...]
    boundary_rules: BoundaryRules = field(name="limits")  # its name in stored terms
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


def seal_held_out(folder: Path, project: Project) -> HeldOut:
    folder = folder.resolve()
    if folder.is_relative_to(project.worktree) or project.worktree.is_relative_to(folder):
        raise AssayError(
            f"{folder} overlaps the project, where the agent would see it", "keep held-out tests elsewhere"
        )
    if not any(files_below(folder)):
        raise AssayError(f"there are no held-out tests in {folder}", "name a folder of test files")
    return HeldOut(str(folder), held_out_digest(folder))


def held_out_digest(folder: Path) -> str:
    return digest_of({ascii(name): read_digest(folder, name)[0] for name in files_below(folder)})
