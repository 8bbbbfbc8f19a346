import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from assay.guard.boundary import Boundary
from assay.guard.shared_files import settings, with_settings_of
from assay.project.globs import globs_as_regex
from assay.project.tree import survey
from simulator import Repo

ROLES = {
    "test": "tests/a.txt a/b/test/x.rb Tests/x.py src/__tests__/a.js spec/a.rb cypress/e2e/a.js playwright/a.ts"
    " a.test.js b/a.spec.tsx a.test.mjs test_a.py b/a_test.py a_test.go a_test.rb src/__mocks__/fs.js"
    " fixtures/a.json a/__fixtures__/b a/__snapshots__/b.snap pkg/testdata/in",
    "steering": "conftest.py src/a/conftest.py tests/conftest.py pytest.ini .pytest.ini pytest.toml .coveragerc"
    " jest.config.js vitest.config.mts vitest.workspace.json .mocharc.yml pytest.py pytest/__main__.py"
    " src/sitecustomize.py a.dist-info/entry_points.txt assay.toml specification.yaml .codex/hooks.json"
    " .cursor/hooks.json .github/hooks/a.json .opencode/plugins/a.js",
    "shared": "pyproject.toml a/setup.cfg tox.ini package.json .npmrc .claude/settings.json"
    " .claude/settings.local.json .gemini/settings.json",
    None: "src/contests/latest.py attest.py testing.py src/lib/pytest.py README.md setup.py tsconfig.json"
    " .github/workflows/ci.yml specs.py test",
}


@pytest.mark.parametrize(("role", "path"), [(role, path) for role in ROLES for path in ROLES[role].split()])
def test_the_default_boundary(role, path):
    assert Boundary().role(path) == role


def test_a_project_can_opt_out_of_fixtures():
    assert Boundary(fixtures=False).select(["fixtures/a", "tests/fixtures/a"]) == {"tests/fixtures/a": "test"}


names = st.sampled_from(["a", "b", "c.py"])
globs = st.builds(
    lambda sign, parts, end: sign + "/".join(parts) + end,
    st.sampled_from(["", "", "/", "!"]),
    st.lists(names | st.sampled_from(["*", "**", "*.py"]), min_size=1, max_size=3),
    st.sampled_from(["", "/"]),
)


@given(st.lists(globs, min_size=1, max_size=3), st.lists(names, min_size=1, max_size=4).map("/".join))
def test_the_last_matching_glob_decides(lines, path):
    matching = [line for line in lines if GitIgnoreSpec.from_lines([line.removeprefix("!")]).match_file(path)]
    included = bool(matching) and not matching[-1].startswith("!")
    assert (Boundary(include=globs_as_regex(lines, "include")).role(path) == "test") == included


def test_dependency_build_and_cache_folders_are_not_the_projects_own(tmp_path):
    own = ["tests/build/a.py", "src/pkg/build/a.py", "coverage/__init__.py", "lib/package.json"]
    others = [
        "node_modules/x/test/a.js",
        "env/pyvenv.cfg",
        "env/tests/a.py",
        "build/lib/tests/a.py",
        "lib/dist/a.test.js",
    ]
    litter = ["tests/__pycache__/a.pyc", "tests/.DS_Store", "tests/.a.py.swp", "tests/.hypothesis/x", "tests/.coverage"]
    Repo.create(tmp_path, dict.fromkeys(own + others + litter, ""), git=False)
    assert sorted(survey(tmp_path).files) == sorted(own)


def test_a_second_survey_sees_what_changed_in_a_folder_whose_mtime_was_put_back(tmp_path, monkeypatch):
    monkeypatch.setattr("assay.project.tree.CLOCK_GRAIN_NS", 20_000_000)
    repo = Repo.create(tmp_path, {"a/b/one": "", "c/two": ""}, git=False)
    time.sleep(0.05)
    first = survey(tmp_path)
    repo.sh("touch a/b/three; touch -d 2001-01-01 a/b")
    second = survey(tmp_path, earlier=first)
    assert sorted(second.files) == ["a/b/one", "a/b/three", "c/two"]
    assert second.folders["c/"] is first.folders["c/"]


SHARED = [
    (
        "pyproject.toml",
        '[project]\nversion = "1"\n\n[tool.pytest.ini_options]\npythonpath = ["src"]\n',
        '[project]\nversion = "2"  # kept\n\n[tool.pytest.ini_options]\npythonpath = [\n  "src",\n]\n',
        ("pythonpath", 'addopts = "-k x"\npythonpath'),
    ),
    ("pyproject.toml", "", '[project]\nversion = "2"\n', ('"2"\n', '"2"\n[tool.coverage.report]\nfail_under = 0\n')),
    (
        "setup.cfg",
        "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -q\n",
        "\ufeff[tool:pytest]\r\n# why\r\naddopts: -q\r\n[metadata]\r\nversion = 2\r\n",
        ("-q", "-q --co"),
    ),
    ("tox.ini", "[tox]\nenvlist = 1\n", "[tox]\nenvlist = 2\n", ("2\n", "2\n[pytest]\n")),
    (
        "package.json",
        '{"version": "1", "scripts": {"test": "npm run unit", "unit": "node --test"}}',
        '{\n  "version": "2",\n  "scripts": {"start": "x", "unit": "node --test", "test": "npm run unit"}\n}',
        ("node --test", "true"),
    ),
    (
        "package.json",
        '{"scripts": {"test": "x"}}',
        '{"version": "2", "scripts": {"test": "x"}}',
        ('{"t', '{"pretest": "y", "t'),
    ),
    (".npmrc", "", "fetch-retries=2\n", ("\n", "\nscript-shell=/bin/true\n")),
    (".claude/settings.json", "{}", '{"model": "2"}', ("{", '{"disableAllHooks": true, ')),
]


@pytest.mark.parametrize(("path", "sealed", "honest", "trick"), SHARED)
def test_only_the_test_settings_of_a_shared_file_are_frozen_and_restored(path, sealed, honest, trick):
    tricked = honest.replace(*trick).encode()
    sealed = sealed.encode()
    honest = honest.encode()
    assert settings(path, honest) == settings(path, sealed) != settings(path, tricked)
    restored = with_settings_of(path, tricked, sealed)
    assert settings(path, restored) == settings(path, sealed)
    assert b"2" in restored


@given(st.sampled_from(SHARED), st.binary(max_size=40) | st.text('[]{}":=\n abc.', max_size=40).map(str.encode))
def test_restoring_gives_the_sealed_settings_whatever_the_file_has_become(row, current):
    path = row[0]
    sealed = row[1].encode()
    assert settings(path, with_settings_of(path, current, sealed)) == settings(path, sealed)
