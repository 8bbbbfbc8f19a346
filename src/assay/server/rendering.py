"""Renders templates. Style and script go inside each page, so that it need load nothing."""

import secrets
from datetime import UTC, datetime

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import Struct
from starlette.responses import HTMLResponse

from assay.core.outcome import Outcome
from assay.core.wording import counted
from assay.ledger.entry import Entry, EntryKind
from assay.project.dates import in_utc
from assay.report.page import TONES, stylesheet
from assay.report.phrasing import stamp
from assay.report.tags import Html, prose, to_html
from assay.report.terminal import inert
from assay.server.urls import entry_url, url_for

_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))
_OUTCOME_TONES = {outcome.value: TONES[outcome.exit_code] for outcome in Outcome}
_SEVERITY_TONES = {"CRITICAL": "bad", "P0": "bad", "P1": "wait"}
_POLICY = (
    "default-src 'none'; style-src 'nonce-{0}'; script-src 'nonce-{0}'; img-src data:; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class _CaseQuestion(Struct):
    conflict: str


class _DecisionBody(Struct):
    decision: _CaseQuestion


def question_in(entry: Entry) -> str:
    """Returns what a decision was about, which its summary leaves out, or "" if the entry is damaged."""
    if entry.kind != EntryKind.DECISION:
        return ""
    try:
        return msgspec.json.decode(entry.body, type=_DecisionBody).decision.conflict
    except (msgspec.DecodeError, ValueError, RecursionError):
        return ""


def ago(date: datetime) -> str:
    seconds = int((datetime.now(UTC) - in_utc(date)).total_seconds())
    return next((f"{counted(seconds // size, unit)} ago" for size, unit in _UNITS if seconds >= size), "just now")


def tone(word: str) -> str:
    """Returns the CSS class for an outcome or a severity."""
    return _OUTCOME_TONES.get(word) or _SEVERITY_TONES.get(word, "none")


def _printable(value: object) -> object:
    """Control and direction characters are spelled out, wherever a template prints them."""
    return inert(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


TEMPLATES = Environment(
    loader=PackageLoader("assay.server"),
    autoescape=True,
    finalize=_printable,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {
    helper.__name__: helper for helper in (ago, counted, entry_url, question_in, stamp, tone, url_for)
}
TEMPLATES.globals["look"] = stylesheet("look.css")
TEMPLATES.filters["prose"] = lambda text: Html(to_html(prose(text)))
TEMPLATES.filters["sentence"] = lambda text: text[:1].upper() + text[1:]


def render_page(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    nonce = secrets.token_urlsafe(16)
    page = TEMPLATES.get_template(template).render({"request": None, "nonce": nonce, "status": status} | values)
    return HTMLResponse(page.encode(errors="replace"), status, {"content-security-policy": _POLICY.format(nonce)})
