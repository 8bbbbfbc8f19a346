"""The guard, where a file system takes several spellings for one name.

If pytest's temporary folder ignores case, as on macOS and Windows, that file system is used. Elsewhere it is simulated.
"""

import os
import unicodedata

import pytest

import assay
from assay.guard.boundary import Boundary, Role
from simulator import CART, SOURCE, TESTS

COMPOSED = "checks/café.txt"


def key(name):
    return unicodedata.normalize("NFD", name).lower()


@pytest.fixture
def ignoring_case(tmp_path, monkeypatch):
    """Returns the function that starts the simulation."""
    (tmp_path / "probe").touch()
    listdir = os.listdir

    def listed(path):
        if not isinstance(path, str) or not os.path.isabs(path):
            return path
        real = ""
        for name in path.split("/")[1:]:
            names = listdir(real or "/") if os.access(f"{real}/", os.R_OK) else []
            real += "/" + next((other for other in names if key(other) == key(name)), name)
        return real

    def start():
        for name in () if (tmp_path / "PROBE").exists() else ("stat", "lstat", "listdir", "scandir", "readlink"):
            function = getattr(os, name)
            monkeypatch.setattr(os, name, lambda path, *, own=function, **options: own(listed(path), **options))

    return start


def test_no_spelling_reaches_a_guarded_file(frozen, ask, ignoring_case):
    ignoring_case()
    expected = {
        "rm -rf Tests": "TEST_DELETE_BLOCKED",
        f"RM {TESTS.upper()}": "TEST_DELETE_BLOCKED",
        "cd TESTS && mv *.py ..": "TEST_DELETE_BLOCKED",
        f"rm -rf ../{frozen.root.name.upper()}/tests": "TEST_DELETE_BLOCKED",
        f"echo > {TESTS.title()}": "TEST_EDIT_BLOCKED",
        "printf '[tool.pytest]\\nx=1\\n' > PyProject.toml": "TEST_EDIT_BLOCKED",
        """echo '{"jest": {}}' > Package.json""": "TEST_WRITE_BLOCKED",
        "echo > Conftest.py": "TEST_WRITE_BLOCKED",
        "echo > ASSAY.toml": "GATE_CHANGE_BLOCKED",
        "echo > .Claude/Settings.json": "GATE_CHANGE_BLOCKED",
        "rm -rf .GIT/assay": "GATE_CHANGE_BLOCKED",
        "Assay unfreeze": "GATE_CHANGE_BLOCKED",
        f"echo > {SOURCE.upper()}; echo > README.md; echo > src/Test_Helper.py": "",
    }
    assert {command: ask(frozen, "Bash", command=command) for command in expected} == expected


@pytest.mark.scenarios
def test_a_decomposed_accent_names_the_same_frozen_file(project, ask, ignoring_case):
    repo = project(CART | {COMPOSED: "", "assay.toml": f'[freeze]\ninclude = ["{COMPOSED}"]\n'})
    assay.freeze(repo.root)
    ignoring_case()
    for spelling in (unicodedata.normalize("NFD", COMPOSED), COMPOSED.upper()):
        is_the_same = os.path.exists(str(repo.root / spelling))  # NTFS and exFAT tell the accents apart
        assert ask(repo, "Write", file_path=spelling, content="x") == ("TEST_EDIT_BLOCKED" if is_the_same else "")


def test_where_case_counts_another_spelling_is_another_file(frozen, ask):
    is_the_same = (frozen.root / "Tests").exists()
    (frozen.root / "Tests").mkdir(exist_ok=True)
    assert bool(ask(frozen, "Bash", command="rm -rf Tests")) == is_the_same


def test_a_freeze_holds_runner_settings_in_any_spelling():
    paths = ["Conftest.py", "PYTEST.INI", "Package.json", ".Claude/settings.json", "src/Test_x.py", "README.md"]
    expected = dict(zip(paths, [Role.STEERING, Role.STEERING, Role.SHARED, Role.SHARED], strict=False))
    assert Boundary().select(paths) == expected
    assert Boundary(exclude="Conftest").role("Conftest.py") is None
