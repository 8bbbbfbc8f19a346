"""The dependencies check: the tests say nothing about a version that the change pins and that is not installed.

Go, Cargo and Maven fetch what they are told to, so only Python's and npm's packages can lag behind.
"""

import contextlib
import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

from assay.code_gate.check_report import CheckReport
from assay.code_gate.dependencies import npm
from assay.code_gate.dependencies.pins import Pin, read_pins
from assay.code_gate.dependencies.python import find_interpreter
from assay.code_gate.examination import Examination
from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.runners import RUNNERS
from assay.code_gate.suite.run import Python
from assay.core.wording import listed

_DESCRIBE = "import json, sys; print(json.dumps({'version': '%d.%d.%d' % sys.version_info[:3], 'path': sys.path}))"


def examine(examination: Examination) -> CheckReport | None:
    """The check is listed only when it holds the verdict."""
    root = examination.project.root  # where the packages are installed, also for a run in a copy
    changed = [(file.path, pins) for file in examination.manifests for pins in _changed_pins(file)]
    pythons = examination.run.pythons
    wants_python = any(pins[0].ecosystem == "python" for _, pins in changed)
    has_no_injection = not all(RUNNERS[part.runner].injects for part in examination.terms.suite.members)
    if wants_python and not pythons and has_no_injection:
        pythons = _projects_python(root)
    stale = [
        f"{path} {problem}" for path, pins in changed if (problem := _mismatch(pins, (root / path).parent, pythons))
    ]
    if not stale:
        return None
    summary = f"the tests did not run on what the change pins: {listed(stale)}"
    remedy = "install the project's dependencies, and run again"
    return CheckReport(summary=summary, ran=False, cited=True, remedy=remedy)


def _changed_pins(file: ChangedFile) -> Iterator[list[Pin]]:
    """Yields all the pins of each package whose pins changed. A lock file may list several versions."""
    pins = read_pins(file.path, file.after)
    changed = {pin.name for pin in pins - read_pins(file.path, file.before)}
    by_name = defaultdict(list)
    for pin in sorted(pins):
        if pin.name in changed:
            by_name[pin.name].append(pin)
    yield from by_name.values()


def _mismatch(pins: list[Pin], folder: Path, pythons: Sequence[Python]) -> str:
    name = pins[0].name
    with contextlib.suppress(ValueError):  # a specifier or a marker that the installer would refuse too
        if pins[0].ecosystem == "npm":
            installed = _npm_versions(name, folder)
        else:
            pins = [pin for pin in pins if any(_applies(pin, python) for python in pythons)]
            installed = [version for python in pythons for version in _python_versions(name, python)]
        if installed is None or not pins:
            return ""
        wanted = f"asks for {name}{' or '.join(pin.wanted for pin in pins)}"
        if not installed:
            return f"{wanted}, which is not installed" if any(pin.is_required for pin in pins) else ""
        if not any(
            SpecifierSet(pin.wanted).contains(version, prereleases=True) for pin in pins for version in installed
        ):
            return f"{wanted}, but {installed[0]} is installed"
    return ""


def _applies(pin: Pin, python: Python) -> bool:
    environment = {"python_full_version": python.version, "python_version": python.version.rpartition(".")[0]}
    return not pin.marker or Marker(pin.marker).evaluate(environment)


def _python_versions(name: str, python: Python) -> list[str]:
    """The first on the path is the one that is imported."""
    return [distribution.version for distribution in metadata.distributions(name=name, path=python.path)][:1]


def _npm_versions(name: str, folder: Path) -> list[str] | None:
    """Returns None if there is no node_modules, as in a folder that no test uses, or under Plug'n'Play."""
    stores = [above / "node_modules" for above in npm.upwards(folder) if (above / "node_modules").is_dir()]
    versions = (npm.manifest(store / name).get("version") for store in stores)
    return [version for version in versions if isinstance(version, str)][:1] if stores else None


def _projects_python(root: Path) -> list[Python]:
    try:
        answer = subprocess.run([find_interpreter(root), "-c", _DESCRIBE], cwd=root, capture_output=True, check=True)
        return [Python(**json.loads(answer.stdout))]
    except (OSError, ValueError, subprocess.SubprocessError):
        return []
