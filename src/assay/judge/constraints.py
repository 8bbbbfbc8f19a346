"""A standing constraint is a person's rule, which gives its outcome to every case that it covers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct, structs

from assay.core.claims import Case, ClaimType
from assay.core.decision import Policy
from assay.core.digest import canonical
from assay.core.errors import AssayError
from assay.core.evidence import Evidence, EvidenceKind
from assay.core.outcome import Outcome
from assay.judge.signatures import sign, signer_of
from assay.ledger.entry import ERASED, EntryKind
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction
from assay.project.cached import cached_property
from assay.project.files import sha256_of
from assay.project.globs import matching
from assay.project.redaction import hide_secrets

_NAMESPACE = "assay-constraint"
_SIGNED_FIELDS = ("id", "project", "text", "outcome", "types", "triggers", "paths", "lifts", "by", "date", "expires")


class Constraint(Struct, frozen=True, kw_only=True):
    """With no types, triggers or paths it covers every case; otherwise those that have any of them."""

    id: str
    project: str
    text: str
    outcome: Outcome
    types: tuple[ClaimType, ...] = ()
    triggers: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    lifts: str | None = None  # set in the entry that ends another
    by: str
    date: datetime
    expires: datetime | None = None
    signer: str | None = None
    signature: bytes | None = None

    @property
    def summary(self) -> str:
        who = f"{self.signer}, signed" if self.signer else f"{self.by}, unsigned"
        return f"{self.text} ({who})"


class Scope:
    """The project that a case is about, and the files that it touches, which are found only if a rule asks."""

    def __init__(self, project: str, paths: Callable[[], Collection[str]], root: Path | None = None) -> None:
        """Given a `root`, an approval binds the contents of the files that made a rule apply."""
        self.project = project
        self._find = paths
        self._root = root
        self._matched: set[str] = set()

    @cached_property
    def _paths(self) -> Collection[str]:
        return self._find()

    def touches(self, globs: Sequence[str], key: str) -> bool:
        matched = matching(globs, self._paths, key) if globs else []
        self.bind(matched)
        return bool(matched)

    def bind(self, paths: Iterable[str]) -> None:
        self._matched.update(paths)

    def triggers(self, rules: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
        return tuple(name for name, globs in rules.items() if self.touches(globs, f"triggers.{name}"))

    def bound(self) -> Iterator[str]:
        """Yields each bound file with its digest, for the case key."""
        if self._root is None:
            return
        for path in self._matched:
            file = self._root / path
            yield f"{path!a} {sha256_of(file) if file.is_file() else 'is gone'}"


def record_constraint(transaction: Transaction, constraint: Constraint) -> None:
    what = f"lifted {constraint.lifts}" if constraint.lifts else constraint.outcome
    summary = f"{what}: {constraint.summary}"
    transaction.append(EntryKind.CONSTRAINT, summary, constraint, id=constraint.id, key=constraint.project)


def sign_constraint(constraint: Constraint, key: Path | None, policy: Policy) -> Constraint:
    constraint = structs.replace(constraint, text=hide_secrets(constraint.text))
    if key is not None:
        constraint = structs.replace(constraint, signature=sign(_signed_bytes(constraint), key, _NAMESPACE))
    constraint = _with_verified_signer(constraint, policy)
    if constraint.signer is None and policy.signers is not None:
        raise AssayError("this project lists its signers, so one of them must sign", "add --key FILE with a listed key")
    return constraint


def constraints_in_force(ledger: Ledger, project: str, policy: Policy, now: datetime) -> list[Constraint]:
    """Returns the oldest first."""
    recorded = [
        _with_verified_signer(entry.read(Constraint), policy) for entry in ledger.newest(EntryKind.CONSTRAINT, project)
    ]
    lifted = {constraint.lifts for constraint in recorded if constraint.signer or policy.signers is None}
    in_force = (constraint for constraint in recorded[::-1] if not constraint.lifts and constraint.id not in lifted)
    return [constraint for constraint in in_force if constraint.expires is None or constraint.expires > now]


def constraints_on(
    ledger: Ledger, case: Case, evidence: Iterable[Evidence], scope: Scope | None, policy: Policy, now: datetime
) -> Iterator[Evidence]:
    if scope is None:
        return
    types = {claim.type for claim in case.claims}
    triggers = {*case.triggers, *(trigger for item in evidence for trigger in item.triggers)}
    for constraint in constraints_in_force(ledger, scope.project, policy, now):
        covers_all = not (constraint.types or constraint.triggers or constraint.paths)
        covers = covers_all or types.intersection(constraint.types) or triggers.intersection(constraint.triggers)
        if covers or ERASED in constraint.paths or scope.touches(constraint.paths, "a constraint's path"):
            yield Evidence(
                id=constraint.id,
                kind=EvidenceKind.CONSTRAINT,
                source=constraint.signer or constraint.by,
                summary=constraint.summary,
                outcome=constraint.outcome,
                signer=constraint.signer,
                given=constraint.date,
                expires=constraint.expires,
            )


def _with_verified_signer(constraint: Constraint, policy: Policy) -> Constraint:
    """The stored name is only a label: the signature is checked again each time."""
    if constraint.signature is None and not constraint.lifts:
        return constraint  # erasing takes the signature, and must not lift it
    if constraint.signature is None or policy.signers is None:
        return structs.replace(constraint, signer=None)
    signer = signer_of(_signed_bytes(constraint), constraint.signature, policy.signers, _NAMESPACE)
    return structs.replace(constraint, signer=signer)


def _signed_bytes(constraint: Constraint) -> bytes:
    """Returns what is signed. Stored signatures depend on these exact bytes."""
    return canonical({"format": 1} | {name: getattr(constraint, name) for name in _SIGNED_FIELDS})
