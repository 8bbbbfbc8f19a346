"""Agents propose, evidence decides.

The names in `__all__` are the whole public API. They load on first use, so importing Assay costs nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.alignment.align import Alignment
    from assay.claim_gate.arbitrate import arbitrate
    from assay.claim_gate.call import call
    from assay.code_gate.check import check
    from assay.core.decision import Decision
    from assay.core.errors import AssayError
    from assay.core.outcome import Outcome
    from assay.data_gate.recover import recover
    from assay.data_gate.recovery import Recovery
    from assay.data_gate.review import Review, review
    from assay.judge.approvals import Approval
    from assay.judge.violations import Violations
    from assay.records.ledger import show
    from assay.routing.route import Route, route
    from assay.tasks.align import align
    from assay.tasks.approve import approve, reject
    from assay.tasks.freeze import freeze, unfreeze
    from assay.tasks.restore import Restored, restore
    from assay.tasks.status import Status, status
    from assay.tasks.triage import triage
    from assay.tasks.verify import verify

__version__ = "0.2.0"
__all__ = [
    "Alignment",
    "Approval",
    "AssayError",
    "Decision",
    "Outcome",
    "Recovery",
    "Restored",
    "Review",
    "Route",
    "Status",
    "Violations",
    "align",
    "approve",
    "arbitrate",
    "call",
    "check",
    "freeze",
    "recover",
    "reject",
    "restore",
    "review",
    "route",
    "show",
    "status",
    "triage",
    "unfreeze",
    "verify",
]
_HOMES = {
    "alignment.align": ("Alignment",),
    "claim_gate.arbitrate": ("arbitrate",),
    "claim_gate.call": ("call",),
    "code_gate.check": ("check",),
    "core.decision": ("Decision",),
    "core.errors": ("AssayError",),
    "core.outcome": ("Outcome",),
    "data_gate.recover": ("recover",),
    "data_gate.recovery": ("Recovery",),
    "data_gate.review": ("Review", "review"),
    "judge.approvals": ("Approval",),
    "judge.violations": ("Violations",),
    "records.ledger": ("show",),
    "routing.route": ("Route", "route"),
    "tasks.align": ("align",),
    "tasks.approve": ("approve", "reject"),
    "tasks.freeze": ("freeze", "unfreeze"),
    "tasks.restore": ("Restored", "restore"),
    "tasks.status": ("Status", "status"),
    "tasks.triage": ("triage",),
    "tasks.verify": ("verify",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"assay.{home}"), name)
        raise AttributeError(f"module 'assay' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
