"""Assay as a user gets it: outside the checkout, and with nothing but what the package brings."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from simulator import CART, Repo, give_up

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
# Read now: each test has another HOME, and the installers need the caches and settings of the real one.
OUTSIDE = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "VIRTUAL_ENV"))}


def outside(*command, **more):
    done = subprocess.run(command, env=OUTSIDE | more, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(version):
    for folder in os.get_exec_path(OUTSIDE):
        found = shutil.which(f"python{version}", path=folder)
        if found and subprocess.run((found, "-V"), env=OUTSIDE, capture_output=True).returncode == 0:  # or a dead shim
            return outside(found, "-c", "import sys; print(sys._base_executable)").strip()
    return give_up(f"python{version} is not on PATH")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Of the files as they are now, committed or not. The wheel is built from the source archive."""
    clone = tmp_path_factory.mktemp("sources") / "assay"
    names = outside("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    Repo(clone).write({name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()})
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "all"]):
        outside("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com", *step)
    outside(UV, "build", "-q", clone, "--out-dir", clone.parent)
    return {"wheel": next(clone.parent.glob("*.whl")), "git": f"git+{clone.as_uri()}", "clone": clone}


def test_the_wheel_has_every_file_of_the_package(sources):
    tracked = outside("git", "-C", sources["clone"] / "src", "ls-files").split()
    assert sources["wheel"].name.startswith("assay_cli-")
    with zipfile.ZipFile(sources["wheel"]) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("assay/")} == set(tracked) > {"assay/py.typed"}


def install(installer, source, interpreter, folder):
    if installer == "uv":
        places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
        outside(UV, "tool", "install", "-q", "--compile-bytecode", "--python", interpreter, source, **places)
    else:
        outside(interpreter, "-m", "venv", folder)
        outside(folder / "bin/pip", "install", "-q", "--no-compile", source)
    return folder / "bin/assay"


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_all_three_gates_run(sources, project, tmp_path, monkeypatch, installer, source, version):
    program = install(installer, sources[source], python(version), tmp_path / "installed")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE")
    repo = project(CART)
    beam, bookings = (shutil.copytree(ROOT / "examples" / name, tmp_path / name) for name in ("beam", "bookings"))

    def assay(*arguments):
        done = subprocess.run((program, *arguments), cwd=repo.root, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    assert [assay(*command)[0] for command in (["init", "--host", "claude"], ["freeze"], ["verify"])] == [0, 0, 1]
    assert any(repo.root.glob(".claude/skills/*/SKILL.md"))
    repo.fix()
    assert assay("verify")[0] == 0
    assert "argus" in assay("route", "look for SQL injection in the login")[1]
    code, said = assay("-C", beam / "project", "arbitrate", beam / "case.yaml")
    assert code == 3
    assert "deflection_mm = 11.54" in said
    assert assay("-C", bookings, "recover", "bookings.csv", "--profile", "bookings.toml", "-o", "clean.csv")[0] == 3
    assert "Deluxe Twin" in (bookings / "clean.csv").read_text("utf-8")
    code, said = assay("server", "start")
    assert code == 2
    assert "needs the server extra" in said
