"""Bearer tokens for the team server. Only their hashes are stored, and making or revoking one goes on record."""

import hmac
import re
import secrets
from datetime import UTC, datetime
from hashlib import sha256
from typing import Literal

from msgspec import Struct, structs

from assay.core.errors import AssayError
from assay.judge.answers import require_the_future
from assay.judge.caller import actor
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import new_id
from assay.server.team import Team, by_the_server, checked_name, read_record

_KEY = "server/token/"
_SECRET = re.compile(r"assay_([0-9a-f]{16})_[0-9a-f]{64}")
Role = Literal["agent", "person"]


class Token(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    role: Role
    name: str
    created: datetime
    expires: datetime | None = None
    revoked: datetime | None = None

    @property
    def status(self) -> Literal["active", "expired", "revoked"]:
        if self.revoked:
            return "revoked"
        return "expired" if self.expires and self.expires <= datetime.now(UTC) else "active"


class _Kept(Struct, frozen=True, kw_only=True):
    format: int = 1
    token: Token
    digest: str


class Tokens:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._lent: dict[str, _Kept] = {}

    def create(self, project: str, role: Role, name: str, expires: datetime | None = None) -> tuple[Token, str]:
        """With its secret, which cannot be had again."""
        kept, secret = _mint(project, role, name, expires)
        self._team.enrol(project, actor())
        with self._team.records() as records, records.transaction(by_the_server(actor())) as transaction:
            transaction.set_state(_KEY + kept.token.id, kept)
            transaction.append(
                EntryKind.TOKEN, f"created for {role} {name} of {project}", kept.token, key=kept.token.id
            )
        return kept.token, secret

    def lend(self, project: str, person: str) -> str:
        """The secret of a token that ends with this process."""
        kept, secret = _mint(project, "person", person, None)
        self._lent[kept.token.id] = kept
        return secret

    def listed(self) -> list[Token]:
        with self._team.records() as records:
            kept = (read_record(records, key, _Kept) for key in records.state_keys(_KEY))
            return sorted((one.token for one in kept if one), key=lambda one: one.created)

    def revoke(self, id_or_secret: str) -> Token:
        start = whole[1] if (whole := _SECRET.fullmatch(id_or_secret.strip())) else id_or_secret.strip().lower()
        found = [one for one in self.listed() if start and one.id.startswith(start)]
        if len(found) != 1 or (kept := self._kept(found[0].id)) is None:
            problem = "several tokens have ids that start with" if found else "no token has the id"
            raise AssayError(f"{problem} {start[:16]!r}", "assay server token list")
        if kept.token.revoked:
            return kept.token
        token = structs.replace(kept.token, revoked=datetime.now(UTC))
        with self._team.records() as records, records.transaction(by_the_server(actor())) as transaction:
            transaction.set_state(_KEY + token.id, structs.replace(kept, token=token))
            transaction.append(EntryKind.TOKEN, f"revoked for {token.role} {token.name}", token, key=token.id)
        return token

    def held_by(self, secret: str) -> Token | None:
        """Read from the store each time, so that a revocation counts at once."""
        kept = self._kept(whole[1]) if (whole := _SECRET.fullmatch(secret)) else None
        is_right = kept and hmac.compare_digest(kept.digest, hashed(secret))
        return kept.token if kept and is_right and kept.token.status == "active" else None

    def active(self, token_id: str) -> Token | None:
        kept = self._kept(token_id)
        return kept.token if kept and kept.token.status == "active" else None

    def _kept(self, token_id: str) -> _Kept | None:
        with self._team.records() as records:
            return self._lent.get(token_id) or read_record(records, _KEY + token_id, _Kept)


def hashed(secret: str) -> str:
    """The secrets are 256 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode()).hexdigest()


def _mint(project: str, role: Role, name: str, expires: datetime | None) -> tuple[_Kept, str]:
    if not (0 < len(name) <= 100 and name.isprintable() and name == name.strip()):
        raise AssayError(f"{name[:120]!r} will not do as a name", "use 1 to 100 printable characters")
    require_the_future(expires)
    now = datetime.now(UTC)
    token = Token(id=new_id(), project=checked_name(project), role=role, name=name, created=now, expires=expires)
    secret = f"assay_{token.id}_{secrets.token_hex(32)}"
    return _Kept(token=token, digest=hashed(secret)), secret
