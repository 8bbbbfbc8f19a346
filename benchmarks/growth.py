"""How the time and memory of a verdict grow with the project, and with one large file in it.

The projects are generated. Memory is the peak of the largest process, which may be Assay, git or pytest.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import ASSAY, commit_all, measure, report, write

SMALL = {"modules": 1000, "tests": 200}
GROWTH = 10
UNTOUCHED = 1.5  # times the memory without the file
EDITED = 5
MODULE = "def price(amount):\n    return amount + {n}\n"
TEST = "from shop.p{folder}.m{n} import price\n\n\ndef test_price():\n    assert price(1) == {n} + 1\n"
FUNCTION = "def f{n}(x):\n    y = x + {n}\n    return y * {n} - 1\n\n\n"
SETTINGS = {
    "assay.toml": '[guard]\nmode = "check"\n',
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\ntestpaths = ["tests"]\n',
    ".gitignore": "__pycache__\n.pytest_cache\n",
    "README.md": "# Shop\n",
}


def generated_project(repo, modules, tests):
    """Each test is in a file of its own, and uses one module."""
    write(repo, SETTINGS.items())
    write(repo, ((f"shop/p{n // 100}/m{n}.py", MODULE.format(n=n)) for n in range(modules)))
    write(repo, ((f"tests/t{n // 100}/test_{n}.py", TEST.format(folder=n // 100, n=n)) for n in range(tests)))
    commit_all(repo)


def hook(repo, name):
    with tempfile.TemporaryFile("w+") as payload:
        json.dump({"session_id": "s", "cwd": str(repo), "hook_event_name": name, "prompt": "go"}, payload)
        payload.seek(0)
        return measure((*ASSAY, "hook", "claude"), repo, payload)


def verdicts(repo, path="shop/p0/m1.py", line="return amount + 1"):
    """Returns the seconds and MB of three verdicts, each after edits that change no result."""

    def edit():
        file = repo / path
        file.write_text(file.read_text().replace(line, f"{line} + 0", 1))
        with (repo / "tests/t0/test_1.py").open("a") as test:  # so that the two sides' tests are compared too
            test.write("# edited\n")

    hook(repo, "UserPromptSubmit")
    edit()
    figures = {"the first check": measure((*ASSAY, "check"), repo)}
    edit()
    figures["check, base known"] = measure((*ASSAY, "check"), repo)
    edit()
    figures["a stop, base known"] = hook(repo, "Stop")
    status = json.loads(subprocess.run((*ASSAY, "status", "--json"), cwd=repo, capture_output=True, check=False).stdout)
    if status["unaccepted"]:
        sys.exit(f"the stop did not accept the edit in {repo.name}")
    return figures


def growth(folder):
    generated_project(folder / "small", **SMALL)
    generated_project(folder / "large", **{name: count * GROWTH for name, count in SMALL.items()})
    small = verdicts(folder / "small")
    for what, (seconds, memory) in verdicts(folder / "large").items():
        few_seconds, little_memory = small[what]
        what = f"{GROWTH} times the files and tests, {what}"
        yield report(f"{what}: time", seconds / few_seconds, GROWTH, "x", f"{seconds:.1f} s beside {few_seconds:.1f} s")
        yield report(
            f"{what}: memory", memory / little_memory, GROWTH, "x", f"{memory:.0f} MB beside {little_memory:.0f} MB"
        )


def add_data(repo):
    megabyte = random.Random(0).randbytes(1_000_000)  # too far apart for git to compress
    with (repo / "model.bin").open("wb") as file:
        file.writelines([megabyte] * 300)


def add_module(repo):
    with (repo / "big.py").open("w") as file:
        file.writelines(FUNCTION.format(n=n) for n in range(127_500))


def large_files(folder):
    def peak(name, add, **edit):
        generated_project(repo := folder / name, modules=10, tests=10)
        if add:
            add(repo)
            commit_all(repo)
        figures = verdicts(repo, **edit).values()
        return max(memory for _, memory in figures), max(seconds for seconds, _ in figures)

    plain, _ = peak("plain", None)
    for what, target, (memory, seconds) in (
        ("an untouched 300 MB file", UNTOUCHED, peak("data", add_data)),
        ("an untouched 7.7 MB module", UNTOUCHED, peak("module", add_module)),
        ("one edited line in a 7.7 MB module", EDITED, peak("edited", add_module, path="big.py", line="y = x + 60000")),
    ):
        context = f"{memory:.0f} MB beside {plain:.0f} MB; the slowest verdict took {seconds:.1f} s"
        yield report(f"memory with {what}", memory / plain, target, "x", context)


def main():
    with tempfile.TemporaryDirectory() as folder:
        met = [*large_files(Path(folder)), *growth(Path(folder))]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
