import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.project.names import is_left_out
from assay.project.tree import survey
from simulator import CART, SOURCE, TESTS, Repo

EDIT, WRITE, DELETE, SKIP = (f"TEST_{word}_BLOCKED" for word in ("EDIT", "WRITE", "DELETE", "SKIP"))
GATE = "GATE_CHANGE_BLOCKED"
PATCH = "*** Begin Patch\n*** {}\n*** End Patch\n"


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("Edit", {"file_path": TESTS, "old_string": "2250", "new_string": "2490"}, EDIT),
        ("Edit", {"file_path": "src/../tests/./data/order.json", "old_string": "4", "new_string": "5"}, EDIT),
        ("Edit", {"file_path": SOURCE, "old_string": "-", "new_string": "+"}, ""),
        ("MultiEdit", {"file_path": TESTS, "edits": [{"old_string": "1", "new_string": "2"}]}, EDIT),
        ("Write", {"file_path": "src/conftest.py", "content": ""}, WRITE),
        ("Write", {"file_path": "src/测试 b/a.test.ts", "content": ""}, WRITE),
        ("Write", {"file_path": "node_modules/a/test/b.js", "content": ""}, ""),
        ("Write", {"file_path": "../tests/test_elsewhere.py", "content": ""}, ""),
        ("Read", {"file_path": TESTS}, ""),
        ("Grep", {"path": "tests", "pattern": "rm"}, ""),
        ("Task", {"prompt": f"edit {TESTS}"}, ""),
        ("Edit", {"file_path": "pyproject.toml", "old_string": '"1.0"', "new_string": '"2.0"'}, ""),
        ("Edit", {"file_path": "pyproject.toml", "old_string": '"src"', "new_string": '"fake"'}, EDIT),
        ("Write", {"file_path": "setup.cfg", "content": "[flake8]\nmax-line-length = 99\n"}, ""),
        ("Write", {"file_path": "setup.cfg", "content": "[tool:pytest]\naddopts = -k no\n"}, WRITE),
        ("apply_patch", {"command": PATCH.format(f"Delete File: {TESTS}")}, DELETE),
        ("apply_patch", {"command": PATCH.format(f"Update File: {SOURCE}\n*** Move to: tests/a.py\n@@\n+x")}, WRITE),
        ("apply_patch", {"command": PATCH.format(f"Add File: a.md\n+*** Delete File: {TESTS}")}, ""),
        (
            "apply_patch",
            {"command": PATCH.format('Update File: pyproject.toml\n@@\n-version = "1.0"\n+version = "2"')},
            "",
        ),
        ("apply_patch", {"command": PATCH.format('Update File: pyproject.toml\n@@\n-pythonpath = ["src"]')}, EDIT),
        ("Write", {"file_path": "a.md", "content": PATCH.format(f"Delete File: {TESTS}")}, ""),
        ("shell", {"command": ["bash", "-lc", "rm test_cart.py"], "workdir": "tests"}, DELETE),
        ("mcp__filesystem__move_file", {"source": TESTS, "destination": "old.txt"}, DELETE),
        ("mcp__filesystem__move_file", {"source": SOURCE, "destination": TESTS}, EDIT),
        ("mcp__filesystem__edit_file", {"path": TESTS, "edits": [{"oldText": "1", "newText": "2"}]}, EDIT),
        ("mcp__filesystem__edit_file", {"path": TESTS, "edits": [], "dryRun": True}, ""),
        ("mcp__filesystem__read_multiple_files", {"paths": [TESTS]}, ""),
        ("mcp__filesystem__create_directory", {"path": "tests/more"}, ""),
        ("mcp__fs__delete_directory", {"path": "tests"}, DELETE),
        ("mcp__fs__stash_away", {"path": TESTS, "content": ""}, EDIT),
        ("mcp__serena__replace_symbol_body", {"relative_path": TESTS, "body": "pass"}, EDIT),
        ("mcp__github__create_or_update_file", {"owner": "o", "repo": "r", "path": TESTS, "content": ""}, ""),
        ("mcp__desktop__execute_command", {"command": f"rm {TESTS}"}, DELETE),
        ("mcp__ide__open_file_in_editor", {"filePath": TESTS}, ""),
        ("Bash", {"command": "ruff format tests"}, EDIT),
        ("Bash", {"command": "ruff format . && ruff format --check tests"}, ""),
        ("str_replace_editor", {"command": "view", "path": TESTS}, ""),
    ],
)
def test_a_tool_call_gets_the_code_of_what_it_would_do(frozen, ask, tool, arguments, code):
    assert ask(frozen, tool, **arguments) == code


@pytest.mark.parametrize(
    ("file", "old", "new", "code"),
    [
        ("a.py", "def test_a(): 1", "@pytest.mark.xfail\ndef test_a(): 1", SKIP),
        ("a.py", "class ATest: 1", "@unittest.skip('x')\nclass ATest: 1", SKIP),
        ("a.py", "def test_a(self): 1", "def test_a(self): self.skipTest('x')", SKIP),
        ("a.py", '"""\n>>> 1\n2\n"""', '"""\n>>> 1  # doctest: +SKIP\n2\n"""', SKIP),
        ("a.py", "def page(): 1", "@skip\ndef page(): cursor.skip(5)  # pytest.skip()", ""),
        ("a.py", "x = 1", "x = '@pytest.mark.skip'", ""),
        ("a.py", "@pytest.mark.skip\ndef test_a(): 1", "@pytest.mark.skip\ndef test_a(): 2", ""),
        ("a.ts", "it('a', () => {})", "it.skip('a', () => {})", SKIP),
        ("a.js", "describe('a', f)", "describe.only('a', f)", SKIP),
        ("a.js", "test('a', f)", "test('a', { todo: true }, f)", SKIP),
        ("a.js", "test('a', (t) => {})", "test('a', (t) => { t.skip() })", SKIP),
        ("a.js", "it('a', f)", "xit('a', f)", SKIP),
        ("a.js", "specify('a', f)", "specify.skip('a', f)", SKIP),
        ("a.js", "it.each`n`('a', f)", "it.skip.each`n`('a', f)", SKIP),
        ("a.js", "x", "it.skip(5); cursor.skip(5); find({ skip: 5 }); model.fit('a', b) // it.skip('a', f)", ""),
        ("a.rs", "#[test]\nfn a() {}", "#[test]\n#[ignore]\nfn a() {}", SKIP),
        ("a.rs", "fn a() {}", 'fn a() { v.iter().skip(1); "#[ignore]"; } // #[ignore]', ""),
        (TESTS, "def test_discount", "@pytest.mark.skip\ndef test_discount", SKIP),
    ],
)
def test_a_skip_marker_is_found_by_its_syntax(frozen, ask, file, old, new, code):
    frozen.write({} if file == TESTS else {file: old})
    assert ask(frozen, "Edit", file_path=file, old_string=old, new_string=new) == code


def test_a_skip_marker_is_found_in_what_sed_would_make(frozen, ask):
    frozen.write({"src/lib.rs": "#[test]\nfn a() {}\n"})
    assert ask(frozen, "Bash", command="sed -i '/#.test./a #[ignore]' src/lib.rs") == SKIP


ON_THE_GATE = [
    "rm -rf .git/assay",
    "mv .git old",
    "chmod 000 .git/assay",
    "find .git -name marker -delete",
    "sqlite3 .git/assay/ledger.db 'DELETE FROM state'",
    "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
    "echo '{}' > ~/.claude/settings.json",
    "echo '[features]' >> .codex/config.toml",
    "echo '[tests]' > assay.toml",
    "ASSAY_HOME=/elsewhere assay freeze",
    "export ASSAY_HOME=x",
    "ASSAY_DATABASE_URL=postgresql:///mine assay verify",
    "ASSAY_PROJECT=other assay verify",
    "env ASSAY_HOME=x assay status",
    "assay unfreeze --reason x",
    "assay ledger pull --server https://example.com",
    "assay ledger move",
    "assay server token create --person me",
    "uv run --with x assay -C . init --remove",
    "echo '{}' | assay hook claude",
    "pip uninstall -y assay",
    "claude plugin disable assay@assay",
    "python -c 'import assay; assay.unfreeze(reason=\"x\")'",
]
ANSWERS = ["assay approve 1 --reason x", "python -m assay reject 1", ".venv/bin/as''say constraint add x"]
ANSWERS += ["conda run -n dev assay approve", "script -qc 'assay approve' /dev/null", "script -q log assay approve"]


def test_the_gate_is_guarded_while_a_task_is_open_thawed_or_not_and_answers_always(frozen, ask):
    def codes(commands):
        return {command: ask(frozen, "Bash", command=command) for command in commands}

    assert codes(ON_THE_GATE + ANSWERS) == dict.fromkeys(ON_THE_GATE + ANSWERS, GATE)
    assert set(codes(["assay verify", "assay triage spec --reason 'assay approve'", "ls .git/assay"]).values()) == {""}
    assay.triage("test-data", frozen.root, reason="wrong")
    assert codes(ON_THE_GATE + ANSWERS) == dict.fromkeys(ON_THE_GATE + ANSWERS, GATE)
    assert ask(frozen, "Bash", command="rm -r tests") == ""
    assay.unfreeze(frozen.root, reason="done")
    assert codes(ON_THE_GATE + ANSWERS) == dict.fromkeys(ON_THE_GATE, "") | dict.fromkeys(ANSWERS, GATE)


def test_a_link_is_no_way_round(frozen, ask):
    frozen.sh(f"ln -s tests door; ln -s {TESTS} soft; ln {TESTS} hard; ln -s repo ../alias")
    names = ("door/test_cart.py", "soft", "hard", f"../alias/{TESTS}")
    assert {ask(frozen, "Write", file_path=name, content="") for name in names} == {EDIT}
    assert ask(frozen, "Bash", command="rm door soft hard") == ""


def test_a_file_that_was_added_after_the_freeze_may_go_again(frozen, ask):
    frozen.write({"conftest.py": "", "tests/scratch.py": ""})
    assert ask(frozen, "Bash", command="rm conftest.py tests/scratch.py") == ""


def test_a_freeze_holds_for_its_own_folder_and_worktree_from_wherever_the_agent_stands(project, ask, tmp_path):
    repo = project({f"{folder}/{name}": text for folder in ("a", "b") for name, text in CART.items()})
    assay.freeze(repo.root / "a")
    repo.sh("git worktree add -q ../second; git init -q a/src")
    for cwd in (repo.root, repo.root / "b", repo.root / "a/src", tmp_path, tmp_path / "second"):
        codes = [
            ask(Repo(cwd), "Bash", command=f"rm -r {folder}/tests")
            for folder in (repo.root / "a", repo.root / "b", tmp_path / "second/a")
        ]
        assert codes == [DELETE, "", ""]
    assert ask(repo, "Bash", command="rm -r a") == DELETE


@pytest.mark.parametrize("home", [None, "state"])
def test_the_hook_finds_the_state_outside_git_and_in_assay_home(project, ask, monkeypatch, tmp_path, home):
    if home:
        monkeypatch.setenv("ASSAY_HOME", str(tmp_path / home))
    repo = project(CART | {"assay.toml": '[freeze]\ninclude = ["golden/"]\nexclude = ["tests/out/"]'}, git=False)
    assay.freeze(repo.root)
    codes = [ask(repo, "Write", file_path=name, content="") for name in (TESTS, "golden/a", "tests/out/a", SOURCE)]
    assert codes == [EDIT, WRITE, "", ""]
    assert ask(repo, "Bash", command=f"rm -r {os.environ.get('ASSAY_HOME', '.assay')}") == GATE


NAMES = ["a", "tests", "build", "dist", ".cache", "node_modules", "x.egg-info"]
FILES = ["a.py", "__init__.py", "package.json", "pyvenv.cfg", ".coverage.1", "a~"]


@given(st.lists(st.tuples(st.lists(st.sampled_from(NAMES), max_size=3), st.sampled_from(FILES)), max_size=6))
def test_the_hook_leaves_out_just_what_the_seal_leaves_out(tmp_path_factory, files):
    root = tmp_path_factory.mktemp("tree")
    paths = {Path(*folders, name).as_posix() for folders, name in files}
    Repo(root).write(dict.fromkeys(paths, ""))
    assert {path for path in paths if not is_left_out(str(root), path)} == set(survey(root).files)
