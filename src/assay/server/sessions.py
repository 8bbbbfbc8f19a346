"""Sign-in sessions. The cookie holds a secret of its own, so the token itself is sent only once."""

import hmac
import secrets
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from assay.server.team import Team, read_record, server_author
from assay.server.tokens import Token, hash_secret

LIFE = timedelta(days=14)
_KEY = "server/session/"


class _Session(Struct, frozen=True, kw_only=True):
    format: int = 1
    token: str
    expires: datetime


def begin(team: Team, token: Token) -> str:
    secret = secrets.token_hex(32)
    now = datetime.now(UTC)
    with team.server_ledger() as ledger, ledger.transaction(server_author(token.name)) as transaction:
        for key in ledger.state_keys(_KEY):
            if (old := read_record(ledger, key, _Session)) and old.expires <= now:
                transaction.drop_state(key)
        transaction.set_state(_KEY + hash_secret(secret), _Session(token=token.id, expires=now + LIFE))
    return secret


def token_id_of(team: Team, secret: str) -> str | None:
    session = team.load(_KEY + hash_secret(secret), _Session)
    return session.token if session and session.expires > datetime.now(UTC) else None


def end(team: Team, secret: str) -> None:
    with team.transaction() as transaction:
        transaction.drop_state(_KEY + hash_secret(secret))


def csrf_for(secret: str) -> str:
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()
