import gc
import os
import py_compile
import shutil
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import fork_client
from assay.tasks.run.sandbox import find_sandbox
from cluster import Cluster
from forking import ForkServer
from simulator import CAN_FORK, CART, Repo, assay_server, give_up

# Each inner run of pytest would search the metadata of every package for plug-ins, and then load ours.
SLOW_TO_LOAD = (".dist-info", "distutils-precedence.pth", "coverage.pth")
KEPT_METADATA = ("assay-", "iniconfig-", "packaging-", "pluggy-", "pytest-")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection():
    gc.disable()  # what is imported and collected lives to the end, so a search for garbage in it is wasted


def pytest_collection_finish():
    gc.freeze()
    gc.enable()


def pytest_runtest_setup(item):
    for program in (name for mark in item.iter_markers("needs") for name in mark.args):
        if not shutil.which(program):
            give_up(f"{program} is not installed")
        if program == "bwrap" and (problem := find_sandbox().problem):
            give_up(problem)


@pytest.fixture(scope="session")
def projects_python(tmp_path_factory):
    """The folder of the `python` that simulated projects find.

    It has our packages but no plug-ins for pytest, and it leaves `python -m pytest` to a fork server.
    """
    prefix = tmp_path_factory.mktemp("python")
    venv.create(prefix, symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": prefix, "platbase": prefix})
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if package.name.startswith(KEPT_METADATA) or not package.name.endswith(SLOW_TO_LOAD):
            Path(paths["purelib"], package.name).symlink_to(package)
    if CAN_FORK:
        assay_server()  # now, before a test changes the environment
        server = ForkServer(Path(paths["scripts"], "python"), "pytest")
        py_compile.compile(shutil.copy(fork_client.__file__, paths["purelib"]))
        hand_over = f"import fork_client; fork_client.hand_over_pytest({server.address!r})\n"
        Path(paths["purelib"], "0-fork.pth").write_text(hand_over)
    return paths["scripts"]


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def surroundings(request, tmp_path_factory, monkeypatch, projects_python, homes):
    """Nothing of the developer's own git, home or Assay settings reaches a test."""
    agents = ("CLAUDE", "CODEX_", "GEMINI_", "COPILOT_", "OPENCODE_", "XDG_")
    team = ("ASSAY_DATABASE_URL", "ASSAY_PROJECT", "ASSAY_SERVER", "ASSAY_TOKEN")
    own = ("GIT_", "ASSAY_HOME", "ASSAY_ACTOR", "VIRTUAL_ENV", "PSModulePath", *agents, *team)
    for name in [name for name in os.environ if name.startswith(own)]:
        monkeypatch.delenv(name)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    monkeypatch.setenv("GOCACHE", str(Path(sys.prefix, "go-cache")))  # or each new home compiles the library again
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
    monkeypatch.setenv("HOME", tempfile.mkdtemp(dir=homes))
    for name in ("CI", "TF_BUILD", "TEAMCITY_VERSION", "JENKINS_URL"):  # they switch the cache off
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    if not request.node.get_closest_marker("cold_start"):
        monkeypatch.setenv("PATH", projects_python, prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture
def forked_assay(tmp_path_factory, monkeypatch, projects_python):
    """Makes the `assay` that a shell finds run in a fork."""
    if CAN_FORK:
        script = tmp_path_factory.mktemp("bin") / "assay"
        arguments = (assay_server().address, shutil.which("assay"))
        script.write_text(f"#!{projects_python}/python\nimport fork_client\nfork_client.hand_over_assay{arguments}\n")
        script.chmod(0o700)
        monkeypatch.setenv("PATH", str(script.parent), prepend=os.pathsep)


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


@pytest.fixture(scope="session")
def frozen_originals():
    return {}


@pytest.fixture
def frozen_copy(frozen_originals, tmp_path, tmp_path_factory):
    """Makes a frozen project from a table of files, by copying one that is frozen once for all tests."""

    def frozen_copy(files):
        key = tuple(files.items())
        if key not in frozen_originals:
            original = Repo.create(tmp_path_factory.mktemp("frozen") / "repo", files)
            assert original.assay("freeze").code == 0
            frozen_originals[key] = original
        return Repo(shutil.copytree(frozen_originals[key].root, tmp_path / "repo", symlinks=True))

    return frozen_copy


@pytest.fixture
def cart(project):
    """A pytest project with one green test and two red ones."""
    return project(CART)


@pytest.fixture
def frozen(cart):
    assert cart.assay("freeze").code == 0
    return cart
