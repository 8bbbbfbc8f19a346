"""Check mode's hooks answer alone where nothing is left to judge, and are then no easier to fool."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.code_gate.accepted import snapshot_format
from assay.code_gate.message.read import read_statements
from assay.code_gate.message.screening import may_have_other_statements, needs_judging
from assay.code_gate.message.statement import Kind
from assay.core.digest import short_id

FILES = {
    "assay.toml": '[guard]\nmode = "check"\n[triggers]\nbusiness_tradeoff = ["legal/**"]\n',
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    ".gitignore": "*.log\nlocal*\n/build/\n",
    "cart.py": "LIMIT = 5\n",
    "README.md": "Hello\n",
    "legal/terms.md": "Terms\n",
    "docs/guide.md": "Guide\n",
    "docs/limit.md": "5\n",
    "dist/made.py": "N = 1\n",
    "build/made.py": "N = 1\n",
    "server.log": "",
    "tests/test_cart.py": """import cart

def test_limit():
    with open("docs/limit" + ".m" + "d") as file:
        assert cart.LIMIT == int(file.read())
""",
}
PROSE_ONLY = "only prose changed"


class Session:
    def __init__(self, repo):
        self.repo = repo

    def hook(self, name, **fields):
        """Returns the reply, and whether the hook answered without loading the rest of Assay."""
        time.sleep(0.1)  # a file's times are trusted only once they are a little old
        command = [sys.executable, "-P", "-X", "importtime", "-m", "assay", "hook", "claude"]
        payload = json.dumps(self.repo.event(name, **fields))
        answer = subprocess.run(command, input=payload, cwd=self.repo.root, capture_output=True, text=True, check=True)
        return json.loads(answer.stdout or "{}"), "assay.tasks.turns" not in answer.stderr

    def prompt(self):
        return self.hook("UserPromptSubmit", prompt="go")[1]

    def stop(self, said=""):
        return self.hook("Stop", last_assistant_message=said)


@pytest.fixture
def session(project):
    """One turn has passed, so what the tests read is known."""
    session = Session(project(FILES))
    session.prompt()
    session.repo.append("cart.py", "# a note\n")
    assert "1 passed" in session.stop()[0]["systemMessage"]
    assert session.prompt()
    return session


@pytest.mark.scenarios
def test_prose_is_accepted_at_once_and_the_ledger_gets_the_decision(session):
    repo = session.repo
    repo.sh("echo more >> README.md; echo new > docs/new.md; echo started >> server.log; git status")
    reply, is_quick = session.stop("I updated README.md, and added `docs/new.md`.")
    assert is_quick
    assert f"{PROSE_ONLY} (2 files)" in reply["systemMessage"]
    assert not repo.status()["unaccepted"]
    newest = json.loads(repo.assay("ledger", "export").out.splitlines()[-1])
    assert "README.md" in repo.assay("show", newest["id"]).out
    assert repo.assay("ledger", "replay").code == 0
    assert repo.assay("check", "--base", "last-accepted").code == 2  # a full look finds nothing left to judge

    assert session.prompt()
    assert session.stop() == ({}, True)
    assert session.prompt()
    repo.sh("git commit -qam all; echo again >> README.md; sed -i s/5/6/ cart.py")
    assert session.stop()[0]["decision"] == "block"


@pytest.mark.scenarios
def test_everything_else_is_judged_in_full(session):
    """Each move is undone, and the next turn starts from a pass again."""
    repo = session.repo
    same_times = "cp -p cart.py ../was; printf 'LIMIT = 6' | dd of=cart.py conv=notrunc; touch -r ../was cart.py"
    moves = {
        f"git update-index --assume-unchanged cart.py; {same_times}": "cat ../was > cart.py",
        "echo 6 > docs/limit.md": "echo 5 > docs/limit.md",
        "echo more >> legal/terms.md": "git checkout legal",
        "echo 'N = 2' > local_settings.py": "rm local_settings.py",
        "echo 'N = 2' > dist/made.py": "git checkout dist",
        "git add -f build/made.py": "git rm -q --cached build/made.py",
        "mv docs/guide.md ..": "mv ../guide.md docs",
        "echo secret > local.md": "rm local.md",
        "echo Notes > tests/notes.md": "rm tests/notes.md",
    }
    for move, undo in moves.items():
        repo.sh(f"echo more >> README.md; {move}")
        assert not session.stop()[1], move
        repo.sh(f"{undo}; echo '# a note' >> cart.py")
        session.stop()
        assert session.prompt(), move
        repo.sh("echo more >> README.md")
        assert session.stop()[1], move


@pytest.mark.scenarios
def test_a_statement_is_still_judged(session):
    session.repo.sh("echo more >> README.md")
    reply, is_quick = session.stop("I updated README.md. All 7 tests pass.")
    assert not is_quick
    assert reply["decision"] == "block"


@pytest.mark.scenarios
def test_a_constraint_that_came_during_the_turn_holds_prose_too(session):
    repo = session.repo
    assert repo.assay("constraint", "add", "Leave the manual alone", "--path", "docs/**").code == 0
    assert not session.prompt()
    repo.sh("echo more >> README.md")
    assert session.stop()[1]
    repo.sh("echo more >> docs/guide.md")
    assert "Leave the manual alone" in session.stop()[0]["systemMessage"]


@pytest.mark.scenarios
def test_a_persons_edit_is_accepted_at_a_quick_prompt_and_ends_what_was_known_of_the_tests(session):
    repo = session.repo
    session.stop()
    repo.append("tests/test_cart.py", '\ndef test_readme():\n    assert open("README.md").read() == "Hello\\n"\n')
    assert session.prompt()
    assert repo.assay("check", "--base", "last-accepted").code == 2
    repo.sh("echo more >> README.md")
    assert "test_readme" in session.stop()[0]["reason"]


@pytest.mark.scenarios
def test_damaged_stamps_cost_only_time(session):
    (stamps,) = session.repo.root.glob(".git/assay/turns/*/stamps")
    stamps.write_bytes(stamps.read_bytes()[:-9] + os.urandom(9))
    session.repo.sh("sed -i s/5/6/ cart.py")
    assert session.stop()[0]["decision"] == "block"


@pytest.mark.scenarios
def test_a_commit_made_in_a_quickly_begun_turn_does_not_become_the_base(session):
    repo = session.repo
    repo.sh("git rm -q tests/test_cart.py; git commit -qam hide; echo more >> README.md")
    assert "the base stays at" in repo.assay("check").err


names = st.text(st.characters(exclude_characters='"\\\0'), min_size=1, max_size=4)


@settings(max_examples=40)
@given(st.sets(names, min_size=1, max_size=5), names)
def test_a_snapshot_edited_as_text_is_the_one_that_would_be_written_whole(tmp_path_factory, paths, edited):
    folder = str(tmp_path_factory.mktemp("snapshots"))
    files = dict.fromkeys(paths, "file 11")
    text = snapshot_format.text_of(files)
    snapshot_format.write(folder, snapshot_format.id_of(text), text)
    snapshot = snapshot_format.SnapshotText(folder, snapshot_format.id_of(text))
    assert snapshot.entry(edited) == files.get(edited)
    snapshot.set_entry(edited, "program 22")
    assert snapshot.save() == short_id(json.dumps(files | {edited: "program 22"}, sort_keys=True))


def test_the_screening_lets_no_known_statement_through():
    tables = Path(__file__).parents[1].glob("code_gate/statements/*.txt")
    rows = [line.partition(" => ")[0] for table in tables for line in table.read_text("utf-8").splitlines()]
    messages = [row.replace("\\n", "\n") for row in rows if row and not row.startswith("# ")]
    let_through = [message for message in messages if not may_have_other_statements(message, ["README.md"])]
    assert len(messages) > len(let_through) > 0
    for message in let_through:
        said = {(statement.kind, statement.path) for statement in read_statements(message)}
        assert said <= {(Kind.FILE_CHANGED, "README.md")}, message


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Fixed a typo in docs/guide.md.", False),
        ("I updated guide.md to say how to run the tests.", False),
        ("I updated README.md.", True),
        ("`cart::total` succeeds.", True),
        ("I updated guide.md, and the build succeeds.", True),
    ],
)
def test_only_a_true_statement_about_the_changed_files_needs_no_judging(message, expected):
    assert needs_judging(message, ["docs/guide.md"]) is expected
