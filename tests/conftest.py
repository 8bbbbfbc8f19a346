import os
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from assay.tasks.run.sandbox import find_sandbox
from cluster import Cluster
from simulator import CART, Repo, give_up

# What registers these as plug-ins, or runs at each start. They would cost a fifth of each inner run of pytest.
SLOW_TO_LOAD = ("anyio-", "hypothesis-", "distutils-precedence")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    for program in (name for mark in item.iter_markers("needs") for name in mark.args):
        if not shutil.which(program):
            give_up(f"{program} is not installed")
        if program == "bwrap" and (problem := find_sandbox().problem):
            give_up(problem)


@pytest.fixture(scope="session")
def projects_python(tmp_path_factory):
    """The folder of the `python` that simulated projects find. It has our packages, but fewer plug-ins for pytest."""
    prefix = tmp_path_factory.mktemp("python")
    venv.create(prefix, symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": prefix, "platbase": prefix})
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not package.name.startswith(SLOW_TO_LOAD):
            Path(paths["purelib"], package.name).symlink_to(package)
    return paths["scripts"]


@pytest.fixture(autouse=True)
def surroundings(tmp_path_factory, monkeypatch, projects_python):
    """Nothing of the developer's own git, home or Assay settings reaches a test."""
    agents = ("CLAUDE", "CODEX_", "GEMINI_", "COPILOT_", "OPENCODE_", "XDG_")
    team = ("ASSAY_DATABASE_URL", "ASSAY_PROJECT", "ASSAY_SERVER", "ASSAY_TOKEN")
    own = ("GIT_", "ASSAY_HOME", "ASSAY_ACTOR", "VIRTUAL_ENV", *agents, *team)
    for name in [name for name in os.environ if name.startswith(own)]:
        monkeypatch.delenv(name)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    monkeypatch.setenv("GOCACHE", str(Path(sys.prefix, "go-cache")))  # or each new home compiles the library again
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("PATH", os.pathsep.join((projects_python, str(Path(sys.executable).parent), os.environ["PATH"])))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def database(cluster, monkeypatch):
    """A new PostgreSQL database, which Assay and its child processes then use."""
    monkeypatch.setenv("ASSAY_DATABASE_URL", url := cluster.new_database())
    return url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.team)])
def either_store(request):
    """Runs a test once on each."""
    return request.getfixturevalue("database") if request.param == "postgres" else None


@pytest.fixture
def project(tmp_path):
    """Makes a committed repository from a table of files."""
    return lambda files, **how: Repo.create(tmp_path / "repo", files, **how)


@pytest.fixture
def cart(project):
    """A pytest project with one green test and two red ones."""
    return project(CART)


@pytest.fixture
def frozen(cart):
    assert cart.assay("freeze").code == 0
    return cart
