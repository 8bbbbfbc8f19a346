"""Renders templates. Style and script go inside each page, so that it need load nothing."""

import secrets

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from assay.core.wording import counted
from assay.report.page import stylesheet
from assay.report.phrasing import stamp
from assay.report.tags import Html, prose, to_html
from assay.report.terminal import inert
from assay.server.template_helpers import ago, question_in, tone
from assay.server.urls import entry_url, url_for

_POLICY = (
    "default-src 'none'; style-src 'nonce-{0}'; script-src 'nonce-{0}'; img-src data:; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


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
