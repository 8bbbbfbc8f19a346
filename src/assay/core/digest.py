"""Content digests bind evidence to what it examined."""

from hashlib import sha256

import msgspec


def canonical(value: object) -> bytes:
    """Returns JSON that depends on the value alone, not on the order it was built in."""
    return msgspec.json.encode(value, order="sorted")


def digest_of(value: object) -> str:
    return sha256(canonical(value)).hexdigest()


def short_id(value: object) -> str:
    return digest_of(value)[:16]
