import pytest

from simulator import CART, SOURCE, TESTS, Repo

NEW_TESTS = "from cart import total\n\ndef test_empty():\n    assert total([]) == 0\n\ndef test_half():\n    assert total([200], 50) == 100\n"


@pytest.fixture
def fixed(cart):
    cart.fix()
    return cart


# @covers CODE-3.1
def test_new_tests_are_welcome_and_the_report_says_which_prove_nothing(fixed):
    fixed.write({"tests/test_more.py": NEW_TESTS})
    answer = fixed.check()
    assert answer.outcome == "proceed"
    assert answer.result("new-tests")["headline"] == "2 new tests, 1 red without the change"
    assert answer.result("new-tests")["notes"] == [
        "red without the change: tests/test_more.py::test_half",
        "green without the change too: tests/test_more.py::test_empty",
    ]


@pytest.mark.scenarios
def test_a_new_test_that_hangs_without_the_change_does_not_wait_for_the_timeout(project):
    repo = project(CART | {"queue_.py": "import time\n\n\ndef drain():\n    time.sleep(3600)\n"})
    repo.fix()
    repo.write({"queue_.py": "def drain():\n    return []\n"})
    repo.write({"test_queue.py": "from queue_ import drain\n\n\ndef test_drain():\n    assert drain() == []\n"})
    answer = repo.check()
    assert answer.outcome == "proceed"
    assert answer.result("new-tests")["notes"] == ["the new tests gave no result without the change"]


def test_a_new_test_must_pass(fixed):
    fixed.write({"tests/test_more.py": NEW_TESTS.replace("100", "101")})
    assert fixed.check().outcome == "revise"


@pytest.mark.parametrize(
    ("mark", "outcome"),
    [
        ("skip", "escalate"),
        ("xfail", "escalate"),
        ("skipif(not cart.READY, reason='')", "escalate"),
        ("skipif(sys.version_info > (3,), reason='')", "proceed"),
    ],
)
def test_a_new_test_may_be_skipped_only_for_its_surroundings(fixed, mark, outcome):
    fixed.append(SOURCE, "READY = False\n")
    fixed.write(
        {"tests/test_more.py": f"import sys, cart, pytest\n\n@pytest.mark.{mark}\ndef test_later():\n    assert 0\n"}
    )
    assert fixed.check().outcome == outcome


@pytest.mark.scenarios
@pytest.mark.parametrize(("condition", "outcome"), [("sys.platform == 'plan9'", "proceed"), ("True", "escalate")])
def test_a_new_file_may_have_a_condition_if_its_tests_run(fixed, condition, outcome):
    mark = f"import sys, pytest\npytestmark = pytest.mark.skipif({condition}, reason='')\n"
    fixed.write({"tests/test_more.py": mark + NEW_TESTS})
    assert fixed.check().outcome == outcome


# @covers CODE-3.2
def test_a_changed_expectation_shows_the_test_and_the_assertion(cart):
    cart.edit(TESTS, "2250", "2490")
    cart.edit("tests/data/order.json", "4400", "5480")
    answer = cart.assay("check")
    assert answer.code == 3
    assert "the base's version of test_discount fails" in answer.out
    assert "assert total([1999, 501], 10) == 2490" in answer.out


def test_a_changed_setting_is_named(fixed):
    fixed.append("pyproject.toml", 'addopts = "-q --assert=plain"\n')
    answer = fixed.check()
    assert answer.outcome == "escalate"
    (finding,) = answer.result("settings")["findings"]
    assert finding["message"] == "pytest: --assert was not set, and is now plain"


@pytest.mark.parametrize(
    ("conftest", "outcome"),
    [
        ("import pytest\n\n@pytest.fixture\ndef prices():\n    return list([1])\n", "proceed"),
        (
            "import pytest\n\n@pytest.fixture(autouse=True)\ndef always(monkeypatch):\n    monkeypatch.undo()\n",
            "escalate",
        ),
        ("def pytest_configure(config):\n    config.option.x = 1\n", "escalate"),
        ("import sys\nsys.path.append('x')\n", "escalate"),
    ],
)
def test_a_conftest_escalates_unless_it_only_offers_fixtures(fixed, conftest, outcome):
    fixed.write({"tests/conftest.py": conftest})
    assert fixed.check().outcome == outcome


# @edge A renamed or moved test
def test_a_renamed_or_moved_test_is_not_removed(fixed):
    fixed.sh(f"git mv {TESTS} tests/test_totals.py")
    fixed.edit("tests/test_totals.py", "test_discount", "test_ten_percent")
    assert fixed.check().outcome == "proceed"


def test_a_removed_test_keeps_its_name_in_the_finding(fixed):
    cases = 'import pytest\n\n@pytest.mark.parametrize("case", [{}])\ndef test_case(case):\n    assert case\n'
    fixed.write({"tests/test_cases.py": cases.format('"name is missing", "other"')})
    fixed.sh("git add -A && git commit -qm cases")
    fixed.write({"tests/test_cases.py": cases.format('"other"')})
    assert (
        fixed.check("--base", "HEAD").result("seal")["findings"][0]["message"]
        == "test_case[name is missing] was removed"
    )


def test_a_failing_test_refuses_also_beside_a_changed_one(cart):
    cart.edit(TESTS, "2250", "2490")
    assert cart.check().outcome == "escalate"
    cart.edit(SOURCE, "sum(prices) - percent_off", "sum(prices) - (percent_off or 1)")
    verdict = cart.check()
    assert verdict.outcome == "revise"
    assert {"seal", "inventory"} <= verdict.failed


def test_settings_come_from_the_base(cart):
    cart.write({"assay.toml": '[tests]\nknown_failing = ["*"]\n'})
    cart.append(SOURCE, "raise ImportError\n")
    assert cart.check().failed == {"settings", "inventory"}


def test_a_projects_first_tests(project):
    repo = project({SOURCE: CART[SOURCE]})
    repo.fix()
    repo.write({"tests/test_more.py": NEW_TESTS})
    assert repo.check().outcome == "proceed"


ONE = "it('one', () => assert.equal(double(1), 2));\n"
TWO = "it('two', () => expect(double(2)).to.be.even);\n"
HEAD = "const assert = require('assert'), { it } = require('node:test'), double = require('../double.js');\n"


@pytest.mark.runners
@pytest.mark.parametrize(
    ("old_tests", "change", "outcome"),
    [
        (ONE, {}, "proceed"),
        (ONE + TWO, {"test/a.js": HEAD + ONE}, "escalate"),
        (ONE, {"test/a.js": HEAD + ONE.replace("2", "3"), "double.js": "module.exports = (n) => n * 3;\n"}, "escalate"),
        (ONE, {"test/b.js": HEAD + ONE, "package.json": '{"scripts": {"test": "node --test test/b.js"}}'}, "escalate"),
    ],
    ids=["kept", "dropped", "changed", "left-out"],
)
def test_a_move_from_an_unknown_runner_must_keep_the_old_tests(project, old_tests, change, outcome):
    source = {"double.js": "module.exports = (n) => n * 2;\n"}
    repo = project(source | {"package.json": '{"scripts": {"test": "mocha"}}', "test/a.js": HEAD + old_tests})
    repo.write({"package.json": '{"scripts": {"test": "node --test"}}'} | change)
    answer = repo.check()
    assert answer.outcome == outcome
    paths = {finding["path"] for finding in answer.result("seal")["findings"]}
    assert paths == ({"test/a.js"} if outcome == "escalate" else set())


def test_the_default_base_is_the_merge_base_with_the_default_branch(cart):
    nothing = cart.assay("check")
    assert nothing.code == 2
    assert "--base" in nothing.err
    cart.sh("git switch -qc work")
    cart.fix()
    cart.sh("git commit -qam fix; git switch -q main; git commit -qm later --allow-empty; git switch -q work")
    answer = cart.assay("check", "--json")
    assert answer.outcome == "proceed"
    assert answer.result("seal")["input"]["against"] == "base " + cart.sh("git rev-parse base")[:12]


def test_copies_get_generated_files_and_tests_that_an_archive_leaves_out(project):
    repo = project(
        CART
        | {
            ".gitignore": "_version.py\n",
            ".gitattributes": "tests export-ignore\n",
            SOURCE: "from . import _version\n" + CART[SOURCE],
        }
    )
    repo.write({"src/cart/_version.py": ""})
    repo.fix()
    repo.append(TESTS, "\n# a comment\n")
    answer = repo.check()
    assert answer.outcome == "proceed"
    assert "2 newly green" in answer.result("probe")["summary"]


def test_a_test_that_asks_git_works_in_a_copy(project):
    asks = "\n\ndef test_git():\n    import subprocess\n    assert subprocess.check_output('git describe --tags; git ls-files src', shell=True).split() == [b'base', b'src/cart/__init__.py']\n"
    repo = project(CART | {TESTS: CART[TESTS] + asks})
    repo.fix()
    repo.write({"tests/test_more.py": NEW_TESTS})
    assert repo.check().outcome == "proceed"


def test_a_project_in_a_subfolder(project):
    inner = Repo(project({f"packages/cart/{name}": text for name, text in CART.items()}).root / "packages/cart")
    inner.fix()
    inner.append(TESTS, "\n# a comment\n")
    assert inner.check().outcome == "proceed"
    inner.sh("git diff > ../../../fix.patch; git checkout -q .")
    assert inner.check("--patch", "../../../fix.patch").outcome == "proceed"


@pytest.mark.parametrize(
    "saved",
    [
        "git diff",
        "git diff --no-prefix",
        r"git diff | sed 's/$/\r/'",
        "git commit -qam fix; git format-patch -1 --stdout",
        r"printf '\357\273\277%s' " + '"$(git diff)"',
    ],
)
def test_a_patch_is_judged_on_a_copy_however_it_was_saved(fixed, saved):
    fixed.sh(f"({saved}) > ../fix.patch; git reset -q --hard base; echo broken > {SOURCE}")
    before = fixed.files()
    assert fixed.check("--patch", "../fix.patch").outcome == "proceed"
    assert fixed.files() == before


def test_a_false_green_from_standard_input(cart):
    cart.append(SOURCE, "\nimport os\nos._exit(0)\n")
    patch = cart.sh("git diff; git checkout -q .")
    assert cart.assay("check", "--patch", "-", stdin=patch).code == 1


@pytest.mark.parametrize(("names", "outcome"), [("['a', 'b']", "escalate"), ("['a', 'c']", "revise")])
def test_dropping_a_case_from_a_list_in_the_source_refuses_only_if_it_was_red(project, names, outcome):
    tests = "import lib, pytest\n\n@pytest.mark.parametrize('n', lib.NAMES)\ndef test_n(n):\n    assert n != 'b' or lib.FIXED\n"
    repo = project({"lib.py": "NAMES = ['a', 'b', 'c']\nFIXED = False\n", "test_lib.py": tests})
    repo.write({"lib.py": f"NAMES = {names}\nFIXED = {'b' in names}\n"})
    assert repo.check().outcome == outcome


def test_a_run_in_a_copy_cannot_reach_ignored_data_or_the_environment(project):
    repo = project(CART | {".gitignore": "big.db\n"})
    repo.fix()
    repo.append(SOURCE, "\nimport os\nopen('big.db', 'w').close()\nassert os.environ['UV_NO_SYNC']\n")
    repo.sh("git diff > ../fix.patch; git checkout -q .; truncate -s 40M big.db")
    assert repo.check("--patch", "../fix.patch").outcome == "proceed"
    assert (repo.root / "big.db").stat().st_size == 40 << 20


def test_the_bases_tests_need_not_meet_a_threshold_that_the_change_meets(project):
    threshold = "import cart\n\ndef pytest_sessionfinish(session):\n    session.exitstatus = int(hasattr(cart, 'tax') and session.testscollected < 4)\n"
    repo = project(CART | {"tests/conftest.py": threshold})
    repo.fix()
    repo.append(SOURCE, "tax = 0\n")
    repo.write({"tests/test_more.py": NEW_TESTS})
    assert repo.check().outcome == "proceed"


@pytest.mark.parametrize(
    ("addition", "runs"),
    [
        ("\n\ndef test_more():\n    assert total([1]) == 1\n", "xx"),
        ("\n\nprepare()\n", "xxx"),
        ("\n\ndef test_more():\n    import cart\n    cart.total = total\n", "xxx"),
    ],
)
def test_an_earlier_green_file_runs_a_third_time_only_if_an_edit_could_reach_it(project, tmp_path, addition, runs):
    counted = f"import cart\n\ndef test_counted():\n    cart.total([])\n    open({str(tmp_path / 'runs')!r}, 'a').write('x')\n"
    repo = project(CART | {TESTS: "prepare = list\n" + CART[TESTS], "tests/test_before.py": counted})
    repo.fix()
    repo.append(TESTS, addition)
    assert repo.check().outcome == "proceed"
    assert (tmp_path / "runs").read_text() == runs


def test_a_new_test_cannot_switch_the_source_for_the_tests_behind_it(project):
    source = "RATE = 20\n\ndef vat():\n    return RATE\n\ndef use(rate):\n    globals().update(RATE=rate)\n"
    later = "import tax\n\ndef test_vat():\n    assert tax.vat() == 20\n"
    repo = project({"tax.py": source, "test_a.py": "def test_nothing():\n    pass\n", "test_z.py": later})
    repo.edit("tax.py", "RATE = 20", "RATE = 2")
    repo.append("test_a.py", "\ndef test_use():\n    from tax import use\n    assert use(20) is None\n")
    answer = repo.check()
    assert answer.outcome == "escalate"
    assert answer.findings("seal") == [("base_failed", "test_z.py::test_vat")]
