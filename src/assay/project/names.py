"""What a name says about a file or folder. Hooks use this too, so it imports next to nothing."""

import os

SPOOL = "spool"  # in the state folder: the notes that hooks leave for the next command
VIOLATION = ".violation"
PROSE_ACCEPTED = ".prose"
CONSTRAINED = "constrained"  # in the state folder: a file that is written whenever a constraint is recorded
MANIFESTS = frozenset(
    [
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "package.json",
        "go.mod",
        "Cargo.toml",
        "Gemfile",
        "pom.xml",
        "build.gradle",
        "build.gradle.kts",
    ]
)
TEST_FOLDERS = frozenset({"tests", "test", "__tests__", "spec", "cypress", "playwright"})
DEPENDENCY_FOLDERS = frozenset(
    [
        "node_modules",
        "bower_components",
        "site-packages",
        "__pypackages__",
        ".venv",
        ".tox",
        ".nox",
        ".eggs",
        ".yarn",
        ".pnpm-store",
        ".bundle",
        ".pixi",
    ]
)
CACHE_FOLDERS = frozenset(
    [
        ".git",
        ".hg",
        ".svn",
        ".assay",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".benchmarks",
        ".import_linter_cache",
        ".ipynb_checkpoints",
        ".cache",
        ".nyc_output",
        ".turbo",
        ".gradle",
        ".idea",
    ]
)
# These names are also given to ordinary source folders, so they count only beside a manifest.
BUILD_FOLDERS = frozenset(
    ["build", "_build", "dist", "out", "target", "vendor", "coverage", "htmlcov", ".next", ".nuxt", ".svelte-kit"]
)
_LITTER = frozenset([".DS_Store", ".git", ".testmondata", ".coverage", "Thumbs.db"])


def is_litter(name: str) -> bool:
    """Returns True for a file that an editor, a file manager or a test run leaves behind."""
    if name[:1] == "." and (name.startswith(".coverage.") or name.endswith((".swp", ".swo"))):
        return True
    return name in _LITTER or name[-1:] == "~"


def is_build(folder: str) -> bool:
    """Returns True if a folder that stands beside a manifest is build output."""
    name = os.path.basename(folder)
    is_collected = name == "staticfiles" and _holds(folder, ("staticfiles.json", "admin/js/core.js"))  # by Django
    return (name in BUILD_FOLDERS or is_collected) and not os.path.exists(os.path.join(folder, "__init__.py"))


def is_worktree(folder: str) -> bool:
    """Returns True for another worktree of a repository, as agents make inside a project. A submodule is not one."""
    if not os.path.isfile(link := os.path.join(folder, ".git")) or not os.access(link, os.R_OK):
        return False
    with open(link, "rb") as file:
        return os.path.basename(os.path.dirname(file.read(4096).strip())) == b"worktrees"


def is_left_out(root: str, path: str) -> bool:
    """Returns True if a survey of `root` would skip this file, which need not exist."""
    *folders, name = path.split("/")
    parent = root
    in_tests = False
    for part in folders:
        folder = f"{parent}/{part}"
        if part in CACHE_FOLDERS or part in DEPENDENCY_FOLDERS or part.endswith(".egg-info"):
            return True
        if _holds(folder, ("pyvenv.cfg", "conda-meta")) or is_worktree(folder):
            return True
        if not in_tests and is_build(folder) and (parent == root or _holds(parent, tuple(MANIFESTS))):
            return True
        parent = folder
        in_tests = in_tests or part.lower() in TEST_FOLDERS
    return is_litter(name)


def _holds(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(f"{folder}/{name}") for name in names)
