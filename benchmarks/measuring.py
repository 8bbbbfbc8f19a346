"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ASSAY = (sys.executable, "-m", "assay")
# Bytecode caching is on, as it is for users; it helps the peer more than it helps Assay.
ENV = {name: value for name, value in os.environ.items() if name not in ("PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV")}
ENV["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{ENV['PATH']}"
IDENTITY = {f"GIT_{role}_{key}": "bench" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


def measure(command, cwd, stdin=subprocess.DEVNULL, expect=0):
    """Wall seconds, and the peak memory in MB of the largest process."""
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=cwd, env=ENV, stdin=stdin, **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if (code := os.waitstatus_to_exitcode(status)) != expect and expect is not None:
        sys.exit(f"{command} exited with {code}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def medians(rounds):
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def install(folder, *more):
    """Assay as a user has it, by pip into a fresh environment. Returns the folder of its programs."""
    subprocess.run((sys.executable, "-m", "venv", folder), check=True)
    subprocess.run((folder / "bin/pip", "install", "-q", Path(__file__).parent.parent, *more), check=True)
    return folder / "bin"


def git(clone, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=clone, text=True).strip()


def commit_all(repo):
    git = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")
    for arguments in (("init", "-q"), ("add", "--all"), ("commit", "-qm", "step")):
        subprocess.run((*git, *arguments), cwd=repo, check=True)


def write(root, files):
    for name, text in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def report(what, figure, target, unit, context):
    """Against the most that it may be. With no target, it is only shown."""
    return _shown(what, figure, target, unit, context, target is None or figure <= target)


def at_least(what, figure, target, unit, context):
    return _shown(what, figure, target and f"at least {target}", unit, context, target is None or figure >= target)


def _shown(what, figure, target, unit, context, is_met):
    mark, aim = ("    ", "") if target is None else ("ok  " if is_met else "MISS", f"target {target}{unit}; ")
    print(f"{mark} {what}: {figure:.2f}{unit} ({aim}{context})", flush=True)
    return is_met
