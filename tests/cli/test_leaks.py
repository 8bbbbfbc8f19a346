"""Secrets reach no output, and state is the owner's alone."""

import asyncio
import os
import re
import stat
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from assay.cli.failures import _log_traceback
from assay.project.redaction import learn
from simulator import CART, SOURCE

ROOT = Path(__file__).parents[2]
SECRETS = {
    "DB_PASS": "Vq83nLw0pZr57TkA",
    "MAIL_KEY": "9f2c41d7e8b35a60c7d1",
    "SHOP_PWD": "Jm4Xc9Rt2Wq7Bn5Ky8Hd3Vf6Lp1Z",
}
LEAKING = """import os
def total(*_):
    given = os.environ["DB_PASS"], open(".env").read().partition("=")[2], os.environ["SHOP_PWD"]
    raise ValueError(f"refused {given[0]} {given[1]} {given[2][:12]}...{given[2][-9:]}")
"""


def pieces_in(text):
    return [name for name, secret in SECRETS.items() if secret[:8] in text or secret[-8:] in text]


def test_secrets_of_the_environment_of_dotenv_and_of_the_suite_reach_no_output(project, monkeypatch):
    monkeypatch.setenv("DB_PASS", SECRETS["DB_PASS"])
    config = f'[tests]\nenv = {{ SHOP_PWD = "{SECRETS["SHOP_PWD"]}" }}\n'
    repo = project(CART | {"assay.toml": config, ".gitignore": ".env\n"})
    repo.write({".env": f"MAIL_KEY={SECRETS['MAIL_KEY']}"})
    repo.assay("freeze")
    repo.write({SOURCE: LEAKING})
    shown = [repo.stop().refusal, repo.verify().out]
    assert all("refused [redacted] [redacted] [redacted]...[redacted]" in text for text in shown)
    for form in ("text", "markdown", "html", "adr", "sarif"):
        shown += [repo.assay("show", repo.status()["last_decision"], "--format", form).out]
        assert "redacted" in shown[-1], form
    shown += repo.assay("reject", repo.status()["last_decision"], "--reason", SECRETS["MAIL_KEY"])[1:]
    shown += repo.assay("unfreeze", "--reason", f"{SECRETS['DB_PASS']} is wrong")[1:]
    shown += repo.assay("show", SECRETS["DB_PASS"])[1:]
    shown += repo.assay("log", "--kind", SECRETS["DB_PASS"])[1:]
    assert pieces_in("".join(shown)) == []
    assert pieces_in((repo.root / ".git/assay/ledger.db").read_text("latin-1")) == []


def test_a_password_that_is_a_packages_name_leaves_its_paths_alone(project):
    repo = project({"warehouse/stock.py": "", ".env": "POSTGRES_PASSWORD=warehouse\nDB_PASS=swordfish\n"})
    repo.assay("constraint", "add", "ask about warehouse/stock.py and swordfish", "--outcome", "stop")
    assert "ask about warehouse/stock.py and [redacted]" in repo.assay("constraint", "list").out


def test_neither_a_tools_result_nor_its_error_has_a_secret(project):
    repo = project({"a.txt": ""})
    secret = SECRETS["DB_PASS"]
    arguments = ["-m", "assay", "-C", str(repo.root), "mcp", "--agent", "janus"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=os.environ | SECRETS)
    claim = {"id": "c", "owner_agent": "janus", "type": "business", "statement": secret, "requested_action": "proceed"}

    async def answers():
        async with Client(server) as client:
            cases = ({"claims": [claim]}, {"claims": [claim | {"type": secret}]})
            return [await client.call_tool("arbitrate", {"case": case}) for case in cases]

    result, error = asyncio.run(answers())
    assert result.structured_content["claims"][0]["statement"] == "[redacted]"
    assert error.is_error
    assert pieces_in(f"{result} {error}") == []


def test_the_crash_log_has_no_secret():
    learn(SECRETS)
    try:
        raise ValueError(SECRETS["DB_PASS"])
    except ValueError:
        log = Path(_log_traceback())
    assert log.read_text().endswith("ValueError: [redacted]\n")
    log.unlink()


def open_to_others(folder):
    return [path.name for path in (folder, *folder.glob("ledger.*")) if stat.S_IMODE(path.stat().st_mode) & 0o077]


@pytest.fixture
def no_umask():
    before = os.umask(0)
    yield
    os.umask(before)


@pytest.mark.parametrize(
    "command", [("freeze",), ("route", "review the login", "--pack"), ("init", "--host", "claude")]
)
def test_new_state_is_the_owners_alone(cart, no_umask, command):
    assert cart.assay(*command).code == 0
    assert open_to_others(cart.root / ".git/assay") == []


def test_state_that_was_open_to_others_is_closed_by_any_command(frozen):
    frozen.sh("chmod -R a+rwX .git/assay")
    frozen.assay("log")
    assert open_to_others(frozen.root / ".git/assay") == []


def test_a_shared_folder_keeps_its_mode_and_its_parts_are_closed(cart, tmp_path, no_umask, monkeypatch):
    (shared := tmp_path / "shared").mkdir(0o1777)
    monkeypatch.setenv("ASSAY_HOME", str(shared))
    cart.assay("freeze")
    assert open_to_others(shared) == ["shared"]
    assert open_to_others(shared / "seals") == []


def test_nothing_says_to_install_assay_by_name():
    """On PyPI, that name is another project's."""
    files = [*ROOT.glob("*.md"), *ROOT.glob("*.yml")]
    files += (path for folder in ("src", "docs", "action", "examples") for path in (ROOT / folder).rglob("*.*"))
    by_name = re.compile(
        rb"""(?:(?<!un)(?<!plugin )install|uvx|pipx run|uv add)(?: +-[-\w]+)* +["']?assay\b(?! *@)|assay\["""
    )
    assert [
        file.name for file in files if file.suffix != ".pyc" and file.is_file() and by_name.search(file.read_bytes())
    ] == []
