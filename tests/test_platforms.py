"""What differs by platform. These tests are meant to run on Linux, macOS and Windows alike."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from assay.code_gate.injected import __path__ as injected
from assay.ledger.lock import is_locked, locked
from assay.project import platforms, process
from assay.tasks.run import agent

PRINT_ARGUMENTS = "import json, sys; open('heard.json', 'w').write(json.dumps(sys.argv[1:]))"


def test_an_edit_whose_mtime_is_put_back_still_has_a_later_ctime(tmp_path):
    file = tmp_path / "é.txt"
    file.write_text("a")
    before = platforms.lstat(file)
    time.sleep(0.03)
    file.write_text("b")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    after = platforms.stat(file)
    assert (after.st_mtime_ns, after.st_ino, after.st_size) == (before.st_mtime_ns, before.st_ino, 1)
    assert before.st_ctime_ns < after.st_ctime_ns < time.time_ns() + 10**9
    assert platforms.lstat(tmp_path).st_ctime_ns > 0


def test_a_lock_is_seen_while_it_is_held(tmp_path):
    with locked(tmp_path / "lock"):
        assert is_locked(tmp_path / "lock")
    assert not is_locked(tmp_path / "lock")


def test_without_the_privilege_to_link_the_contents_can_still_be_read(tmp_path, monkeypatch):
    def refuse(*_, **__):
        error = OSError()
        error.winerror = 1314
        raise error

    if not platforms.IS_WINDOWS:
        monkeypatch.setattr(platforms, "_junction", os.symlink)
    monkeypatch.setattr(os, "symlink", refuse)
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/file").write_text("a")
    for name, target in (("to-file", "folder/file"), ("to-nothing", "gone"), ("to-folder", "folder")):
        platforms.link(tmp_path / name, target)
    assert [(tmp_path / name).read_text() for name in ("to-file", "to-nothing", "to-folder/file")] == ["a", "gone", "a"]


def test_a_command_that_takes_too_long_is_ended(tmp_path):
    finished = process.run([sys.executable, "-c", "import time; time.sleep(60)"], tmp_path, os.environ, 0.1)
    assert finished.timed_out


def npm_program(folder, monkeypatch):
    """npm installs a shell script and a batch file side by side."""
    (folder / "print.py").write_text(PRINT_ARGUMENTS)
    (folder / "tool").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{folder}/print.py" "$@"\n')
    (folder / "tool").chmod(0o755)
    (folder / "tool.cmd").write_text(f'@"{sys.executable}" "%~dp0print.py" %*\n')
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@pytest.mark.parametrize("word", ["--plain", "", "a b", "a&echo x>made", 'say "hi" & so', "%PATH%", "a\\", "^!x!"])
def test_a_program_from_npm_starts_by_its_name_and_its_arguments_stay_text(tmp_path, monkeypatch, word):
    npm_program(tmp_path, monkeypatch)
    finished = process.run(["tool", word, "end"], tmp_path, os.environ, 60)
    assert finished.exit_code == 0, finished
    assert json.loads((tmp_path / "heard.json").read_text()) == [word, "end"]


def test_an_agent_from_npm_gets_its_feedback_or_the_file_that_holds_it(tmp_path, monkeypatch):
    npm_program(tmp_path, monkeypatch)
    agent.require_program(["tool"], tmp_path)
    assert agent.start(["tool", "{feedback}"], [], tmp_path, "two\nlines", False, {}) == 0
    (heard,) = json.loads((tmp_path / "heard.json").read_text())
    assert "feedback.txt" in heard if platforms.IS_WINDOWS else heard == "two\nlines"


def test_a_batch_file_is_not_given_a_line_break():
    with pytest.raises(OSError, match="line break"):
        platforms.batch_line(["tool.cmd", "a\ndel b"])


def test_processes_that_append_events_together_lose_none(tmp_path):
    (tmp_path / "events").touch()
    script = (
        "import os, runpy, sys; events = runpy.run_path(sys.argv[1])['_open_to_append']('events')\n"
        "for _ in range(3000): os.write(events, b'event\\n')"
    )
    command = [sys.executable, "-c", script, str(Path(injected[0], "pytest_plugin/plan.py"))]
    assert [child.wait() for child in [subprocess.Popen(command, cwd=tmp_path) for _ in range(3)]] == [0] * 3
    assert (tmp_path / "events").read_text().split() == ["event"] * 9000


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("/c/work/tests", "C:\\work\\tests"),
        ("D:/q/work", "Q:\\work"),
        ("/c:/work", "C:\\work"),
        ("C:\\work\\tests", "C:\\work\\tests"),
        ("/tmp/a", "/tmp/a"),
        ("a/b", "a/b"),
    ],
)
def test_a_drive_is_found_as_git_bash_and_cursor_write_it(given, meant):
    assert platforms.windows_path(given) == meant
