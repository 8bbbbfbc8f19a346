import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.code_gate.suite.inventory import compare, inventory_of, is_known
from assay.code_gate.suite.run import Result, ResultStatus, Run
from simulator import CART, SOURCE, TESTS

pytestmark = pytest.mark.scenarios


def run(tests, **more):
    """From "a:passed b:failed"."""
    pairs = (test.split(":") for test in tests.split())
    results = [Result(id=f"t.py::{name}", file="t.py", status=ResultStatus(verdict)) for name, verdict in pairs]
    return Run(results=results, **{"exit_code": 0} | more)


def codes(before, after):
    return [found.code for found in compare(inventory_of(before), after, ())]


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ("a:failed b:skipped", "a:passed b:skipped", []),
        ("a:failed b:expected_failure", "b:passed a:passed", []),
        ("a:failed", "a:failed", ["failed"]),
        ("a:failed b:passed", "b:passed", ["missing"]),
        ("a:passed a:failed", "a:passed", ["missing"]),
        ("a:skipped a:failed", "a:skipped a:skipped", ["skipped"]),
        ("a:failed", "a:expected_failure", ["skipped"]),
        ("a:failed b:failed", "a:passed b:not_run", ["ended_early"]),
        ("a[0x7f01]:failed", "a[0x7f02]:passed", []),
        ("a[1]:passed", "a[2]:passed", []),
        ("a[1]:failed", "a[2]:passed", ["missing"]),
        ("a[1]:passed", "a[2]:skipped", ["missing"]),
        ("a[1]:passed a[2]:failed", "a[1]:passed", ["missing"]),
    ],
)
def test_what_may_differ_from_the_baseline(before, after, found):
    assert codes(run(before), run(after)) == found


# @edge A green report beside a non-zero exit
def test_a_green_report_needs_a_zero_exit():
    assert codes(run("a:failed"), run("a:passed", exit_code=2)) == ["exit_code"]


def test_a_file_that_could_not_be_loaded_must_yield_a_test_that_runs():
    before = run("", broken={"t.py": "ImportError"})
    assert codes(before, run("a:passed b:skipped")) == []
    assert codes(before, run("a:skipped")) == codes(before, run("")) == ["missing"]


tests = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["passed", "failed", "skipped"])), max_size=6)


@given(tests, tests)
def test_no_finding_means_that_every_test_that_ran_before_passes_now(before, after):
    if not codes(*(run(" ".join(map(":".join, side))) for side in (before, after))):
        for name in "abc":
            assert after.count((name, "passed")) >= before.count((name, "passed")) + before.count((name, "failed"))


@pytest.mark.parametrize(
    ("entry", "known"),
    [
        ("t.py::A::b[1]", True),
        ("t.py::A::b", True),
        ("b", True),
        ("t.py", True),
        ("*::b[*]", True),
        ("t", False),
        ("b[2]", False),
    ],
)
def test_ways_to_name_a_known_failure(entry, known):
    assert is_known("t.py::A::b[1]", [entry]) == known


def test_a_bare_name_does_not_excuse_a_test_that_was_green():
    assert [found.code for found in compare(inventory_of(run("a:passed")), run("a:failed"), ["a"])] == ["failed"]


# @edge Tests that cannot be imported at the freeze
@pytest.mark.parametrize("importer", [TESTS, "tests/conftest.py"])
def test_tests_that_cannot_be_imported_at_the_freeze(project, importer):
    repo = project(CART | {importer: "from cart import tax\n" + CART.get(importer, "")})
    assert repo.assay("freeze", "--json").json["unloadable"] == [importer if importer == TESTS else "."]
    assert repo.verify().outcome == "revise"
    repo.append(SOURCE, "\nimport unittest\ntax = 0\n")
    repo.edit(SOURCE, "    return sum", "    if percent_off:\n        raise unittest.SkipTest\n    return sum")
    assert [code for code, _ in repo.verify().findings("inventory")] == ["skipped", "skipped"]
    repo.write({SOURCE: CART[SOURCE] + "\ntax = 0\n"})
    repo.fix()
    assert repo.verify().outcome == "proceed"


def test_a_suite_in_which_nothing_passes_is_no_pass(project):
    repo = project({"test_a.py": "import pytest\n\n@pytest.mark.skip\ndef test_a():\n    pass\n"})
    repo.assay("freeze")
    assert repo.verify().outcome == "hold"


@pytest.mark.parametrize("scope", ["module", "session"])
def test_a_failing_teardown_is_not_lost_among_the_canaries(project, scope):
    fixture = f"import pytest\n\n@pytest.fixture(scope='{scope}', autouse=True)\ndef leak():\n    yield\n    assert 0\n"
    repo = project(CART | {"tests/conftest.py": fixture})
    repo.assay("freeze")
    repo.fix()
    assert repo.verify().failed == {"inventory"}


@pytest.mark.parametrize("options", ["-x", "-n 2", "--junitxml=out.xml -p no:cacheprovider -W error", "--sw -s"])
@pytest.mark.cold_start
def test_the_projects_own_options_leave_every_check_working(project, options):
    repo = project(CART | {"pyproject.toml": CART["pyproject.toml"] + f'addopts = "{options}"\n'})
    assert repo.assay("freeze", "--json").json["red_tests"] == 2
    repo.fix()
    before = repo.files()
    answer = repo.verify()
    assert [result["status"] for result in answer.json["tool_results"]] == [*["pass"] * 5, "no_result"]
    assert repo.files() == before
