"""Templates. Style and script go inside each page, which may then load nothing at all."""

import secrets

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from assay.report.page import stylesheet
from assay.report.tags import Html, joined, prose
from assay.report.terminal import inert

_POLICY = (
    "default-src 'none'; style-src 'nonce-{0}'; script-src 'nonce-{0}'; img-src data:; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def _shown(value: object) -> object:
    """Control and direction characters are spelled out, wherever a template prints them."""
    return inert(value) if isinstance(value, str) and not hasattr(value, "__html__") else value


TEMPLATES = Environment(
    loader=PackageLoader("assay.server"),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals["look"] = stylesheet("look.css")
TEMPLATES.filters["prose"] = lambda text: Html(joined(prose(text)))
TEMPLATES.filters["sentence"] = lambda text: text[:1].upper() + text[1:]


def html(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    nonce = secrets.token_urlsafe(16)
    page = TEMPLATES.get_template(template).render({"visit": None, "nonce": nonce, "status": status} | values)
    return HTMLResponse(page.encode(errors="replace"), status, {"content-security-policy": _POLICY.format(nonce)})
