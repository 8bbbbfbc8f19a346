"""Corners of other people's formats. Where their own program is at hand, it gives the expected value."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from assay.alignment.formats import read_specification
from assay.claim_gate.capabilities.contract import require_expression
from assay.claim_gate.capabilities.sarif import read_sarif
from assay.core.errors import AssayError
from assay.guard.shell import patches
from assay.guard.shell.reader import ShellReader
from assay.guard.shell.state import Disk
from assay.project import git
from assay.project.documents import Document
from assay.project.globs import matching


@pytest.mark.parametrize(
    "words",
    [
        r"$'\xc3\xa9' $'\303\251' $'\x9' $'a\u63' $'\e[' $'\?\q' $'\N{EN DASH}' $'\xz'",
        "{3..1} {08..11} {10..8} {-1..1} {1..9..4} {9..1..-4} {a..c} {a..1} {1..2..0}",
        "a}{b,c} {}{d,e}",
        "${list[-1]} ${one//} $printed",
    ],
)
def test_words_mean_what_they_mean_to_bash(words):
    start = "list=(a b); one=x; printf -v printed '%s.py' p;"
    found = []
    ShellReader(Disk(found.append, []), "/nowhere").read(f"{start} rm -- {words}")
    expected = subprocess.check_output(["bash", "-c", rf"{start} printf '/nowhere/%s\0' {words}"], encoding="utf-8")
    assert [effect.target for effect in found] == expected.split("\0")[:-1]


@pytest.mark.parametrize(
    ("name", "before", "change", "diff", "operation"),
    [
        ("a.bin", "\\0a", "printf b >> a.bin", "git diff --binary", "write"),
        ("é", "", "rm é", "git diff", "delete"),
        ("x b/y", "", "rm 'x b/y'", "git diff", "delete"),
        (
            "a.txt",
            "a\\n",
            "echo b >> a.txt",
            "git show HEAD:a.txt | diff -c -L a/a.txt -L b/a.txt - a.txt || :",
            "write",
        ),
    ],
)
def test_a_diff_with_no_unified_hunk_still_names_its_file(project, name, before, change, diff, operation):
    repo = project({"x b/keep": ""})
    repo.sh(f"printf '{before}' > '{name}'; git add .; git commit -qm x; {change}")
    found = patches.of_diff(repo.sh(diff) + "\n", str(repo.root))
    assert [(effect.operation, effect.target) for effect in found] == [(operation, str(repo.root / name))]


@pytest.mark.parametrize("show", ["git show", "git format-patch -1 --stdout"])
@pytest.mark.parametrize(("old", "new"), [("a\fb\nc\n", "a\fb\nd\u2028-e\n"), ("a\nb", "a\nc"), ("a\n", "b\n")])
def test_a_diff_gives_the_text_that_git_made_it_from(project, show, old, new):
    repo = project({"a": old})
    repo.write({"a": new})
    (effect,) = patches.of_diff(repo.sh(f"git commit -qam x; {show}"), str(repo.root))
    assert effect.rewrite(old) == new


def test_an_indented_head_within_an_update_is_context():
    patch = "*** Begin Patch\n*** Update File: a\n@@\n *** Delete File: b\n+c\n*** End Patch"
    (effect,) = patches.of_envelope(patch, "/nowhere")
    assert effect.rewrite("*** Delete File: b\n") == "*** Delete File: b\nc\n"


@pytest.mark.parametrize(
    ("start", "command", "target"),
    [
        ("git config diff.relative true; echo x > d/a", "cd d; git checkout .", "d/a"),
        ("git config diff.autoRefreshIndex false; touch -t 200001010000 b; echo x > d/a", "git checkout .", "d/a"),
        ("""touch 'q"q'""", "git clean -f", 'q"q'),
    ],
)
def test_gits_settings_and_quoting_do_not_change_which_files_it_would_touch(project, start, command, target):
    repo = project({"d/a": "", "b": "b"})
    found = []
    repo.sh(start)
    ShellReader(Disk(found.append, [str(repo.root)]), str(repo.root)).read(command)
    assert [effect.target for effect in found] == [str(repo.root / target)]


def test_a_file_is_changed_by_its_contents_whatever_git_is_set_to(project):
    repo = project({"a": "a", "b": "b"})
    repo.sh("git config diff.autoRefreshIndex false; echo x > a")
    assert git.changed_since(repo.root, "HEAD") == {"a"}


@pytest.mark.parametrize("glob", ["d[9-0].py", "d[[:digit:]].py"])
def test_a_glob_that_pathspec_cannot_read_as_git_does_is_an_error(glob):
    with pytest.raises(AssayError, match="watch"):
        matching([glob], ["d1.py"], "watch")


@pytest.mark.parametrize(
    "text",
    [
        "a: &a {x: 1}\nb: &b {x: 2, z: 3}\nc: {<<: [*a, *b], w: 4}",
        "a: &a {x: 1}\nc: {'<<': *a}",
        "a: !!int '5'\nb: !!str 5\nc: !!bool true\nd: !!null ''",
    ],
)
def test_merges_and_tags_mean_what_they_mean_to_pyyaml(text):
    assert Document(text.encode(), "a.yaml").plain() == yaml.safe_load(text)


@pytest.mark.parametrize(
    ("expression", "problem"),
    [("lenght(a) > `0`", r"no function lenght\(\)"), ("a[?contains(b)]", "takes 2"), ("abs(a, b)", "takes 1")],
)
def test_a_call_that_jmespath_could_never_make_is_refused_when_it_is_written(expression, problem):
    require_expression("not_null(a, b, c)[1:2] && length(join(',', map(&to_string(x), y))) > `0`")
    with pytest.raises(ValueError, match=problem):
        require_expression(expression)


def test_openspec_needs_no_label_on_a_scenario_and_no_space_in_a_head(tmp_path):
    scenarios = "#### Empty cart\n- WHEN a\n#### Notes\nb\n#### Bare\n#### Scenario: Full cart\n- WHEN c\n"
    (tmp_path / "spec.md").write_text(f"## Requirements\n###Requirement: Total\nIt SHALL add.\n{scenarios}")
    assert [item.id for item in read_specification(tmp_path, ["spec.md"]).items] == ["Total", "Empty cart", "Full cart"]


NOTE = {"id": "N", "defaultConfiguration": {"level": "note"}, "messageStrings": {"m": {"text": "{1} {{is}} {0}"}}}
ERROR = {"id": "E", "defaultConfiguration": {"level": "error"}}
RAISED = {"ruleConfigurationOverrides": [{"descriptor": {"index": 0}, "configuration": {"level": "error"}}]}


def read(*results, **more):
    run = {"tool": {"driver": {"rules": [NOTE]}, "extensions": [{"rules": [ERROR]}]}, "results": results, **more}
    return read_sarif(json.dumps({"runs": [run]}).encode(), Path("/top"))


@pytest.mark.parametrize(
    ("result", "invocations", "level"),
    [
        ({"ruleIndex": 0}, [], "notes"),
        ({"ruleId": "N/part"}, [], "notes"),
        ({"rule": {"id": "N"}}, [], "notes"),
        ({"rule": {"index": 0, "toolComponent": {"index": 0}}}, [], "errors"),
        ({"ruleId": "N", "provenance": {"invocationIndex": 1}}, [{}, RAISED], "errors"),
        ({"ruleId": "N", "provenance": {"invocationIndex": 0}}, [{}, RAISED], "notes"),
        ({"ruleId": "other", "ruleIndex": 7}, [], "warnings"),
    ],
)
def test_a_sarif_result_with_no_level_takes_its_rules(result, invocations, level):
    assert read(result, invocations=invocations)[0] == {"errors": 0, "warnings": 0, "notes": 0, level: 1}


def test_a_sarif_results_text_and_file_are_looked_up():
    place = {"artifactLocation": {"index": 0}, "region": {"startLine": 3}}
    result = {"ruleIndex": 0, "level": "error", "message": {"id": "m", "arguments": ["bad", "x"]}}
    _, (found,) = read(
        result | {"locations": [{"physicalLocation": place}]},
        artifacts=[{"location": {"uri": "a%20b.py", "uriBaseId": "SRC"}}],
        originalUriBaseIds={"SRC": {"uri": "src/", "uriBaseId": "TOP"}, "TOP": {"uri": "file:///top/"}},
    )
    assert found.message == "N x {is} bad"
    assert found.path == "src/a b.py"
    assert found.line == 3


def test_a_sarif_run_that_left_something_unexamined_can_fail_but_not_pass():
    invocations = [{"toolConfigurationNotifications": [{"level": "error", "message": {"text": "bad syntax"}}]}]
    assert read({"ruleId": "X"}, invocations=invocations)[0]["warnings"] == 1
    with pytest.raises(ValueError, match="incomplete: bad syntax"):
        read(invocations=invocations)


@pytest.mark.parametrize("result", [{"level": "Error"}, {"kind": "failure"}])
def test_a_word_that_sarif_does_not_have_is_no_pass(result):
    with pytest.raises(ValueError, match=r"results\[0\]"):
        read(result)
