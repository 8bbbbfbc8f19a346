"""The page that confirms many suggestions at once. Its form carries what is ticked on the other pages."""

from hashlib import sha256

from starlette.responses import Response

from assay.data_gate import review
from assay.data_gate.review_queue import ReviewGroup
from assay.server.page_request import PageRequest
from assay.server.paging import paginate
from assay.server.sheets.lookup import in_scope, number_or_zero
from assay.server.sheets.question import ReviewQuestion
from assay.server.urls import redirect

_A_PAGE = 200
_MOST_AT_ONCE = 20_000  # their fingerprints must fit into a form


def show(request: PageRequest, ticked: set[str] | None = None) -> Response:
    """At first, all are ticked."""
    with request.acting() as directory:
        scope, groups = in_scope(request, directory)
    offered = _offered(groups)
    ticked = set(offered) if ticked is None else ticked & offered.keys()
    shown, page, pages = paginate([*offered], number_or_zero(request, "page"), _A_PAGE)
    return request.render(
        "sheets/suggestions.html",
        questions=[(name, ReviewQuestion(offered[name], 0), name in ticked) for name in shown],
        elsewhere=sorted(ticked.difference(shown)),
        offered=len(offered),
        total=sum(bool(group.suggested) for group in groups),
        page=page,
        pages=pages,
        of=request.param("of") if scope else "",
    )


def accept(request: PageRequest) -> Response:
    """Accepts the ticked suggestions that have not changed since the page offered them, or turns the page."""
    here = {name for name in request.form.getlist("seen") if isinstance(name, str)}
    ticked = here.union(request.param("elsewhere").split())
    if request.param("page"):
        return show(request, ticked)
    wanted = here if request.param("only_here") else ticked
    with request.acting() as directory:
        offered = _offered(in_scope(request, directory)[1])
        declined = [group for name, group in offered.items() if name not in ticked]
        accepted = review.accept([offered[name] for name in wanted & offered.keys()], directory, declined=declined)
    said = "changed" if len(accepted) < len(wanted) else "saved" if accepted else ""
    return redirect("/sheets/review", of=request.param("of"), said=said)


def _offered(groups: list[ReviewGroup]) -> dict[str, ReviewGroup]:
    return {_fingerprint(group): group for group in [group for group in groups if group.suggested][:_MOST_AT_ONCE]}


def _fingerprint(group: ReviewGroup) -> str:
    cells = [(flag.sheet, flag.field_id, flag.suggestion) for flag in group.flags]
    return sha256(ascii((group.id, cells)).encode()).hexdigest()[:12]
