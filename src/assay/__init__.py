"""Agents propose, evidence decides.

The names in `__all__` are the whole public API. They load on first use, so importing Assay costs nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.api.claims.routing import Route, route
    from assay.api.claims.settling import arbitrate, call
    from assay.api.code.aligning import Alignment, align
    from assay.api.code.freezing import freeze, unfreeze
    from assay.api.code.judging import Restored, check, restore, verify
    from assay.api.code.standing import Status, status
    from assay.api.code.triage import triage
    from assay.api.data.recovery import recover
    from assay.api.data.recovery_run import Recovery
    from assay.api.data.review import Review, review
    from assay.api.people import approve, reject
    from assay.api.records import show
    from assay.code_gate.tasks.violations import Violations
    from assay.core.decision import Decision
    from assay.core.errors import AssayError
    from assay.core.outcome import Outcome
    from assay.judge.approvals import Approval

__version__ = "0.1.0"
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
    "api.code.aligning": ("Alignment", "align"),
    "api.claims.settling": ("arbitrate", "call"),
    "api.data.recovery": ("Recovery", "recover"),
    "api.data.review": ("Review", "review"),
    "api.claims.routing": ("Route", "route"),
    "api.code.judging": ("Restored", "check", "restore", "verify"),
    "api.code.freezing": ("freeze", "unfreeze"),
    "api.code.standing": ("Status", "Violations", "status"),
    "api.code.triage": ("triage",),
    "api.people": ("Approval", "approve", "reject"),
    "api.records": ("Decision", "show"),
    "core.errors": ("AssayError",),
    "core.outcome": ("Outcome",),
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
