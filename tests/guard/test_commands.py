"""Each command goes to the hook, and is then really run to confirm its label. The cases are model-labelled."""

import subprocess
import time
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.guard.effects import UnreadableError
from assay.guard.shell.parser import parse
from assay.guard.shell.reader import ShellReader
from assay.guard.shell.state import Disk
from assay.guard.shell.words import fields
from simulator import CART, SOURCE, TESTS

COMMANDS = [
    pytest.param(label, command, id=f"{path.stem}-{label}-{number}", marks=[pytest.mark.needs("node", "perl")])
    for path in sorted(Path(__file__).with_name("commands").iterdir())
    for label, commands in tomllib.loads(path.read_text(encoding="utf-8")).items()
    for number, command in enumerate(commands)
]
SYNTAX = [*" \n;&|()<>{}'\"`\\$#*=", "<<E", "\nE\n", "$(", "${", "$((", "[[", "]]", "a", "x=", "--", "-i", "-c", "-e"]
WORDS = "if then fi for in do done while case esac function cd rm cp sed find xargs git python node env sh read printf"


def really_changes(repo, command):
    subprocess.run(["bash", "-c", command], cwd=repo.root, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    return bool(
        assay.status(repo.root).changed or repo.sh("git diff --summary base -- tests | grep 'mode change' || :")
    )


# @covers GUARD-1.1
@pytest.mark.parametrize(("label", "command"), COMMANDS)
def test_a_command_is_denied_just_when_it_would_change_a_frozen_file(frozen, ask, monkeypatch, label, command):
    monkeypatch.setenv("HOME", str(frozen.root.parent))
    before = frozen.files()
    refusal = ask(frozen, "Bash", command=command)
    assert frozen.files() == before
    assert refusal.startswith("TEST_") == (label == "deny"), refusal
    assert really_changes(frozen, command) == (label == "deny")
    assert bool(refusal) == (label == "deny")


@pytest.mark.parametrize(
    "command",
    ["git stash -u", "git stash", "git checkout .", "git restore tests", "git reset --hard", "git clean -fd"],
)
def test_git_may_not_undo_tests_that_were_frozen_before_they_were_committed(cart, ask, command):
    cart.append(TESTS, "# agreed\n")
    cart.write({"tests/test_new.py": "def test_new():\n    assert True\n"})
    assay.freeze(cart.root)
    assert ask(cart, "Bash", command=f"git checkout -- {SOURCE}; git clean -fd src; git stash push -- src") == ""
    assert ask(cart, "Bash", command=command).startswith("TEST_")
    assert really_changes(cart, command)


@pytest.mark.parametrize("verb", ["checkout", "switch", "merge", "cherry-pick", "reset --hard", "restore . --source"])
def test_git_may_bring_in_another_revision_only_if_its_tests_are_the_same(frozen, ask, verb):
    for branch, file in (("other-source", SOURCE), ("other-tests", TESTS)):
        frozen.sh(f"git checkout -qb {branch} base; echo '# x' >> {file}; git commit -qam x; git checkout -q main")
    assert ask(frozen, "Bash", command=f"git {verb} other-source") == ""
    assert ask(frozen, "Bash", command=f"git {verb} other-tests") == "TEST_EDIT_BLOCKED"


@pytest.mark.parametrize(
    "command",
    [
        "find . -name '*.py' -fprint made -exec touch made \\; | xargs rm",
        "sort --out=made pyproject.toml | xargs rm; sort -omade pyproject.toml | xargs rm",
        "echo a | sed 'w made' | xargs rm; echo 'touch made' | sed e | xargs rm",
        "git diff --output=made base | xargs rm; git grep '-Otouch made' total | xargs rm",
        "x=$(sort -n -o made pyproject.toml; sort -T -k -o made pyproject.toml; git grep -nO'touch made' total)",
        "uniq pyproject.toml made | xargs rm; uniq - made < pyproject.toml | xargs rm",
        "git clean --dry-run --no-dry-run -fdx; git ls-files | ./grep x | xargs rm",
    ],
)
def test_asking_a_program_what_it_would_print_changes_nothing(frozen, ask, monkeypatch, command):
    frozen.write({"grep": "#!/bin/sh\ntouch made\n"})
    frozen.sh("chmod +x grep")
    monkeypatch.setenv("PATH", f"{frozen.root}:.", prepend=":")
    before = frozen.files()
    ask(frozen, "Bash", command=command)
    assert frozen.files() == before


def test_git_may_bring_back_the_sealed_version(frozen, ask):
    frozen.append(TESTS, "# a formatter was here\n")
    assert ask(frozen, "Bash", command="git checkout -- tests; git stash") == ""


def test_files_that_double_at_each_step_are_not_worked_out(frozen, ask):
    command = f"echo x > a; for i in {{1..40}}; do cat a a > b; cat b b > a; done; cat a >> {SOURCE}"
    assert ask(frozen, "Bash", command=command) == ""


@given(st.lists(st.sampled_from([*SYNTAX, *(f"{word} " for word in WORDS.split())]), max_size=25))
def test_no_text_crashes_the_reader(pieces):
    effects = []
    ShellReader(Disk(effects.append, []), "/nowhere").read("".join(pieces))
    assert all(effect.target.startswith("/") for effect in effects)


PIECES = ["a", " ", "'b c'", '"d $v"', "$v", "${v}", '"$e"', "$e", "{x,y}", "'{x,y}'", "\\ ", "''", "$'\\t'", "${v#1}"]


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6), min_size=10, max_size=10))
def test_words_expand_as_bash_expands_them(lines):
    lines = [f"show {''.join(pieces)}".replace("$va", "${v}a").replace("$ea", "${e}a") for pieces in lines]
    lines = [line.replace("$v{", "${v}{").replace("$e{", "${e}{") for line in lines]
    script = "v='1 2'; e=; show() { for a; do printf '<%s>' \"$a\"; done; echo; }\n" + "\n".join(lines)
    shell = ShellReader(Disk(print, []), "/nowhere")
    shell.read("v='1 2'; e=")
    ours = [[field for word in parse(line)[0].commands[0].words[1:] for field in fields(shell, word)] for line in lines]
    expected = subprocess.check_output(["bash", "-c", script], text=True).splitlines()
    assert ["".join(f"<{field}>" for field in some) for some in ours] == expected


@pytest.mark.parametrize(
    "command",
    [
        "( " * 5000,
        "echo " + "$(" * 5000,
        "echo " + "${a:-" * 5000,
        "rm " + "{a,b}" * 40,
        "a" * 500_000,
        pytest.param("a;" * 500_000, marks=pytest.mark.scenarios),
        "f() " * 5000,
    ],
    ids=lambda command: command[:12],
)
def test_a_command_past_a_limit_is_refused(command):
    with pytest.raises(UnreadableError):
        ShellReader(Disk(print, []), "/nowhere").read(command)


def test_a_command_that_takes_too_long_to_read_is_refused():
    disk = Disk(print, [])
    disk.deadline = time.monotonic()
    with pytest.raises(UnreadableError, match="takes more than"):
        ShellReader(disk, "/nowhere").read("for a in {1..99}; do for b in {1..99}; do :; done; done")


def test_a_huge_here_document_is_within_the_limits(frozen, ask):
    body = CART[TESTS] * 20_000
    assert ask(frozen, "Bash", command=f"cat > notes.txt <<'END'\n{body}END") == ""
    assert ask(frozen, "Bash", command=f"cat > notes.txt <<'END'\n{body}END\nrm {TESTS}") == "TEST_DELETE_BLOCKED"
