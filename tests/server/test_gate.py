"""What the server refuses before any page or tool runs."""

import socket
from datetime import UTC, datetime, timedelta

import pytest

from assay.server import pages, sheets, sign_in
from assay.server.team import Team
from assay.server.tokens import Tokens
from assay.server.witness import routes as witness_routes
from server.running_server import RunningServer, csrf_in
from simulator import CART, Repo

pytestmark = pytest.mark.team
ROUTES = [
    route for module in (pages, sheets, sign_in, witness_routes) for route in module.ROUTES if route.path != "/signin"
]
EVERYWHERE = [
    (
        "POST" if "POST" in route.methods else "GET",
        route.path_format.format_map(dict.fromkeys(route.param_convertors, 1)),
    )
    for route in ROUTES
] + [("POST", "/mcp"), ("GET", "/mcp"), ("GET", "/nowhere"), ("GET", "/healthz/")]
PAGES = [
    (method, path) for method, path in EVERYWHERE if not path.startswith(("/api/", "/mcp", "/nowhere", "/healthz"))
]
PING = {"json": {"jsonrpc": "2.0", "id": 1, "method": "ping"}, "headers": {"accept": "application/json"}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("ASSAY_HOME", "ASSAY_DATABASE_URL", "ASSAY_PROJECT"):
            patch.delenv(name, raising=False)
        running = RunningServer(Repo.create(tmp_path_factory.mktemp("gate") / "repo", CART, git=False))
    with running:
        yield running


def statuses(client, places, **options):
    return {client.request(method, path, **options).status_code for method, path in places}


def test_only_healthz_needs_no_token(server):
    assert server.client().get("/healthz").json() == {"status": "ok"}
    assert server.client().get("/signin").status_code == 401
    for token in (None, "wrong", server.token("--person", "reviewer")[:-8] + "0" * 8):
        assert statuses(server.client(token), EVERYWHERE) == {401}


def test_a_revoked_token_and_its_sign_in_end_at_once(server):
    person = server.token("--person", "reviewer")
    agent = server.token("--agent", "mason")
    signed_in = server.person(person)
    assert signed_in.get("/").status_code == 200
    assert server.client(agent).post("/mcp", **PING).status_code == 200
    for token in (person.split("_")[1][:8], agent):
        assert "revoked" in server.repo.assay("server", "token", "revoke", token).out
    for client in (signed_in, server.client(person), server.client(agent)):
        assert statuses(client, EVERYWHERE) == {401}
    assert server.client().get(f"/signin?token={person}").status_code == 401


def test_a_token_expires(server):
    soon = datetime.now(UTC) + timedelta(milliseconds=200)
    token, secret = Tokens(Team(server.repo.root)).create("repo", "person", "reviewer", soon)
    while token.status == "active":
        pass
    assert server.client(secret).get("/").status_code == 401


def test_secrets_are_stored_hashed_and_never_listed(server):
    token = server.token("--person", "reviewer")
    (cookie,) = server.person(token).cookies.values()
    stored = b"".join(path.read_bytes() for path in (server.repo.root / ".assay").rglob("*") if path.is_file())
    listed = server.repo.assay("server", "token", "list", "--json").out
    assert token.split("_")[1] in listed
    assert [
        secret for secret in (token[-64:], cookie, server.link[-64:]) if secret.encode() in stored + listed.encode()
    ] == []


def test_an_agent_can_open_no_page_and_a_person_no_tool(server):
    agent = server.token("--agent", "mason")
    person = server.token("--person", "reviewer")
    assert statuses(server.client(agent), PAGES) == {403}
    assert server.client().get(f"/signin?token={agent}").status_code == 403
    assert server.client(person).post("/mcp", **PING).status_code == 403
    assert statuses(server.person(), [("POST", "/mcp"), ("POST", "/api/v1/ledgers")]) == {401}  # a cookie is for pages


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://example.com"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"host": "example.com"}, 421),
        ({"host": "127.0.0.1.example.com"}, 421),
    ],
)
def test_a_foreign_origin_or_host_is_refused(server, headers, status):
    for client in (server.person(), server.client(server.token("--agent", "mason"))):
        assert statuses(client, [*EVERYWHERE, ("GET", server.link)], headers=headers) == {status}


def test_every_form_needs_its_own_sign_ins_csrf_token(server):
    person = server.person()
    forms = [page for page in PAGES if page[0] == "POST"]
    for data in ({}, {"csrf": ""}, {"csrf": "钥"}, {"csrf": csrf_in(server.person().get("/"))}):
        assert statuses(person, forms, data=data) == {403}
    cookies = dict(person.cookies)
    assert person.post("/signout", data={"csrf": csrf_in(person.get("/"))}).status_code == 303
    person.cookies.update(cookies)
    assert person.get("/").status_code == 401


def test_an_oversized_body_is_refused_unread(server):
    tokens = {role: server.token(f"--{role}", "one") for role in ("agent", "person")}
    host, port = server.url.removeprefix("http://").split(":")
    for path in ["/signin", *(path for method, path in EVERYWHERE if method == "POST")]:
        token = tokens["agent" if path == "/mcp" else "person"]
        head = (
            f"POST {path} HTTP/1.1\r\nhost: {host}:{port}\r\ncontent-type: application/x-www-form-urlencoded\r\n"
            f"authorization: Bearer {token}\r\ncontent-length: {1 << 32}\r\n\r\n"
        )
        with socket.create_connection((host, port), timeout=20) as connection:
            connection.sendall(head.encode())
            assert connection.recv(12) == b"HTTP/1.1 413", path
    undeclared = (b" " * (1 << 20) for _ in range(5))
    assert server.client(tokens["agent"]).post("/mcp", content=undeclared).status_code == 413


def test_a_page_may_load_nothing_and_its_cookie_is_out_of_scripts_reach(server):
    assert "HttpOnly" in server.client().get(server.link).headers["set-cookie"]
    for page in (server.person().get("/"), server.client().get("/")):
        assert page.headers["content-security-policy"].startswith("default-src 'none'")
        assert page.headers["cache-control"] == "no-store"
        assert page.headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("start", "--host", "0.0.0.0"), "lets other machines in"),
        (("start", "--port", "0", "--url", "assay.example.com/team"), "not the address of a site"),
        (("start", "--project", "other"), "NAME=DIR"),
        (("start", "--project", "other=."), "would share one ledger"),
        (("token", "create"), "either --agent"),
        (("token", "create", "--agent", "a\nb"), "will not do as a name"),
        (("token", "create", "--agent", "a", "--project", "../b"), "will not do as a project's name"),
        (("token", "create", "--agent", "a", "--expires", "2020-01-01"), "already passed"),
        (("token", "revoke", "ffffffff"), "no token has the id"),
    ],
)
def test_bad_usage_says_what_to_do(server, arguments, message):
    answer = server.repo.assay("server", *arguments)
    assert answer.code == 2, answer.err
    assert message in answer.err, answer.err


def test_a_port_that_is_taken_is_named(server):
    assert "another --port" in server.repo.assay("server", "start", "--port", server.url.rpartition(":")[2]).err
