"""Nothing that a check started or copied outlives it for long, even after `kill -9`."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest

pytestmark = [pytest.mark.scenarios, pytest.mark.skipif(sys.platform != "linux", reason="it looks into /proc")]

# The runner ignores the polite signal, and starts one child in its own group and one in a session of its own.
HANGING_TEST = """
import os, pathlib, signal, subprocess, time

def test_hangs():
    if os.environ.get("HANG"):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        children = [subprocess.Popen(["sleep", "60"], start_new_session=apart) for apart in (False, True)]
        with open(os.environ["PIDS"], "a") as file:
            print(os.getpid(), *(child.pid for child in children), "ready", file=file)
        time.sleep(60)
"""
FILES = {
    "assay.toml": '[guard]\nmode = "check"\n[tests]\nsetup = \'sleep 60 & echo $! >> "$PIDS"\'\n',
    "pyproject.toml": "[tool.pytest.ini_options]\n",
    "cart.py": "LIMIT = 1\n",
    "tests/test_cart.py": HANGING_TEST,
}


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.cold_start
@pytest.mark.parametrize("command", ["check", "hook claude", "verify"])
def test_the_runner_its_children_the_services_and_the_copies_go(project, tmp_path, command):
    repo = project(FILES)
    if command == "verify":
        repo.write({"tests/test_red.py": "def test_red():\n    assert False\n"})
        repo.sh(f"PIDS=/dev/null {sys.executable} -m assay freeze")
    repo.write({"cart.py": "LIMIT = 2\n"})
    pids = tmp_path / "pids"
    pids.touch()
    (temporary := tmp_path / "temporary").mkdir()
    env = os.environ | {"TMPDIR": str(temporary), "PIDS": str(pids), "HANG": "1"}
    with repo.start(*command.split(), env=env, start_new_session=True) as assay:
        assay.stdin.write(json.dumps(repo.event("Stop")))
        assay.stdin.close()
        assert eventually(lambda: "ready" in pids.read_text())
        started = [int(word) for word in pids.read_text().split() if word != "ready"]
        assert len([pid for pid in started if is_running(pid)]) >= 4
        assert list(temporary.glob("assay-*"))
        os.killpg(assay.pid, signal.SIGKILL)
    assert eventually(lambda: not any(map(is_running, started)))
    assert eventually(lambda: not list(temporary.glob("assay-*")))
