"""`assay ledger push` sends this ledger to a team's server, and `pull` fetches what people answered there."""

import contextlib
import math
import os
import ssl
import time
from collections.abc import Iterator
from typing import TypeVar

import httpx
import msgspec
from msgspec import Struct

from assay.core.errors import AssayError, NoResultError, RefusedError
from assay.judge.approvals import Approval
from assay.judge.workspace import workspace_at
from assay.ledger.entry import EntryKind, from_line
from assay.ledger.erasure import blobs_of
from assay.ledger.store import Ledger
from assay.project.addresses import is_loopback
from assay.project.root import Directory
from assay.records.ledger import checkpoint
from assay.tasks.approve import give
from assay.tasks.team.protocol import ANSWERS, LEDGERS, CopyStatus, Push

_BATCH_BYTES = 4 << 20
_BATCH_ENTRIES = 2000
T = TypeVar("T")


class PushResult(Struct, frozen=True, omit_defaults=True):
    origin: str
    size: int
    sent: int
    waiting_erasures: int = 0


class PullResult(Struct, frozen=True):
    answers: list[Approval]
    problems: list[str]  # why others did not apply here


class _ErrorBody(Struct):
    error: str
    remedy: str = ""


def push(directory: Directory, server: str | None) -> PushResult:
    with connect(server) as client, workspace_at(directory) as workspace:
        origin = checkpoint(directory, None).origin
        return send(client, workspace.ledger, copy_status(client, origin))


def copy_status(client: httpx.Client, origin: str, **change: str) -> CopyStatus:
    return _request(client, CopyStatus, LEDGERS, {"origin": origin, **change})


def send(client: httpx.Client, ledger: Ledger, copy: CopyStatus, give_up: float = math.inf) -> PushResult:
    """The server must be asked for `copy` first. Otherwise a push that overtakes this one makes our ledger look cut."""
    origin = copy.origin
    seen = copy.size
    size = ledger.size()
    for batch in _batches(ledger, origin, seen, size):
        if time.monotonic() > give_up:
            raise NoResultError(f"it has {copy.size:,} of {size:,} entries so far", "assay ledger push sends the rest")
        copy = _request(client, CopyStatus, LEDGERS, {"origin": origin}, msgspec.json.encode(batch))
    return PushResult(origin, size, size - seen, copy.waiting_erasures)


def pull(directory: Directory, server: str | None) -> PullResult:
    with connect(server) as client:
        return fetch(client, directory)


def fetch(client: httpx.Client, directory: Directory) -> PullResult:
    pulled = PullResult([], [])
    with workspace_at(directory) as workspace:
        ledger = workspace.ledger
        if not ledger.exists():
            return pulled
        given = _request(client, list[Approval], ANSWERS, {"origin": ledger.head().origin})
        for answer in [answer for answer in given if not ledger.has(answer.id)]:
            try:
                if workspace.stored_decision(answer.decision).decision.case_key != answer.case_key:
                    raise AssayError("it answers other contents")
                if answer.answer == "approve" and _has_an_unsent_rejection(client, ledger, answer.case_key):
                    raise AssayError("it was rejected here, which the approver has not seen")
                pulled.answers.append(give(answer, answer.decision, directory, None))
            except AssayError as error:
                pulled.problems.append(f"{answer.decision}: {error.message}")
    return pulled


def _has_an_unsent_rejection(client: httpx.Client, ledger: Ledger, case_key: str) -> bool:
    last = next(iter(ledger.newest(EntryKind.APPROVAL, case_key, limit=1)), None)
    if last is None or last.read(Approval).answer != "reject":
        return False
    return last.seq >= copy_status(client, ledger.head().origin).size


def _batches(ledger: Ledger, origin: str, seen: int, size: int) -> Iterator[Push]:
    """Starts at the last entry that both sides should have, whose hash covers every entry before it."""
    batch = Push(origin=origin, start=max(min(seen, size) - 1, 0), entries=[], seen=seen)
    weight = 0
    for line, _, kind, _ in ledger.rows(batch.start, size):
        if weight > _BATCH_BYTES or len(batch.entries) >= _BATCH_ENTRIES:
            yield batch
            batch = Push(origin=origin, start=batch.start + len(batch.entries), entries=[])
            weight = 0
        digests = blobs_of(from_line(line).body).values() if kind == EntryKind.RECEIPT else ()
        blobs = list(filter(None, map(ledger.blob_bytes, digests)))
        batch.entries.append(line.decode())
        batch.blobs.extend(blobs)
        weight += len(line) + sum(map(len, blobs))
    if size or seen:
        yield batch


@contextlib.contextmanager
def connect(server: str | None, timeout: float = 120) -> Iterator[httpx.Client]:
    server = (server or os.environ.get("ASSAY_SERVER", "")).strip()
    token = os.environ.get("ASSAY_TOKEN", "").strip()
    if not server:
        raise AssayError("say which server", "add --server URL, or set ASSAY_SERVER")
    if not (token.isascii() and token.isidentifier()):
        raise AssayError("ASSAY_TOKEN does not hold a token", "assay server token create makes one, on the server")
    try:
        url = httpx.URL(server)
        if url.scheme != "https" and not (url.scheme == "http" and is_loopback(url.host)):
            raise AssayError(f"{server} is no https:// address", "a token goes in the clear only to this machine")
        tls = ssl.create_default_context()
        if certificate := os.environ.get("ASSAY_CLIENT_CERT"):
            tls.load_cert_chain(certificate)
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        client = httpx.Client(
            base_url=url, headers=headers, verify=tls, timeout=timeout, trust_env=not is_loopback(url.host)
        )
    except httpx.InvalidURL as error:
        raise AssayError(f"{server} is no address: {error}", "write it as https://assay.example.com") from None
    except OSError as error:
        raise AssayError(f"ASSAY_CLIENT_CERT: {error}", "name a PEM file with a certificate and its key") from None
    with client:
        yield client


def _request(client: httpx.Client, answer: type[T], path: str, query: dict[str, str], body: bytes | None = None) -> T:
    try:
        response = client.request("POST" if body else "GET", path, params=query, content=body)
        if response.is_success:
            return msgspec.json.decode(response.content, type=answer)
        refusal = msgspec.json.decode(response.content, type=_ErrorBody)
    except httpx.HTTPError as error:
        raise NoResultError(f"cannot reach {client.base_url}: {error}", "nothing is lost; try again") from None
    except (ValueError, RecursionError):
        problem = f"{client.base_url} answered {response.status_code} {response.reason_phrase}, and not as Assay does"
        raise NoResultError(problem, "check the address, and any proxy's limits") from None
    kind = {409: RefusedError, 429: NoResultError, 500: NoResultError, 503: NoResultError}.get(response.status_code)
    raise (kind or AssayError)(f"the server refused: {refusal.error}", refusal.remedy)
