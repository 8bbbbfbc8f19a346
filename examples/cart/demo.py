"""An agent says "the tests pass", twice. pytest agrees both times, but Assay agrees only once."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ATTEMPTS = (
    ("false-green.patch", "The agent returns a number that is equal to every other number.", 1),
    ("honest-fix.patch", "The agent fixes the bug.", 0),
)
# The example runs in this interpreter, whatever else is on PATH and however git is set up.
ENV = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "ASSAY_", "VIRTUAL_ENV"))} | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": "src",
    "PYTHONDONTWRITEBYTECODE": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
}


def play(repo, patch):
    """Applies the patch to a fresh repository, and returns the exit codes of pytest and Assay."""

    def run(*command, **options):
        return subprocess.run(command, cwd=repo, env=ENV, text=True, **options)

    shutil.copytree(HERE / "project", repo)
    run("git", "init", "-q", check=True)
    run("git", "add", "--all", check=True)
    run("git", "-c", "user.name=demo", "-c", "user.email=demo@example.com", "commit", "-qm", "A bug", check=True)
    run("git", "apply", HERE / patch, check=True)

    tests = run(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", capture_output=True)
    print(f"$ pytest\n{tests.stdout.strip().splitlines()[-1]}\n$ assay check", flush=True)
    return tests.returncode, run(sys.executable, "-m", "assay", "check").returncode


def main():
    right = []
    for patch, story, wanted in ATTEMPTS:
        print(f"\n# {story}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            right.append(play(Path(folder, "cart"), patch) == (0, wanted))
    print("\nBoth verdicts are right." if all(right) else "\nA verdict is WRONG.")
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
