"""A `Message` has the statements to judge, and says how much of the work the judged change shows."""

from msgspec import Struct

from assay.code_gate.message.screening import may_have_other_statements
from assay.code_gate.message.statement import MAX_MESSAGE_LENGTH, Statement
from assay.ledger.blobs import redact


class Message(Struct, frozen=True, kw_only=True):
    statements: tuple[Statement, ...] = ()
    has_a_named_base: bool = False  # the caller said where the work began, so nothing before that counts
    session_start: str | None = None  # HEAD when the agent's session began, or "" if there was no commit yet
    shares_the_change: bool = False  # the change also holds earlier work, of which the message need not speak


def statements_in(text: str | None) -> tuple[Statement, ...]:
    """Call this in an open workspace, which knows the project's secrets."""
    if not text or (len(text) <= MAX_MESSAGE_LENGTH and not may_have_other_statements(text, ())):
        return ()
    from assay.code_gate.message.read import read_statements  # its rules take time to load

    statements = read_statements(text)
    # The whole text is redacted, because a quotation may end in the middle of a secret.
    if statements and (redacted := redact(text)) != text:
        statements = read_statements(redacted[:MAX_MESSAGE_LENGTH])
    return tuple(statements)
