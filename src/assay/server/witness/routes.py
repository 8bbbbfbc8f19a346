"""The routes behind `assay ledger push` and `pull`."""

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from assay.core.errors import AssayError
from assay.server.auth import credentials_of
from assay.server.witness import answers, copies
from assay.tasks.team.protocol import ANSWERS, LEDGERS, MAX_PUSH, Push


def _size(request: Request) -> Response:
    site = request.app.state.site
    project = credentials_of(request).token.project
    origin, folder, branch = (request.query_params.get(name, "") for name in ("origin", "folder", "branch"))
    copy = copies.copy_status(site.team, project, origin, folder, branch)
    is_waiting = copy.is_waiting or (copy.size > 0 and site.watch.for_project(project).has_waiting(origin))
    return _json(msgspec.structs.replace(copy, is_waiting=is_waiting))


async def _push(request: Request) -> Response:
    token = credentials_of(request).token
    try:
        push = msgspec.json.decode(await request.body(), type=Push)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise AssayError(f"this is not a push: {error}", "use assay ledger push") from None
    team = request.app.state.site.team
    by_a_person = token.role == "person"
    return _json(
        await run_in_threadpool(copies.receive_push, team, token.project, token.name, push, by_a_person=by_a_person)
    )


def _answers(request: Request) -> Response:
    team = request.app.state.site.team
    origin = request.query_params.get("origin", "")
    return _json(answers.answers_for(team, credentials_of(request).token.project, copies.checked_origin(origin)))


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


ROUTES = (
    Route(LEDGERS, _size),
    Route(LEDGERS, _push, methods=["POST"], max_body_size=MAX_PUSH),
    Route(ANSWERS, _answers),
)
