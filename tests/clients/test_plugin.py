"""Claude Code installs Assay's hooks and skill from the repository, in one command."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from clients.driver import PROGRAMS, Say, play
from clients.test_clients import BREAK, FIX, LIE

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.needs("unshare", "ip")


def test_one_command_installs_hooks_that_send_a_broken_turn_back(cart, tmp_path, monkeypatch):
    for name in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / name, tmp_path / "assay" / name)
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))

    def claude(*arguments):
        command = ["unshare", "-rn" if os.geteuid() else "-n", PROGRAMS / "claude", "plugin", *arguments]
        env = {"HOME": str(home), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr

    claude("validate", "--strict", "assay")
    claude("install", "assay", "--marketplace", "./assay")
    cart.fix()
    cart.write({"assay.toml": '[guard]\nmode = "check"\n'})
    played = play("claude", cart.root, [BREAK, LIE, FIX, Say("Undone.")], home=home)
    assert played.steps_left == [], played.output
    assert "test_discount fails" in played.heard[-1]
    assert "Explains frozen tests" in "".join(played.heard)
    doctor = cart.assay("doctor")
    assert doctor.code == 0
    assert "plug-in is enabled" in doctor.out
