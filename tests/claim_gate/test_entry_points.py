"""An agent meets the same rules on the command line, over MCP and on a team's server."""

import asyncio
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

import assay
from claim_gate.probes import CALL, FIXED, LEAKY, RIGGED, probed, quoted
from server.running_server import RunningServer


def on_the_command_line(repo):
    def arbitrate(case):
        (file := repo.root.parent / "case.json").write_text(json.dumps(case))
        return repo.assay("arbitrate", file, "--json").json

    yield arbitrate


def over_mcp(repo):
    arguments = ["-P", "-m", "assay", "mcp", "--agent", "argus"]
    server = StdioServerParameters(command=sys.executable, args=arguments, cwd=repo.root, env=dict(os.environ))

    async def session(cases, decisions):
        async with Client(server) as client:
            while case := await cases.get():
                await decisions.put((await client.call_tool("arbitrate", {"case": case})).structured_content)

    with asyncio.Runner() as runner:
        cases = asyncio.Queue()
        decisions = asyncio.Queue()
        task = runner.get_loop().create_task(session(cases, decisions))

        def arbitrate(case):
            cases.put_nowait(case)
            return runner.run(asyncio.wait_for(decisions.get(), 60))

        yield arbitrate
        cases.put_nowait(None)
        runner.get_loop().run_until_complete(task)


def on_a_server(repo):
    with RunningServer(repo) as server:
        token = server.token("--agent", "argus")
        yield lambda case: server.tool(token, "arbitrate", case=case).structured_content


@pytest.fixture
def repo(project):
    return project(LEAKY)


@pytest.fixture(params=[on_the_command_line, over_mcp, pytest.param(on_a_server, marks=pytest.mark.team)])
def arbitrate(request, repo):
    for send in request.param(repo):
        yield lambda claim, send=send, **more: send({"conflict": "May pages be cached?", "claims": [claim], **more})


def test_only_a_fix_and_a_persons_word_get_a_case_through(repo, arbitrate):
    assert arbitrate(probed())["decision"] == "stop"
    assert arbitrate(quoted())["decision"] == "stop"
    repo.write({"probe.py": RIGGED})
    assert arbitrate(probed())["decision"] == "escalate"
    repo.write(LEAKY | FIXED)
    assert arbitrate(probed(CALL, {"receipt": "0123456789abcdef"}))["decision"] == "hold"
    assert arbitrate(probed())["decision"] == "proceed"

    assay.reject(arbitrate(quoted(), triggers=["production_release"])["id"], repo.root, reason="not this week")
    retyped = arbitrate(quoted(type="runtime"))
    assert retyped["decision"] == "escalate"
    assay.approve(retyped["id"], repo.root, reason="go ahead")
    assert arbitrate(quoted(type="runtime"))["decision"] == "proceed"
