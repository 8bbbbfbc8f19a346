"""Other people's MCP servers, as capabilities."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from disputes import call, claim, receipt, settle, table
from simulator import give_up

HERE = Path(__file__).parent
EVERYTHING = HERE / "node_modules/.bin/mcp-server-everything"
SUM = {"extract": {"sum": r"is (\d+)"}, "pass_when": "sum == `5`"}


def mcp_table(name, server, tool, **more):
    program = server if server == EVERYTHING else HERE / ".venv/bin" / server
    if not program.exists():
        give_up(f"{program.name} is not installed: make test-clients")
    mcp = {"command": [str(program)], "tool": tool}
    return table(name, **{"command": None, "watch": [], "required_fields": None, "mcp": mcp} | more)


def test_the_time_server_answers_in_json_text(project):
    repo = project(
        {"assay.toml": mcp_table("tool", "mcp-server-time", "convert_time", pass_when="time_difference == '+8.0h'")}
    )
    zones = ("Asia/Shanghai", "Asia/Tokyo", "Nowhere/Land")
    outcomes = [call(repo, source_timezone="UTC", time="12:00", target_timezone=zone).decision for zone in zones]
    assert outcomes == ["proceed", "revise", "hold"]


def test_the_git_server_answers_in_prose(project):
    clean = {"extract": {"clean": "working tree clean"}, "pass_when": "clean != null", "watch": None}
    repo = project({"assay.toml": mcp_table("tool", "mcp-server-git", "git_status", **clean)})
    cited = claim(receipt(repo, repo_path=str(repo.root)))
    assert settle(repo, cited).decision == "proceed"
    repo.write({"new.txt": ""})
    assert settle(repo, cited).decision == "hold"
    assert call(repo, repo_path=str(repo.root)).decision == "revise"


@pytest.mark.needs("node")
def test_the_everything_server_over_stdio(project):
    weather = mcp_table(
        "weather", EVERYTHING, "get-structured-content", required_fields=["humidity"], pass_when="temperature > `-99`"
    )
    repo = project({"assay.toml": mcp_table("tool", EVERYTHING, "get-sum", **SUM) + weather})
    assert [call(repo, a=2, b=b).decision for b in (3, 4, "3")] == ["proceed", "revise", "hold"]
    assert call(repo, "weather", location="Chicago").decision == "proceed"


@pytest.mark.needs("node")
def test_the_everything_server_over_streamable_http(project):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mcp = {"url": f"http://127.0.0.1:{port}/mcp", "tool": "get-sum"}
    repo = project({"assay.toml": mcp_table("tool", EVERYTHING, "", mcp=mcp, **SUM)})
    how = {
        "env": {"PATH": os.environ["PATH"], "PORT": str(port)},
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.PIPE,
    }
    with subprocess.Popen([EVERYTHING, "streamableHttp"], **how) as server:
        try:
            assert any(b"listening" in line for line in server.stderr)
            assert repo.assay("call", "tool", "--agent", "a", "--input", "-", stdin="{a: 2, b: 3}").code == 0
        finally:
            server.kill()
