"""Remote agents: the MCP tools over HTTP, through the SDK's own client."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from disputes import FILES, claim, table
from server.running_server import RunningServer, escalating
from simulator import Repo

pytestmark = pytest.mark.team


def test_an_agent_is_who_its_token_says(project, either_store):
    repo = project(FILES | {"assay.toml": table(owner_agents=["euclid"])})
    with RunningServer(repo) as server:
        euclid = server.token("--agent", "euclid")
        mason = server.token("--agent", "mason")
        assert server.tool(euclid, "call", capability="tool").structured_content["decision"] == "proceed"
        assert server.tool(mason, "call", capability="tool").is_error
        posing = server.tool(mason, "arbitrate", case={"conflict": "?", "claims": [claim(owner="euclid")]})
        assert "this is mason, which cannot act as euclid" in posing.content[0].text
        assert server.tool(mason, "approve", decision="any").is_error

        def ask(number):
            name, token = (("euclid", euclid), ("mason", mason))[number % 2]
            return server.tool(token, "arbitrate", case=escalating(f"{name} {number}", owner_agent=name))

        with ThreadPoolExecutor(8) as pool:
            assert {reply.structured_content["decision"] for reply in pool.map(ask, range(16))} == {"escalate"}
    cases = repo.assay("log", "--kind", "case", "--json").json
    assert len(cases) == 16
    assert [entry for entry in cases if entry["actor"] not in entry["summary"]] == []
    assert repo.assay("ledger", "verify").code == 0


def test_a_token_opens_one_project_only(cart, tmp_path, either_store):
    Repo.create(tmp_path / "beams", FILES)
    with RunningServer(cart, "--project", f"beams={tmp_path / 'beams'}") as server:
        tokens = {name: server.token("--agent", "mason", "--project", name) for name in ("repo", "beams", "bare")}
        ids = {
            name: server.tool(token, "arbitrate", case=escalating()).structured_content["id"]
            for name, token in tokens.items()
        }
        for name, token in tokens.items():
            assert [id_ for id_ in ids if not server.tool(token, "show", id=ids[id_]).is_error] == [name]
            person = server.person(server.token("--person", "reviewer", "--project", name))
            assert [id_ for id_ in ids if person.get(f"/decisions/{ids[id_]}").is_success] == [name]

        def quotes(name, file, text):
            return server.tool(tokens[name], "call", capability="repo.fact", input={"file": file, "quote": text})

        assert quotes("beams", "docs/adr.md", "Spans").structured_content["decision"] == "proceed"
        assert quotes("repo", "docs/adr.md", "Spans").structured_content["decision"] != "proceed"
        for file in ("../beams/docs/adr.md", ".git/assay/server/ledger.db"):
            assert "outside the project" in quotes("repo", file, "a").content[0].text
        # A project without a checkout lives in the server's state, and must not find the tests above it.
        assert "test_discount" in str(server.tool(tokens["repo"], "call", capability="repo.tests"))
        assert "test_discount" not in str(server.tool(tokens["bare"], "call", capability="repo.tests"))


def test_a_name_that_nothing_can_have_gets_a_clear_error(cart):
    with RunningServer(cart) as server:
        token = server.token("--agent", "mason")
        for name in ("a\0", "a" * 5000, "a/" * 100_000):
            for tool, arguments in (
                ("check", {"base": name}),
                ("align", {"spec": [name]}),
                ("recover", {"file": name, "profile": name}),
            ):
                answer = server.tool(token, tool, **arguments)
                assert answer.is_error is True, (tool, name[:9])
                assert "→" in answer.content[0].text, (tool, name[:9])
