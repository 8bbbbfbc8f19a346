"""A command that reads JSON on stdin and answers in JSON on stdout."""

import msgspec

from assay.claim_gate.capabilities.adapters import AdapterRequest, AdapterResult
from assay.claim_gate.capabilities.capability import Command
from assay.core.errors import NoResultError
from assay.project import process

_REPAIR = "run the tool by hand on this input and repair it; then call it again"


def call(request: AdapterRequest) -> AdapterResult:
    return answer_of(start(request, request.capability.command or ()), bool(request.capability.extract))


def start(request: AdapterRequest, command: Command) -> process.Finished:
    question = msgspec.json.encode(request.given)
    finished = process.run(command, request.root, request.env, request.capability.timeout, question=question)
    if finished.problem:
        remedy = "fix what hangs, or raise its timeout" if "timed out" in finished.problem else _REPAIR
        raise NoResultError(finished.problem, "install it" if "started" in finished.problem else remedy)
    return finished


def crashed(finished: process.Finished, what: str = "") -> NoResultError:
    last_words = (finished.output or finished.answer[-2000:].decode(errors="replace")).strip().splitlines()[-1:]
    return NoResultError(": ".join((f"it exited with {finished.exit_code}{what}", *last_words))[:400], _REPAIR)


def answer_of(finished: process.Finished, may_be_prose: bool = False) -> AdapterResult:
    if finished.exit_code:
        raise crashed(finished)
    try:
        return AdapterResult(
            msgspec.json.decode(finished.answer.removeprefix(b"\xef\xbb\xbf")), printed=finished.output
        )
    except (ValueError, msgspec.DecodeError, RecursionError):
        text = finished.answer.decode(errors="replace")
        if may_be_prose:
            return AdapterResult({"text": text}, printed=finished.output)
        raise NoResultError(f"it printed no JSON, but {text[:100]!r}", _REPAIR) from None
