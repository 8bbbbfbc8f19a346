"""Bearer tokens for the team server. Only their hashes are stored, and making or revoking one goes on record."""

import hmac
import re
import secrets
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from hashlib import sha256
from typing import Literal

from msgspec import Struct, structs

from assay.core.errors import AssayError
from assay.judge.answers import require_the_future
from assay.judge.caller import actor
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import new_id
from assay.server.team import Team, checked_name, decode_record, read_record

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


class _StoredToken(Struct, frozen=True, kw_only=True):
    format: int = 1
    token: Token
    digest: str


class Tokens:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._temporary: dict[str, _StoredToken] = {}

    def create(self, project: str, role: Role, name: str, expires: datetime | None = None) -> tuple[Token, str]:
        """Returns the token and its secret. The secret is not stored."""
        stored, secret = _new_token(project, role, name, expires)
        self._team.register(project, actor())
        with self._team.transaction(actor()) as transaction:
            transaction.set_state(_KEY + stored.token.id, stored)
            transaction.append(
                EntryKind.TOKEN, f"created for {role} {name} of {project}", stored.token, key=stored.token.id
            )
        return stored.token, secret

    def create_temporary(self, project: str, person: str) -> str:
        """Returns the secret of a person's token that lasts only as long as this process."""
        stored, secret = _new_token(project, "person", person, None)
        self._temporary[stored.token.id] = stored
        return secret

    def listed(self) -> list[Token]:
        with self._team.server_ledger() as ledger:
            stored = (read_record(ledger, key, _StoredToken) for key in ledger.state_keys(_KEY))
            return sorted((record.token for record in stored if record), key=lambda token: token.created)

    def revoke(self, id_or_secret: str) -> Token:
        prefix = match[1] if (match := _SECRET.fullmatch(id_or_secret.strip())) else id_or_secret.strip().lower()
        matches = [token for token in self.listed() if prefix and token.id.startswith(prefix)]
        if len(matches) != 1 or (stored := self._load(matches[0].id)) is None:
            problem = "several tokens have ids that start with" if matches else "no token has the id"
            raise AssayError(f"{problem} {prefix[:16]!r}", "assay server token list")
        if stored.token.revoked:
            return stored.token
        token = structs.replace(stored.token, revoked=datetime.now(UTC))
        with self._team.transaction(actor()) as transaction:
            transaction.set_state(_KEY + token.id, structs.replace(stored, token=token))
            transaction.append(EntryKind.TOKEN, f"revoked for {token.role} {token.name}", token, key=token.id)
        return token

    def authenticate(self, secret: str) -> Token | None:
        return self.authenticate_all([secret]).get(secret)

    def authenticate_all(self, given: Iterable[str]) -> dict[str, Token]:
        """Returns the active tokens, by secret. It reads the store each time, so that a revocation counts at once."""
        ids = {secret: match[1] for secret in given if (match := _SECRET.fullmatch(secret))}
        known = self._load_all(ids.values())
        return {
            secret: stored.token
            for secret, token_id in ids.items()
            if (stored := known.get(token_id))
            and hmac.compare_digest(stored.digest, hash_secret(secret))
            and stored.token.status == "active"
        }

    def active(self, token_id: str) -> Token | None:
        stored = self._load(token_id)
        return stored.token if stored and stored.token.status == "active" else None

    def _load(self, token_id: str) -> _StoredToken | None:
        return self._load_all([token_id]).get(token_id)

    def _load_all(self, ids: Collection[str]) -> dict[str, _StoredToken]:
        """Returns those tokens by id, among others."""
        with self._team.server_ledger() as ledger:
            stored = ledger.states([_KEY + token_id for token_id in ids if token_id not in self._temporary])
        records = (decode_record(key, value, _StoredToken) for key, value in stored.items())
        return {record.token.id: record for record in records} | self._temporary


def hash_secret(secret: str) -> str:
    """The secrets are 256 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode()).hexdigest()


def _new_token(project: str, role: Role, name: str, expires: datetime | None) -> tuple[_StoredToken, str]:
    if not (0 < len(name) <= 100 and name.isprintable() and name == name.strip()):
        raise AssayError(f"{name[:120]!r} will not do as a name", "use 1 to 100 printable characters")
    require_the_future(expires)
    now = datetime.now(UTC)
    token = Token(id=new_id(), project=checked_name(project), role=role, name=name, created=now, expires=expires)
    secret = f"assay_{token.id}_{secrets.token_hex(32)}"
    return _StoredToken(token=token, digest=hash_secret(secret)), secret
