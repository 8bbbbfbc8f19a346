"""What a checkout and the server say to each other."""

from msgspec import Struct

LEDGERS = "/api/v1/ledgers"
ANSWERS = "/api/v1/answers"
MAX_PUSH = 32 << 20


class Push(Struct, frozen=True, kw_only=True):
    """Its first entries may be ones that the server has, which shows that the histories agree."""

    origin: str
    start: int  # the place of its first entry
    entries: list[str]
    blobs: list[bytes] = []
    seen: int = 0  # how many entries the server said that it has


class CopyStatus(Struct, frozen=True, omit_defaults=True):
    origin: str
    size: int
    waiting_erasures: int = 0  # that only an agent has pushed
    is_served: bool = False  # it is the server's own ledger for the project, so it needs no copy
    is_waiting: bool = False  # the inbox has a decision of it, or of an earlier CI job of the branch that was named
