"""What fuzzing found, and inputs of the same kinds: each gets its right reading, or a clear error, and soon."""

import re
import time

import pytest

from assay.claim_gate.capabilities.contract import evaluate, require_expression
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners import events
from assay.code_gate.runners.go.packages import packages_in
from assay.code_gate.runners.go.report import GoReport
from assay.code_gate.suite.run import Job, Suite
from assay.core.errors import AssayError
from assay.data_gate.profiles.expressions import compile_expression
from assay.data_gate.vocabulary import NUMBER
from assay.guard.effects import UNKNOWN, UnreadableError
from assay.guard.shell import patches
from assay.guard.shell.reader import ShellReader
from assay.guard.shell.state import Disk
from assay.guard.skips import adds_a_skip
from assay.project.documents import Document
from assay.project.process import Finished, silent

BIG = "v=aaaaaaaa; for i in {1..19}; do v=$v$v; done; "


def short(value):
    return ascii(value).replace(BIG, "")[:40]


def effects_of(command):
    found = []
    ShellReader(Disk(found.append, []), "/nowhere").read(command)
    return found


@pytest.fixture
def soon():
    """In processor time, which a busy machine does not stretch."""
    start = time.process_time()
    yield
    assert time.process_time() - start < 4


@pytest.mark.parametrize(
    "command",
    [
        BIG + "x=" + "$v" * 400,
        BIG + "rm $v" + "{a,b}" * 12,
        BIG + f"rm $(printf $v%s {'a ' * 400})",
        BIG + "echo $v | xargs -Ia rm " + "a" * 400,
        "rm " + "{a}" * 60_000,
        "command " * 2000 + "rm a",
    ],
    ids=short,
)
def test_a_short_command_that_stands_for_a_huge_one_is_refused(command, soon):
    with pytest.raises(UnreadableError, match=r"expands to more than|nests more than"):
        effects_of(command)


@pytest.mark.parametrize(
    "command",
    [
        "echo ${a[²]} > /dev/null",
        f"x=${{a[{'9' * 5000}]}}",
        BIG + f"w={'a' * 4000}; x=${{w//a/$v}}",
        "mkdir " + "a/" * 100_000,
        "node -e '" + '"\\' * 100_000 + "'",
        "x=(" + "*/" * 2000 + ")",
        "x=(" + "[" * 50_000 + ")",
        "a=1; x=${a#" + "[" * 50_000 + "}",
    ],
    ids=short,
)
def test_the_reader_gets_past_an_odd_command(command, soon):
    assert [effect.target for effect in effects_of(f"{command}; rm last")] == ["/nowhere/last"]


@pytest.mark.parametrize("command", [": >a >b", "tee a b"])
def test_the_time_limit_holds_between_the_writes_of_one_command(command):
    disk = Disk(lambda _: setattr(disk, "deadline", 0), [])
    with pytest.raises(UnreadableError, match="takes more than"):
        ShellReader(disk, "/nowhere").read(command)


@pytest.mark.parametrize(
    "command",
    ["for i in {1..40}; do for j in {1..40}; do echo a >> f; done; done; cat f > g", "echo a" + "|cat" * 2000 + ">g"],
    ids=short,
)
def test_a_text_that_is_made_in_very_many_steps_is_unknown(command):
    assert UNKNOWN in effects_of(command)[-1].adds()


def test_a_skip_is_seen_beside_half_a_character():
    assert adds_a_skip("a.py", "", "# \udcc3\npytestmark = pytest.mark.skip\n")


@pytest.mark.parametrize(
    ("name", "read"), [(r'"a/\u20ac"', "€"), (r'"a/\N{EN DASH}"', r"\N{EN DASH}"), ('"a/\\', "\\")]
)
def test_a_quoted_name_in_a_diff_may_hold_any_escape(name, read):
    (effect,) = patches.of_diff(f"--- {name}\n+++ {name}\n@@ -1 +1 @@\n-a\n+b\n", "/nowhere")
    assert effect.target == f"/nowhere/{read}"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"a": 1e999}', "too large"),
        (r'{"a": ["\ud800"]}', "half of a character"),
        (r'{"\udc00": 1}', "half of a character"),
        (r'{"\udc00": 1, "\udc00": 2}', r"\?: the key is there twice"),
    ],
)
def test_json_that_could_not_be_stored_is_refused(text, problem):
    with pytest.raises(AssayError, match=problem):
        Document(text.encode(), "a.json")


def test_a_chain_of_comparisons_is_worked_out_once(soon):
    assert evaluate(" < ".join("a" * 24), {"a": 1}) is None


@pytest.mark.parametrize("expression", ["[@,@] | " * 40 + "to_string(@)", "to_string([" * 40 + "'\"'" + "])" * 40])
def test_a_rule_that_doubles_its_input_at_each_step_is_refused(expression):
    with pytest.raises(ValueError, match="could copy its input"):
        require_expression(expression)


def test_a_number_that_python_reads_as_infinity_is_refused_in_a_profile():
    with pytest.raises(ValueError, match="too large"):
        compile_expression("11e308 / price", {"price": NUMBER})


DEEP = b'{"a": ' + b"[" * 100_000


def test_an_event_that_nests_too_deep_leaves_the_run_without_a_result(tmp_path):
    location = RunLocation(tmp_path, tmp_path, tmp_path)
    listener = events._Listener(Job(location=location, title="", progress=silent, frozen=()))
    listener.feed(b'{"type": "Entered", "file": "a"}\n{"runs": ' + b'[{"tool": ' * 50_000 + b"\n")
    assert "unreadable" in listener.finish(Finished(0, ""), Suite(runner="pytest", command="true", timeout=1)).problem


@pytest.mark.parametrize(("line", "probes"), [("3", 1), ("3" * 5000, 0)], ids=short)
def test_go_may_print_anything_and_an_impossible_line_is_no_probe(tmp_path, line, probes):
    (tmp_path / "go.mod").write_text("module m\n")
    (tmp_path / "a_test.go").write_text('package m\nimport "testing"\nfunc TestA(t *testing.T) {}\n')
    hearing = GoReport(list(packages_in(tmp_path)), tmp_path, "TestCanary", re.compile(""))
    said = (f'{{"Action": "{action}", "Package": "m", "Test": "TestA"}}'.encode() for action in ("run", "pass"))
    hearing.read_output([DEEP, *said, b'{"Action": "pass", "Package": "m"}'])
    marks = ("began\tTestA\ta_test.go", "ended\tTestA\tpass", f"probe\tTestA\ta_test.go:{line}\texact\t\t0")
    hearing.read_events([f".\t{mark}".encode() for mark in marks])
    run = hearing.run()
    assert [result.status for result in run.results] == ["passed"]
    assert len(run.probes) == probes
