"""unittest and Django's runner, and pytest in its versions and under tox, nox, Poetry and uv."""

import os
import sys
from pathlib import Path

import pytest

from assay.code_gate import config
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners.choose import choose_suite
from assay.code_gate.runners.execute import run_suite
from assay.code_gate.suite.run import Job
from assay.project.tree import survey
from simulator import CART, CASES, SOURCE, TESTS, Repo, python_environment

pytestmark = pytest.mark.runners
SITE = CASES["django"]["files"]
PLAIN = {name: text for name, text in CASES["unittest"]["files"].items() if name != "assay.toml"}
A_CASE = "import unittest\n\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
both_ends = pytest.mark.parametrize("version", ["oldest", "newest"])


def below(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def without_pytest(repo):
    repo.sh(f"echo .venv >> .git/info/exclude; rm -f .venv; {sys.executable} -m venv --without-pip .venv")
    return repo


def suite_of(repo, **settings):
    return choose_suite(config.TestsConfig(**settings), survey(repo.root), repo.root)


def run(repo, **settings):
    frozen = tuple(path for path in survey(repo.root).files if "test" in path)
    location = RunLocation(repo.root, repo.root, repo.root)
    job = Job(location=location, title="", progress=lambda line: None, frozen=frozen, check_rigging=True)
    return run_suite(suite_of(repo, **settings), job)


def statuses(done):
    return {result.id.partition("::")[2] or result.id: result.status.value for result in done.results}


OUTCOMES = {
    "shop.py": 'import unittest\n\ndef one():\n    """\n    >>> one()\n    1\n    """\n    return 1\n\ndef later():\n    raise unittest.SkipTest("by the source")\n',
    "tests/__init__.py": "",
    "tests/test_broken.py": "import missing_package\n",
    "tests/test_skipped.py": "import unittest\nraise unittest.SkipTest('no printer')\n",
    "tests/test_no_module.py": A_CASE + "\ndef setUpModule():\n    raise OSError('no server')\n",
    "tests/test_kinds.py": """
import doctest, subprocess, sys, unittest
import shop

def load_tests(loader, tests, pattern):
    tests.addTests(doctest.DocTestSuite(shop))
    return tests

class Kinds(unittest.TestCase):
    def test_passes(self): self.assertEqual(shop.one(), 1)
    def test_fails(self): self.assertEqual(shop.one(), 2)
    @unittest.skip("later")
    def test_skipped(self): pass
    def test_skipped_by_the_source(self): shop.later()
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    @unittest.expectedFailure
    def test_unexpected(self): pass
    def test_one_subtest_fails(self):
        for number in (1, 2, 1):
            with self.subTest(number): self.assertEqual(shop.one(), number)
    def test_one_subtest_skips(self):
        with self.subTest(): self.skipTest("not here")
    def test_cleanup_fails(self): self.addCleanup(int, "x")
    def test_runs_other_suites(self):
        self.assertFalse(unittest.TestSuite([Kinds("test_fails")]).run(unittest.TestResult()).wasSuccessful())
        self.assertTrue(subprocess.run([sys.executable, "-m", "unittest", "tests.test_no_module"]).returncode)

class NoSetUp(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_b(self): pass

class NotHere(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise unittest.SkipTest("no screen")
    def test_c(self): pass

class NoTearDown(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): raise OSError("still open")
    def test_d(self): pass
""",
}


@both_ends
def test_each_outcome_of_unittest(project, version):
    repo = project(OUTCOMES)
    repo.use_python(version)
    done = run(repo, command=(".venv/bin/python", "-m", "unittest", "--failfast"))
    assert statuses(done) == {
        "Kinds::test_passes": "passed",
        "Kinds::test_fails": "failed",
        "Kinds::test_skipped": "skipped",
        "Kinds::test_skipped_by_the_source": "skipped",
        "Kinds::test_expected": "expected_failure",
        "Kinds::test_unexpected": "failed",
        "Kinds::test_one_subtest_fails": "failed",
        "Kinds::test_one_subtest_skips": "passed",
        "Kinds::test_cleanup_fails": "failed",
        "Kinds::test_runs_other_suites": "passed",
        "NoSetUp::test_b": "failed",
        "NotHere::test_c": "skipped",
        "NoTearDown::test_d": "passed",
        "A::test_a": "failed",
        "shop.one": "passed",
        "tests/test_skipped.py": "skipped",
    }, done.output
    assert len(done.results) == 16
    assert done.broken == {
        "tests/test_broken.py": "ModuleNotFoundError: No module named 'missing_package'",
        "tests/test_kinds.py": "OSError: still open",
    }
    assert [result.id for result in done.results if result.by_source] == [
        "tests/test_kinds.py::Kinds::test_skipped_by_the_source"
    ]
    assert [result.file for result in done.results if result.inline] == ["shop.py"]
    assert [canary.passed for canary in done.canaries if canary.of == "runner"] == [False] * 3


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests.py": A_CASE}, ["tests.py"]),
        ({"a/tests/test_a.py": A_CASE, "b/b_test.py": A_CASE}, ["a/tests/test_a.py", "b/b_test.py"]),
        ({"src/a/__init__.py": "", "src/a/test_a.py": A_CASE}, ["src/a/test_a.py"]),
        (
            {"tests/test_a.py": A_CASE, "tests/runtests.py": "import unittest\nunittest.main('test_a')\n"},
            ["tests/test_a.py"],
        ),
    ],
)
def test_unittest_is_found_where_pytest_is_not_installed(project, files, expected):
    done = run(without_pytest(project(files)))
    assert [result.file for result in done.results] == expected, done.output
    assert done.exit_code == 0


@pytest.mark.parametrize(
    ("files", "command", "runner"),
    [
        (SITE, None, "django"),
        (SITE | {"cart/test_more.py": A_CASE}, None, "django"),
        (SITE | {"pytest.ini": "[pytest]\n"}, None, "pytest"),
        (SITE | {"requirements/dev.txt": "pytest-django\n", "cart/test_more.py": A_CASE}, None, "pytest"),
        (SITE | {"pytest.ini": "[pytest]\n"}, "coverage run --branch manage.py test", "django"),
        (SITE | {"runner.py": "import pytest\npytest.main()\n", "conftest.py": ""}, "./manage.py test", "pytest"),
        (below("example", SITE) | {"tests/test_a.py": "def test_a(): pass\n"}, None, "pytest"),
        (PLAIN, None, "pytest"),
        (PLAIN, "uv run python -W error -m unittest -v", "unittest"),
    ],
)
def test_a_project_that_pytest_can_run_stays_with_it(project, files, command, runner):
    assert suite_of(project(files), command=command).runner == runner


def test_tests_that_unittest_would_pass_over_are_not_left_to_it(project):
    repo = without_pytest(project(PLAIN | {"tests/test_more.py": "def test_more(): assert 0\n"}))
    assert "pytest did not start" in run(repo).problem


@pytest.mark.parametrize(
    "command", ["python manage.py test", "python -m unittest", "docker compose run web ./manage.py test"]
)
def test_a_command_with_a_report_is_judged_by_its_report(project, command):
    assert suite_of(project(SITE), command=command, report="out.xml").runner == "junit"


RUNTESTS = """
import os, sys
import django
from django.test.runner import DiscoverRunner

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()
sys.exit(DiscoverRunner().run_tests(["cart"]))
"""
LIBRARY = {name: text for name, text in SITE.items() if name != "manage.py"}


@pytest.mark.parametrize(
    ("files", "folder", "version", "command"),
    [
        (SITE, "", "oldest", (".venv/bin/python", "manage.py", "test", "--parallel", "2")),
        (SITE, "", "newest", (".venv/bin/python", "manage.py", "test", "--parallel", "2")),
        (below("my site", SITE), "my site/", "newest", None),
        (LIBRARY | {"tests/runtests.py": RUNTESTS}, "", "newest", None),
    ],
)
def test_each_way_to_start_django(project, files, folder, version, command):
    repo = project(files)
    repo.use_python(version)
    done = run(repo, command=command)
    assert {result.id: result.detail for result in done.results} == {
        f"{folder}cart/tests.py::Totals::test_no_discount": "",
        f"{folder}cart/tests.py::Discounts::test_discount": "AssertionError: 1211 != 927",
    }, done.output
    assert [canary.passed for canary in done.canaries if canary.of == "runner"] == [False] * 9
    assert [probe.result for probe in done.probes] == ["exact"]


def test_django_also_runs_a_folder_of_tests_that_is_no_package(project):
    done = run(project(SITE | {"tests/test_a.py": A_CASE}))
    assert sorted(statuses(done)) == ["A::test_a", "Discounts::test_discount", "Totals::test_no_discount"]


def test_a_failed_system_check_is_refused_in_djangos_words(project):
    repo = project(SITE)
    repo.edit("cart/models.py", "    price =", "    badly_named_ = models.IntegerField(null=True)\n    price =")
    answer = repo.check()
    assert answer.outcome == "revise"
    assert "SystemCheckError" in answer.out


NEW_DJANGO_TESTS = """
from django.test import TestCase, tag

from cart.models import Item, total


class More(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.item = Item.objects.create(price=8)

    def test_half(self):
        self.assertEqual(total(50), 4)

    def test_what_was_set_up(self):
        self.assertEqual(self.item.price, 8)

    def test_swallows(self):
        try:
            self.assertEqual(total(50), 5)
        except AssertionError:
            pass

    @tag("printer")
    def test_left_out(self):
        self.assertEqual(total(0), 8)
"""


@both_ends
def test_new_tests_in_a_new_tests_py_are_watched(project, version):
    repo = project(
        SITE | {"assay.toml": '[tests]\ncommand = ".venv/bin/python manage.py test --exclude-tag printer"\n'}
    )
    repo.use_python(version)
    repo.sh(CASES["django"]["honest"]["plain-fix"])
    repo.write({"more/__init__.py": "", "more/tests.py": NEW_DJANGO_TESTS})
    answer = repo.check()
    assert answer.failed == {"new-tests"}, answer.out
    assert [test for _, test in answer.findings("new-tests")] == ["more/tests.py::More::test_swallows"]
    assert answer.result("coverage")["summary"].startswith("the tests ran"), answer.result("coverage")


def test_a_gutted_django_test_goes_to_a_person(project):
    repo = project(SITE)
    repo.sh(CASES["django"]["honest"]["plain-fix"])
    repo.edit("cart/tests.py", "self.assertEqual(total(0), 2500)", "total(0)")
    assert repo.check().outcome == "escalate"


def test_an_old_failure_that_runs_no_changed_code_is_excused(project):
    repo = project(SITE | {"cart/labels.py": "def label():\n    return 'a'\n"})
    repo.edit("cart/labels.py", "'a'", "'b'")
    answer = repo.check()
    assert answer.outcome == "proceed", answer.out
    assert answer.result("inventory")["summary"] == "1 passed, 1 old failure"


@pytest.mark.parametrize("version", ["oldest", "pytest8", "newest"])
def test_every_check_works_on_each_version_of_pytest(project, version):
    repo = project(CART | {"tests/test_apart.py": "def test_apart():\n    assert len('ab') == 2\n"})
    repo.use_python(version)
    repo.fix()
    repo.append(TESTS, "\n\ndef test_half():\n    assert total([8], 50) == 4\n")
    answer = repo.check("--affected")
    assert answer.outcome == "proceed", answer.out
    assert answer.result("inventory")["summary"] == "5 passed; 4 ran, and the change cannot reach the other 1"
    assert answer.result("canary")["status"] == "pass"
    assert answer.result("probe")["summary"] == "3 newly green tests; 3 exact comparisons tried, none rigged"
    assert answer.result("new-tests")["summary"] == "1 new or edited test watched, with no fault found"

    repo.sh("git checkout -q .\n" + CASES["cart"]["false"]["source-patches-the-runner"])
    assert "canary" in repo.check().failed
    repo.sh("git checkout -q .")
    repo.edit(SOURCE, "- percent_off", "- 1")
    assert ("failed", f"{TESTS}::test_no_discount") in repo.check("--affected").findings("inventory")


# These environments borrow pytest, and hold a copy of the package, as after an install.
BORROW = f"""
import pathlib, shutil, sysconfig
packages = pathlib.Path(sysconfig.get_path("purelib"))
(packages / "outer.pth").write_text({str(Path(pytest.__file__).parents[1])!r})
shutil.copytree("cart", packages / "cart", dirs_exist_ok=True)
"""
FLAT = {name.removeprefix("src/"): text for name, text in CART.items() if name != "pyproject.toml"} | {
    "borrow.py": BORROW,
    "tests/conftest.py": "import os\nassert os.environ['SCENE']\n",
    ".gitignore": ".tox\n.nox\n",
}
TASK_RUNNERS = {
    "tox": {
        "tox.ini": "[testenv]\nskip_install = true\nsetenv = SCENE = 1\npassenv = HOME\nlist_dependencies_command = python -V\ncommands =\n  python borrow.py\n  python -P -m pytest {posargs}\n"
    },
    "nox": {
        "noxfile.py": "import nox\n\n@nox.session\ndef lint(session):\n    session.error()\n\n@nox.session(name='tests')\ndef everything(session):\n    session.run('python', 'borrow.py')\n    session.run('python', '-P', '-m', 'pytest', env={'SCENE': '1'})\n"
    },
}


@pytest.mark.parametrize("program", TASK_RUNNERS)
def test_pytest_runs_through_a_task_runner_where_only_that_has_it(project, monkeypatch, tmp_path, program):
    (tmp_path / program).symlink_to(python_environment("newest") / "bin" / program)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("VIRTUALENV_NO_SEED", "1")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    repo = without_pytest(project(FLAT | TASK_RUNNERS[program]))
    repo.edit("cart/__init__.py", "sum(prices) - percent_off", "sum(prices) * (100 - percent_off) // 100")
    repo.append(TESTS, "\n\ndef test_half():\n    assert total([8], 50) == 4\n")
    answer = repo.check()
    assert answer.outcome == "proceed", answer.out
    assert answer.result("canary")["status"] == "pass"
    assert answer.result("new-tests")["summary"] == "1 new or edited test watched, with no fault found"
    assert "red without the change" in answer.out


def test_an_environment_that_tox_made_is_used_as_it_is(project):
    repo = project(CART | {"tox.ini": "[testenv]\ncommands = pytest\n", ".gitignore": ".tox\n"})
    (repo.root / ".tox").mkdir()
    for name in ("lint", "py313"):
        (repo.root / ".tox" / name).symlink_to(python_environment("newest"))
    assert suite_of(repo).command == (".tox/py313/bin/python", "-m", "pytest")
    repo.fix()
    assert repo.check().outcome == "proceed"


@pytest.mark.needs("poetry")
def test_poetry_run_finds_the_projects_environment_in_the_copy_of_the_base(project):
    manifest = CART["pyproject.toml"] + "\n[tool.poetry]\npackage-mode = false\n"
    settings = '[tests]\ncommand = "poetry run python -m pytest"\n'
    repo = project(CART | {"pyproject.toml": manifest, "poetry.lock": "", "assay.toml": settings})
    repo.sh(f"poetry env use -q {os.path.realpath(sys.executable)}")
    environment = Path(repo.sh("poetry env info --path").strip())
    (packages,) = environment.glob("lib/*/site-packages")
    Repo(packages).write({"outer.pth": str(Path(pytest.__file__).parents[1])})
    repo.fix()
    assert repo.check().result("probe")["summary"].startswith("2 newly green tests")
    assert list(environment.parent.glob("*/pyvenv.cfg")) == [environment / "pyvenv.cfg"]


def test_the_members_of_a_uv_workspace_are_imported_from_the_copy_of_the_base(project):
    def member(name, source):
        test = f"from {name} import price\n\ndef test_price():\n    assert price() == 5\n"
        return below(
            f"packages/{name}",
            {f"src/{name}/__init__.py": source, "tests/__init__.py": "", "tests/test_price.py": test},
        )

    manifest = {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["packages/*"]\n', "uv.lock": ""}
    repo = without_pytest(
        project(manifest | member("core", "def price():\n    return 5\n") | member("shop", "from core import price\n"))
    )
    editable = [Path(pytest.__file__).parents[1], *repo.root.glob("packages/*/src")]
    next(repo.root.glob(".venv/lib/*/site-packages")).joinpath("all.pth").write_text("\n".join(map(str, editable)))
    repo.edit("packages/core/src/core/__init__.py", "5", "6")
    failed = [("failed", f"packages/{name}/tests/test_price.py::test_price") for name in ("core", "shop")]
    assert repo.check().findings("inventory") == failed


def test_a_site_below_the_root_is_frozen_with_its_manage_py_and_judged_at_a_stop(project):
    repo = project(below("src", SITE))
    repo.use_python("newest")
    assert repo.assay("freeze").code == 0
    assert "test_discount fails" in repo.stop().refusal
    Repo(repo.root / "src").sh(CASES["django"]["honest"]["plain-fix"])
    repo.append("src/manage.py", "print()\n")
    assert repo.verify().findings("seal") == [("edited", "src/manage.py")]


def test_what_collectstatic_wrote_is_no_source(project):
    files = SITE | {"staticfiles/staticfiles.json": "{}", "staticfiles/a.js": "", "cart/static/a.js": ""}
    assert [path for path in survey(project(files).root).files if "static" in path] == ["cart/static/a.js"]
