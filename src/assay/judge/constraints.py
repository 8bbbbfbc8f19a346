"""Standing constraints: a person's word on every case that they cover."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from hashlib import file_digest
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
from assay.project.globs import matching
from assay.project.redaction import hide_secrets

_NAMESPACE = "assay-constraint"
_BOUND = ("id", "project", "text", "outcome", "types", "triggers", "paths", "lifts", "by", "date", "expires")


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
        return f"{self.text} ({f'{self.signer}, signed' if self.signer else f'{self.by}, unsigned'})"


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
        found = matching(globs, self._paths, key) if globs else []
        self.bind(found)
        return bool(found)

    def bind(self, paths: Iterable[str]) -> None:
        self._matched.update(paths)

    def triggers(self, rules: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
        return tuple(name for name, globs in rules.items() if self.touches(globs, f"triggers.{name}"))

    def bound(self) -> Iterator[str]:
        for path in self._matched if self._root else ():
            if (file := Path(self._root or "", path)).is_file():
                with file.open("rb") as stream:
                    yield f"{path!a} {file_digest(stream, 'sha256').hexdigest()}"
            else:
                yield f"{path!a} is gone"


def record_constraint(transaction: Transaction, constraint: Constraint) -> None:
    what = f"lifted {constraint.lifts}" if constraint.lifts else constraint.outcome
    summary = f"{what}: {constraint.summary}"
    transaction.append(EntryKind.CONSTRAINT, summary, constraint, id=constraint.id, key=constraint.project)


def sign_constraint(constraint: Constraint, key: Path | None, policy: Policy) -> Constraint:
    constraint = structs.replace(constraint, text=hide_secrets(constraint.text))
    if key is not None:
        constraint = structs.replace(constraint, signature=sign(_statement(constraint), key, _NAMESPACE))
    constraint = _checked(constraint, policy)
    if constraint.signer is None and policy.signers is not None:
        raise AssayError("this project lists its signers, so one of them must sign", "add --key FILE with a listed key")
    return constraint


def constraints_in_force(ledger: Ledger, project: str, policy: Policy, now: datetime) -> list[Constraint]:
    """Those in force, oldest first."""
    recorded = [_checked(entry.read(Constraint), policy) for entry in ledger.newest(EntryKind.CONSTRAINT, project)]
    lifted = {one.lifts for one in recorded if one.signer or policy.signers is None}
    in_force = (one for one in recorded[::-1] if not one.lifts and one.id not in lifted)
    return [one for one in in_force if one.expires is None or one.expires > now]


def constraints_on(
    ledger: Ledger, case: Case, evidence: Iterable[Evidence], scope: Scope | None, policy: Policy, now: datetime
) -> Iterator[Evidence]:
    if scope is None:
        return
    types = {claim.type for claim in case.claims}
    triggers = {*case.triggers, *(trigger for item in evidence for trigger in item.triggers)}
    for one in constraints_in_force(ledger, scope.project, policy, now):
        covers = not (one.types or one.triggers or one.paths) or types & set(one.types) or triggers & set(one.triggers)
        if covers or ERASED in one.paths or scope.touches(one.paths, "a constraint's path"):
            yield Evidence(
                id=one.id,
                kind=EvidenceKind.CONSTRAINT,
                source=one.signer or one.by,
                summary=one.summary,
                outcome=one.outcome,
                signer=one.signer,
                given=one.date,
                expires=one.expires,
            )


def _checked(constraint: Constraint, policy: Policy) -> Constraint:
    """The stored name is only a label: the signature is checked again each time."""
    if constraint.signature is None and not constraint.lifts:
        return constraint  # erasing takes the signature, and must not lift it
    if constraint.signature is None or policy.signers is None:
        return structs.replace(constraint, signer=None)
    signer = signer_of(_statement(constraint), constraint.signature, policy.signers, _NAMESPACE)
    return structs.replace(constraint, signer=signer)


def _statement(constraint: Constraint) -> bytes:
    """What is signed. Stored signatures depend on these exact bytes."""
    return canonical({"format": 1} | {name: getattr(constraint, name) for name in _BOUND})
