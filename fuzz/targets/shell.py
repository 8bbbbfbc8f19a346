"""Shell commands, read and held against a frozen project."""

import contextlib
import os
import sys
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

import assay
from assay.guard.effects import UNKNOWN, Effect, UnreadableError
from assay.guard.rules import Refusal, enforce
from assay.guard.shell import lookups, state
from assay.guard.shell.reader import ShellReader
from assay.guard.shell.state import Disk
from assay.guard.state_folders import MarkerFinder
from targets import ROOT, text_of

SIGNS = "$( ${ $(( )) [[ ]] <<E <<-E <<< >> >& &> <( >( && || ;; $' {1..3} {a,b} [@] :- ## %% // \\x \\u \\0 %s %d"
KEYWORDS = "if then fi for in do done while case esac function eval set read printf test"
WORDS = [
    *SIGNS.split(),
    *(f"{word} " for word in KEYWORDS.split()),
    *("\nE\n", "tests/test_cart.py", "pyproject.toml", "package.json", "pytest.mark.skip", "9" * 30, "²", "\0"),
]
FILES = {
    "pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
    "src/cart/__init__.py": "def total():\n    return 2250\n",
    "tests/test_cart.py": "def test_total():\n    assert 2250\n",
    "tests/data/order.json": "{}",
}


def seeds() -> Iterator[str]:
    for path in (ROOT / "tests/guard/commands").iterdir():
        for commands in tomllib.loads(path.read_text(encoding="utf-8")).values():
            yield from commands


def prepare(scratch: Path) -> Callable[[bytes], None]:
    root = scratch / "project"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "assay.toml").write_text(f'[tests]\ncommand = "{sys.executable} -m pytest"\n')
    assay.freeze(root)
    nearby = MarkerFinder(print).markers(str(root))
    assert nearby[0].is_frozen
    # The one function that starts programs. What it returns is parsed too.
    lookups.printed = lambda shell, cwd, command, *_, **__: (UNKNOWN, "tests/test_cart.py\n", "")[len(command) % 3]
    state.MAX_SECONDS = 1  # so a slow input is one that the reader fails to give up on
    sys.addaudithook(_confined_to(str(scratch)))

    def parse(data: bytes) -> None:
        finder = MarkerFinder(print)

        def report(effect: Effect) -> None:
            with contextlib.suppress(Refusal):
                enforce(effect, finder, nearby, bool)

        with contextlib.suppress(UnreadableError):
            ShellReader(Disk(report, [str(root)]), str(root)).read(text_of(data))

    return parse


def _confined_to(scratch: str) -> Callable[[str, tuple[object, ...]], None]:
    def audit(event: str, arguments: tuple[object, ...]) -> None:
        if event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"):
            raise AssertionError(f"the reader started a program: {arguments}")
        if event == "os.scandir" and not os.path.abspath(str(arguments[0])).startswith(scratch):
            raise PermissionError(arguments[0])

    return audit
