"""MCP both ways: servers as capabilities, and the SDK's real client on `assay mcp`."""

import asyncio
import json
import os
import socket
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

import assay
from data_gate.sheet_project import PROFILE, answering, bookings
from disputes import FILES, call, claim, commit, table
from simulator import CART

SERVER = """import os, sys, time
from mcp.server import MCPServer

server = MCPServer("tools")

@server.tool()
def solve(value: int) -> dict[str, int]:
    return {"value": value, "limit": 10, "pid": os.getpid()}

@server.tool(structured_output=False)
def prose() -> str:
    return "The value is 6 of 10."

@server.tool()
def broken() -> dict[str, int]:
    raise ValueError

@server.tool()
def slow() -> None:
    time.sleep(60)

@server.tool()
def die() -> None:
    os._exit(1)

server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
"""
ANOTHER = {"id": "solver.solve", "type": "deterministic_solver", "ownerAgents": ["euclid"], "authorityLevel": "L1"}


def mcp_table(tool, command=(sys.executable, "server.py"), **more):
    return table(tool, command=None, watch=["server.py"], mcp={"command": list(command), "tool": tool}, **more)


def test_a_server_is_kept_for_the_process_until_its_code_changes_and_none_of_its_faults_passes(tool_project):
    prose = {"extract": {"value": r"is (\d+)", "limit": r"of (\d+)"}}
    tools = [
        *map(mcp_table, ("solve", "broken", "die", "absent")),
        mcp_table("prose", **prose),
        mcp_table("slow", timeout=1),
    ]
    commit(tool_project, {"server.py": SERVER, "assay.toml": "".join(tools)})
    first, second = (call(tool_project, "solve", value=value) for value in (6, 11))
    assert first.decision == "proceed"
    assert second.decision == "revise"
    assert call(tool_project, "prose").decision == "proceed"
    assert first.tool_results[0].output["pid"] == second.tool_results[0].output["pid"]
    for name, given, cause in [
        ("solve", {"value": "6"}, "own schema"),
        ("broken", {}, "reported an error"),
        ("absent", {}, "no tool"),
        ("slow", {}, "timed out"),
        ("die", {}, "closed"),
    ]:
        decision = call(tool_project, name, **given)
        assert decision.decision == "hold", decision.tool_results
        assert cause in decision.tool_results[0].summary, decision.tool_results
    assert call(tool_project, "solve", value=6).decision == "proceed"
    tool_project.edit("server.py", '"limit": 10', '"limit": 5')
    assert call(tool_project, "solve", value=6).decision == "revise"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-server"], "could not be started"),
        (["yes"], "too much"),
        (["cat", "/dev/zero"], "too much"),
        (["sleep", "60"], "timed out"),
    ],
)
def test_a_server_that_is_none_holds(tool_project, command, cause):
    tool_project.write(
        {"server.py": "", "assay.toml": mcp_table("solve", command, timeout=1 if cause == "timed out" else 30)}
    )
    assert cause in call(tool_project, "solve").tool_results[0].summary


def test_a_server_over_streamable_http(tool_project):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        mcp = {"url": f"http://127.0.0.1:{port}/mcp", "tool": "solve"}
        commit(tool_project, {"server.py": SERVER, "assay.toml": table(command=None, mcp=mcp)})
        assert call(tool_project, value=6).decision == "hold"
    with subprocess.Popen(
        [sys.executable, "server.py", str(port)], cwd=tool_project.root, stderr=subprocess.PIPE
    ) as server:
        try:
            assert any(b"running on" in line for line in server.stderr)
            assert tool_project.assay("call", "tool", "--agent", "euclid", "--input", "-", stdin="value: 6").code == 0
        finally:
            server.kill()


def test_an_aios_registry_is_converted_and_passes_only_what_it_states(tool_project):
    stated = {
        "outputSchema": {"properties": {"status": {"enum": ["pass", "fail"]}}},
        "humanEscalation": ["final_claim", "tests_left_out"],
    }
    rules = [
        {"when": "status == fail", "severity": "P0", "action": "block"},
        {"when": "a.b == false", "action": "hold"},
    ]
    entries = [
        ANOTHER
        | {
            "evidenceContract": {"requiredFields": ["value"], "invalidWhenMissing": ["limit"]},
            "blockingRules": [{"when": "value == 11", "action": "revise"}],
        },
        ANOTHER
        | stated
        | {"id": "solver.stated", "blockingRules": rules, "allowedSkills": ["s"], "description": '梁 "a"'},
    ]
    adapter = {
        "transport": "stdio-mcp",
        "capabilityIds": ["solver.solve"],
        "command": sys.executable,
        "args": ["server.py"],
        "timeoutMs": 30000,
    }
    tool_project.write(
        {
            "server.py": SERVER,
            "r.json": json.dumps({"schema": 1, "capabilities": entries}),
            "a.json": json.dumps({"adapters": [adapter]}),
        }
    )
    answer = tool_project.assay("capability", "import", "r.json", "a.json")
    assert answer.code == 0
    assert "solver.solve: it holds until" in answer.err
    assert "solver.stated: it has no adapter" in answer.err
    assert all(
        words in tool_project.read("assay.toml")
        for words in ("status == 'pass'", "a.b == `false`", '"final_claim"', table())
    )
    assert "tests_left_out" not in tool_project.read("assay.toml")
    assert "cannot test: tests_left_out" in answer.err
    assert "every result waits for a person: final_claim" in answer.err
    assert [call(tool_project, "solver.solve", value=value).decision for value in (6, 11)] == ["hold", "revise"]
    assert tool_project.assay("capability", "import", "r.json", "--json").json["added"] == []
    tool_project.write({"r.json": json.dumps({"capabilities": [ANOTHER | {"ownerAgents": "euclid"}]})})
    assert (
        "r.json: capabilities[0].ownerAgents: Expected `array`"
        in tool_project.assay("capability", "import", "r.json").err
    )


# @covers PEOPLE-1.3
def test_a_real_client_drives_every_gate_as_one_agent_and_never_as_a_person(project):
    repo = project(
        CART | FILES | {"assay.toml": table(owner_agents=["euclid"]) + table("theirs", owner_agents=["argus"])}
    )
    assay.freeze(repo.root)

    async def drive(client):
        async def use(tool, /, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        gates = {"status", "check", "verify", "triage", "call", "case", "arbitrate", "route", "show", "capabilities"}
        assert {tool.name for tool in (await client.list_tools()).tools} == gates | {"recover", "align"}
        assert (await use("triage", kind="question", reason="Why?"))["waiting_for"] == "person"
        repo.fix()
        assert [(await use(tool))["decision"] for tool in ("check", "verify")] == ["proceed"] * 2
        assert (await use("status"))["phase"] == "complete"
        made = (await use("call", capability="tool", input={"value": 6}))["tool_results"][0]["id"]
        assert "euclid may not call" in await use("call", capability="theirs", agent="argus")
        case = (await use("case", action="open", conflict="Does it?"))["id"]
        assert "cannot file a claim as argus" in await use("case", action="add", id=case, claim=claim(owner="argus"))
        assert "cannot act as argus" in await use("arbitrate", case={"claims": [claim(owner="argus")]})
        await use("case", action="add", id=case, claim=claim({"receipt": made}))
        shown = await use("case", action="show", id=case)
        assert shown["claims"][0]["evidence"] == [{"receipt": made}]
        assert await use("show", id=case) == shown
        assert await use("case", action="list") == {"cases": [shown]}
        decision = await use("arbitrate", id=case)
        assert decision["decision"] == "proceed"
        assert await use("show", id=decision["id"]) == decision
        assert (await use("case", action="advance", id=case, state="planned"))["state"] == "planned"
        await use("case", action="advance", id=case, state="executed")
        assert "cannot review it" in await use("case", action="advance", id=case, state="reviewed")
        assert (await use("route", task="Review this pull request for security problems"))["lead"] == "argus"
        repo.write(
            {
                "a.csv": bookings({"rooms": "two rooms", "guest": "Private"}, {"room": "ask a@example.com"}),
                "p.toml": PROFILE,
            }
        )
        repo.write({"requirements.md": "- REQ-1: It adds.\n"})
        assert (await use("align"))["gaps"][0]["id"] == "REQ-1"
        asked = await use("recover", file="a.csv", profile="p.toml")
        assert len(asked["review_flags"]) == 2
        assert "Private" not in str(asked)
        assert "example.com" not in str(asked)
        done = await use(
            "recover", file="a.csv", profile="p.toml", patches=answering(asked["request"], {"two rooms": 2})
        )
        assert done["status"] == "RECOVERED_WITH_REVIEW"
        assert done["request"] is None
        assert "outside the project" in await use("recover", file="../a.csv", profile="p.toml")

    async def main():
        arguments = ["-m", "assay", "-C", str(repo.root), "mcp", "--agent", "euclid"]
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            await drive(client)

    asyncio.run(main())
    assert repo.assay("log", "--json").json[0]["actor"] == "euclid"
