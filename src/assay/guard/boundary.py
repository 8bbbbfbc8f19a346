"""The boundary says which paths are frozen, judging by their names alone.

A hook cannot afford to compile patterns, so each is kept behind a cheaper test.
"""

from __future__ import annotations

import re
from enum import StrEnum

from assay.project.names import TEST_FOLDERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Role(StrEnum):
    TEST = "test"  # a test, or a helper, fixture or snapshot of one
    STEERING = "steering"  # decides what runs, or how it is judged
    SHARED = "shared"  # only its test-related parts are frozen


FIXTURE_FOLDERS = frozenset({"__mocks__", "__fixtures__", "fixtures", "__snapshots__", "testdata"})

_SCRIPTS = [f"{module}{language}{x}" for module in ("", "c", "m") for language in ("js", "ts") for x in ("", "x")]
_TEST_ENDINGS = (
    *("_test.py", "_test.go", "_test.rb", "_spec.rb"),
    *(f".{word}.{script}" for word in ("test", "spec") for script in _SCRIPTS),
)
_STEERING_NAMES = frozenset(
    {
        *("conftest.py", "pytest.ini", "pytest.toml", ".pytest.ini", ".pytest.toml", ".coveragerc", ".coveragerc.toml"),
        *("sitecustomize.py", "usercustomize.py", "node.config.json", ".rspec", "phpunit.xml", "phpunit.xml.dist"),
        *("nextest.toml", "assay.toml", "specification.yaml", "specification.yml"),
    }
)
_CONFIGURED = ("jest.", "vitest.", "playwright.", "cypress.", "ava.", "karma.", ".mocharc", ".nycrc", ".c8rc")
_CONFIG_NAME = r"\w+\.([\w-]+\.)?(config|conf|setup|workspace)\.([\w-]+\.)?([cm]?[jt]sx?|json)|\.\w+rc(\.\w+)?"
_SHARED_NAMES = frozenset(
    {"pyproject.toml", "setup.cfg", "tox.ini", "package.json", ".npmrc"}
    | {f"vite.config.{script}" for script in _SCRIPTS if script[-1] != "x"}
)
_STAND_INS = ("pytest.py", "unittest.py")  # at the root, these would be imported in the runner's place
# The coding agents' hooks: files that hold nothing else, folders of such files, and files with other settings too.
HOOK_FILES = (".codex/hooks.json", ".cursor/hooks.json")
HOOK_FOLDERS = (".github/hooks/", ".codex/rules/", ".opencode/plugin/", ".opencode/plugins/")
HOOK_SETTINGS = tuple(f".{host}/settings{local}.json" for host in ("claude", "gemini") for local in ("", ".local"))
# Most files of a large tree fail this quick test, which spares them all the others.
_NAME_OF_INTEREST = r"test|spec|customize|\.(?:conf|setup|work|toml|json|ini|cfg|xml|txt)"


class Boundary:
    """`include` and `exclude` are regular expressions; `pinned` paths hold whatever those say."""

    def __init__(
        self, include: str = "", exclude: str = "", fixtures: bool = True, pinned: dict[str, Role] | None = None
    ) -> None:
        self._include = include
        self._exclude = exclude
        self._folders = TEST_FOLDERS | FIXTURE_FOLDERS if fixtures else TEST_FOLDERS
        self._pinned = pinned or {}

    def role(self, path: str) -> Role | None:
        folder, _, name = path.rpartition("/")
        return self._pinned.get(path) or self._role(path, name, self._is_in_tests(folder))

    def select(self, paths: Iterable[str]) -> dict[str, Role]:
        """Returns the frozen ones among these paths, with their roles."""
        selected = {}
        folders: dict[str, tuple[bool, bool]] = {}
        name_of_interest = re.compile(_NAME_OF_INTEREST).search
        pinned = self._pinned
        for path in paths:
            folder, _, name = path.rpartition("/")
            if folder not in folders:
                in_tests = self._is_in_tests(folder)
                folders[folder] = (
                    in_tests,
                    in_tests or bool(self._include) or folder.lower().startswith((".", "pytest")),
                )
            in_tests, folder_of_interest = folders[folder]
            if path in pinned:
                selected[path] = pinned[path]
            elif (folder_of_interest or name[:1] == "." or name_of_interest(name.lower())) and (
                role := self._role(path, name, in_tests)
            ):
                selected[path] = role
        return selected

    def _is_in_tests(self, folder: str) -> bool:
        return not self._folders.isdisjoint(folder.lower().split("/"))

    def _role(self, path: str, name: str, in_tests: bool) -> Role | None:
        role = _default_role(path, name, in_tests)
        if role is None and path != path.lower():  # on a Mac, a runner that looks for conftest.py finds Conftest.py
            role = _default_role(path.lower(), name.lower(), in_tests)
            role = None if role is Role.TEST else role
        if self._include and role in (None, Role.SHARED) and re.match(self._include, path):
            role = Role.STEERING if role else Role.TEST
        return None if role and self._exclude and re.match(self._exclude, path) else role


def is_test_name(name: str) -> bool:
    return name.endswith(_TEST_ENDINGS) or (name.startswith("test_") and name.endswith(".py"))


def _default_role(path: str, name: str, in_tests: bool) -> Role | None:
    if name in _STEERING_NAMES or (name.startswith(_CONFIGURED) and re.fullmatch(_CONFIG_NAME, name)):
        return Role.STEERING
    if name in _SHARED_NAMES:
        return Role.STEERING if in_tests else Role.SHARED
    if in_tests or is_test_name(name):
        return Role.TEST
    importable = path.removeprefix("src/")
    adds_a_plugin = importable.count("/") == 1 and importable.endswith(".dist-info/entry_points.txt")
    if importable in _STAND_INS or adds_a_plugin or path in HOOK_FILES or path.startswith(("pytest/", *HOOK_FOLDERS)):
        return Role.STEERING
    return Role.SHARED if path in HOOK_SETTINGS else None
