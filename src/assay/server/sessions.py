"""A person's sign-in. The cookie holds a secret of its own, so the token itself is sent only once."""

import hmac
import secrets
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from assay.server.team import Team, by_the_server, read_record
from assay.server.tokens import Token, hashed

LIFE = timedelta(days=14)
_KEY = "server/session/"


class _Session(Struct, frozen=True, kw_only=True):
    format: int = 1
    token: str
    expires: datetime


def begin(team: Team, token: Token) -> str:
    secret = secrets.token_hex(32)
    now = datetime.now(UTC)
    with team.records() as records, records.transaction(by_the_server(token.name)) as transaction:
        for key in records.state_keys(_KEY):
            if (old := read_record(records, key, _Session)) and old.expires <= now:
                transaction.drop_state(key)
        transaction.set_state(_KEY + hashed(secret), _Session(token=token.id, expires=now + LIFE))
    return secret


def token_id_of(team: Team, secret: str) -> str | None:
    with team.records() as records:
        session = read_record(records, _KEY + hashed(secret), _Session)
    return session.token if session and session.expires > datetime.now(UTC) else None


def end(team: Team, secret: str) -> None:
    with team.records() as records, records.transaction(by_the_server("")) as transaction:
        transaction.drop_state(_KEY + hashed(secret))


def csrf_for(secret: str) -> str:
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()
