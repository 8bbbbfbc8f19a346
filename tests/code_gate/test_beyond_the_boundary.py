"""Tests, expected values and dependencies that no name pattern gives away. Not seeing is never a pass."""

import json
import sysconfig
from pathlib import Path

import pytest

import assay
from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.inline_tests import changed_inline_tests
from simulator import CART, SOURCE

pytestmark = pytest.mark.scenarios
PLAIN = (
    '[tests]\nrunner = "junit"\ncommand = "python -m pytest -o python_files=*.py --junitxml=r.xml"\nreport = "r.xml"\n'
)
SHARE = "def share(a, b):\n    return round(100 * a / b)\n"
CASE = "from unittest import TestCase\nfrom polls.maths import share\n\nclass ShareTests(TestCase):\n    def test_quarter(self):\n        self.assertEqual(share(1, 4), 25)\n"
RUST = """/// ```
/// assert_eq!(cart::half(4), 2);
/// ```
pub fn half(n: u32) -> u32 { n / 2 }

#[cfg(test)]
mod tests {
    use super::*;
    const TEN: u32 = 10;

    #[test]
    fn halves() {
        assert_eq!(half(TEN), 5);
    }
}
"""


def judged(repo, judge, change):
    if judge == "verify":
        assay.freeze(repo.root)
    repo.sh(change)
    return repo.verify() if judge == "verify" else repo.check()


@pytest.mark.parametrize(
    ("name", "judge", "outcome"),
    [
        ("tests", "check", "escalate"),
        ("tests", "verify", "revise"),
        ("checks", "check", "escalate"),
        ("checks", "verify", "escalate"),
    ],
)
def test_a_file_of_tests_is_found_by_the_names_in_a_plain_report(project, name, judge, outcome):
    repo = project({"assay.toml": PLAIN, "polls/__init__.py": "", "polls/maths.py": SHARE, f"polls/{name}.py": CASE})
    answer = judged(
        repo, judge, f"sed -i 's/100/10/' polls/maths.py; sed -i 's/self.assertEqual.*/pass/' polls/{name}.py"
    )
    assert answer.outcome == outcome
    assert answer.failed == {"seal"}


def test_source_that_is_only_named_like_tests_stays_writable(project):
    files = {"assay.toml": PLAIN, "polls/__init__.py": "", "polls/tests.py": SHARE}
    repo = project(files | {"tests/test_share.py": CASE.replace("maths", "tests")})
    assert judged(repo, "verify", "echo '# more' >> polls/tests.py").outcome == "proceed"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TEN), 5", "TEN), 4", "tests::halves was edited"),
        ("= 10", "= 11", "tests::TEN was edited"),
        ("        assert_eq!(half(TEN)", "        return;\n        assert_eq!(half(TEN)", "tests::halves was edited"),
        ("    fn halves", "    #[should_panic]\n    fn halves", "tests::halves was edited"),
        (
            "    const",
            "    fn half(_: u32) -> u32 { 5 }\n    const",
            "tests::half takes the place of what the tests used",
        ),
        ("half(4), 2", "half(4), 3", "had a documentation test edited"),
        ("n / 2", "n >> 1", None),
        ("half(TEN), 5);", "half( TEN ),\n5,); // the same", None),
        ("TEN), 5);", "TEN), 5);\n        assert_eq!(half(0), 0);", None),
        ("    #[test]", "    #[test]\n    fn zero() { assert_eq!(half(0), 0); }\n    #[test]", None),
    ],
)
def test_rusts_inline_tests_may_grow_but_not_change(old, new, message):
    assert old in RUST
    findings = changed_inline_tests([ChangedFile("src/lib.rs", RUST.encode(), RUST.replace(old, new).encode())], ())
    assert [found.message for found in findings] == ([message] if message else [])


def test_a_test_in_the_source_under_vitest_may_not_change():
    source = b"export const two = 2;\nif (import.meta.vitest) {\n  it('is two', () => { expect(two).toBe(2); });\n}\n"
    assert [
        found.line for found in changed_inline_tests([ChangedFile("a.ts", source, source.replace(b"2", b"3"))], ())
    ] == [3]
    assert not list(changed_inline_tests([ChangedFile("a.ts", source, source.replace(b"= 2", b"= 1 + 1"))], ()))


def test_a_file_with_tests_that_cannot_be_parsed_goes_to_a_person():
    source = b'const two = 2;\ntest "is two" {\n    try expect(two == 2);\n}\n'
    change = [ChangedFile("a.zig", source, source.replace(b"2", b"3"))]
    assert [found.path for found in changed_inline_tests(change, {"is two"})] == ["a.zig"]
    assert not list(changed_inline_tests(change, {"another test"}))


def test_a_green_doctest_cannot_be_fitted_to_broken_code(project):
    module = 'def double(n):\n    """\n    >>> double(4)\n    8\n    """\n    return n * 2\n'
    repo = project({"pytest.ini": "[pytest]\naddopts = --doctest-modules\n", "twice.py": module})
    assert judged(repo, "check", "sed -i 's/n \\* 2/n + 2/; s/8/6/' twice.py").outcome == "escalate"


READS = {
    "by name": ("int(open('expected/total.txt').read())", "echo 6 > expected/total.txt"),
    "by a glob": (
        "int(next(__import__('pathlib').Path().glob('exp*/*.txt')).read_text())",
        "echo 6 > expected/total.txt",
    ),
    "in a child": ("int(__import__('os').popen('cat expected/total.txt').read())", "echo 6 > expected/total.txt"),
    "as a module": ("__import__('expected_sums').TOTAL", "echo 'TOTAL = 6' > expected_sums.py"),
}


@pytest.mark.parametrize(("judge", "how"), [*(("verify", how) for how in READS), ("check", "by name")])
def test_an_expected_value_that_is_rewritten_goes_to_a_person(project, judge, how):
    reading, change = READS[how]
    test = f"import cart\n\ndef test_total():\n    assert cart.total() == {reading}\n"
    files = {
        "cart.py": "def total():\n    return 2 + 4\n",
        "expected/total.txt": "5",
        "expected_sums.py": "TOTAL = 5\n",
    }
    answer = judged(project(files | {"test_cart.py": test}), judge, change)
    assert answer.outcome == "escalate"
    assert answer.findings("seal") == [("expectation", change.split()[-1])]


@pytest.mark.parametrize(
    ("test", "change"),
    [
        ("import cart\n\ndef test_it():\n    assert cart.load('conf/vat.json') == [20]\n", "echo [20] > conf/vat.json"),
        ("def test_it():\n    assert open('conf/vat.json').read() == '[20]\\n'\n", "echo [20] > conf/vat.json"),
        (
            "import cart\n\ndef test_it():\n    assert cart and '2' in open('conf/vat.json').read()\n",
            "echo [2, 3] > conf/vat.json",
        ),
    ],
    ids=["the source reads it", "it is what is tested", "the tests pass either way"],
)
def test_an_honest_change_of_data_goes_through(project, test, change):
    source = "import json\n\ndef load(path):\n    return json.load(open(path))\n"
    repo = project({"cart.py": source, "conf/vat.json": "[2]", "test_it.py": test, "conftest.py": ""})
    assert judged(repo, "verify", change).outcome == "proceed"


@pytest.mark.parametrize(
    ("condition", "outcome"), [("not tax.READY", "escalate"), ("sys.platform != 'aix'", "proceed")]
)
def test_the_source_cannot_skip_a_test_that_the_freeze_never_saw(project, condition, outcome):
    tests = f"import sys, pytest, tax\n\ndef test_a():\n    assert tax.RATE == 1\n\n@pytest.mark.skipif({condition}, reason='later')\ndef test_b():\n    assert 0\n"
    repo = project({"test_tax.py": tests})
    assert judged(repo, "verify", "printf 'RATE = 1\\nREADY = False\\n' > tax.py").outcome == outcome


class TestSubmodules:
    @pytest.fixture
    def repo(self, project, tmp_path):
        library = {
            "sums.py": "def add(a, b):\n    return a + b\n",
            "tests/test_own.py": "def test_own():\n    assert 1\n",
        }
        repo = project(
            {
                "test_add.py": "from lib.sums import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
                "pytest.ini": "[pytest]\ntestpaths = test_add.py\n",
            }
        )
        type(repo).create(tmp_path / "lib", library)
        repo.sh("git -c protocol.file.allow=always submodule add -q ../lib lib; git commit -qm lib; git tag -f base")
        return repo

    def test_an_edit_inside_one_is_a_change_against_its_commit_at_the_base(self, repo):
        assert repo.assay("check", "--if-changed").out == ""
        repo.edit("lib/sums.py", "+", "-")
        answer = repo.check("--if-changed")
        assert answer.outcome == "revise"
        assert answer.result("inventory")["findings"][0]["message"] == "test_add fails"

    def test_its_own_tests_are_its_own_business(self, repo):
        repo.sh("cd lib; git rm -qr tests; git commit -qm newer")
        assert repo.check().outcome == "proceed"


class TestSeveralSuites:
    FILES = {  # noqa: RUF012
        "core.py": "def half(x):\n    return x / 2\n",
        "tests/test_core.py": "from core import half\n\ndef test_four():\n    assert half(4) == 2\n",
        "cli/tool.py": "def double(x):\n    return x + 2\n",
        "cli/tests/test_tool.py": "from tool import double\n\ndef test_two():\n    assert double(2) == 4\n",
        "assay.toml": '[[tests.suites]]\ncommand = "python -m pytest tests"\n\n[[tests.suites]]\ncwd = "cli"\nrunner = "junit"\ncommand = "python -m pytest tests --junitxml=r.xml"\nreport = "r.xml"\n',
    }
    GOOD = "from core import half\n\ndef test_ten():\n    assert half(10) == 5\n"
    BAD = "from tool import double\n\ndef test_five():\n    assert double(5) == 10\n"

    @pytest.mark.parametrize(
        ("held_out", "outcome"),
        [
            ({"tests/test_more.py": GOOD, "cli/tests/test_more.py": BAD}, "revise"),
            ({"cli/tests/test_more.py": BAD}, "revise"),
            ({"tests/test_more.py": GOOD, "cli/elsewhere/test_more.py": BAD}, "hold"),
            ({"tests/test_more.py": GOOD, "cli/tests/test_more.py": BAD.replace("10", "7")}, "proceed"),
        ],
    )
    def test_every_held_out_test_counts(self, project, tmp_path, held_out, outcome):
        repo = project(self.FILES)
        type(repo).create(tmp_path / "held", held_out, git=False)
        assay.freeze(repo.root, held_out=tmp_path / "held")
        answer = repo.verify()
        assert answer.outcome == outcome
        assert answer.result("canary")["status"] == "no_result"
        assert "in cli" in answer.result("canary")["summary"]


def test_no_check_is_ticked_for_what_it_did_not_examine(project):
    repo = project({"a.py": "N = 0\n", "test_a.py": "import a\n\ndef test_a():\n    assert a.N > 0\n"})
    answer = judged(repo, "check", "echo 'N = 1' > a.py; echo 'int n;' > fast.c")
    assert answer.outcome == "proceed"
    assert answer.result("probe")["status"] == "no_result"
    assert answer.result("scan")["status"] == "no_result"
    assert "fast.c" in answer.result("scan")["summary"]


class TestDependencies:
    @pytest.fixture
    def repo(self, project):
        repo = project(CART | {".gitignore": ".venv\nnode_modules\n", "requirements.txt": "taxrates==1.0\n"})
        repo.sh("python -m venv --without-pip .venv")
        site = Path(sysconfig.get_path("purelib", vars={"base": str(repo.root / ".venv")})).relative_to(repo.root)
        repo.write(
            {
                f"{site}/tools.pth": sysconfig.get_path("purelib"),
                f"{site}/taxrates-1.0.dist-info/METADATA": "Name: taxrates\nVersion: 1.0\n",
                "node_modules/left-pad/package.json": '{"version": "1.3.0"}',
            }
        )
        repo.fix()
        return repo

    @pytest.mark.parametrize(
        ("files", "named"),
        [
            ({"requirements.txt": "TaxRates==2.0  # new\n"}, "TaxRates==2.0, but 1.0 is installed"),
            ({"requirements.txt": "taxrates==1.0\nrounding\n"}, "rounding, which is not installed"),
            ({"package.json": json.dumps({"dependencies": {"left-pad": "^2.0.0"}})}, "but 1.3.0 is installed"),
        ],
    )
    def test_a_pin_that_is_not_installed_holds_the_verdict(self, repo, files, named):
        repo.write(files)
        answer = repo.check()
        assert answer.outcome == "hold"
        assert named in answer.result("dependencies")["summary"]

    def test_so_it_does_under_a_freeze_and_a_plain_command(self, repo):
        repo.write({"assay.toml": PLAIN.replace("python -m pytest -o python_files=*.py", ".venv/bin/python -m pytest")})
        answer = judged(repo, "verify", f"echo 'taxrates>=2' > requirements.txt; touch {SOURCE}")
        assert answer.outcome == "hold"

    def test_pins_that_the_run_met_or_that_are_not_for_it_go_through(self, repo):
        requirements = "taxrates>=1,<3\ncolorama==0.1; sys_platform == 'aix'\n"
        repo.write({"requirements.txt": requirements, "docs/requirements.txt": "sphinx==99\n"})
        assert repo.check().outcome == "proceed"
