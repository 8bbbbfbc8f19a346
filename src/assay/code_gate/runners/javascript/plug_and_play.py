"""Yarn's Plug'n'Play finds packages by real paths relative to the project, so a copy needs preparing."""

import contextlib
import os
import shutil

from assay.code_gate.dependencies.npm import offline, upwards
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners.environment import environment
from assay.code_gate.suite.run import Suite
from assay.project import process

_RELINK = ("yarn", "install", "--immutable", "--mode=skip-build")


def prepare_copy(location: RunLocation, suite: Suite) -> None:
    """Gives a copy a `.yarn` of its own. So far it has a link to the original's, or only the part that is in git."""
    for folder in upwards(location.root) if location.is_copy else ():
        store = folder / ".yarn"
        if folder.is_relative_to(location.top) and (folder / ".pnp.cjs").is_file():
            original = location.original_top / store.relative_to(location.top)
            if store.is_symlink():
                store.unlink()
            with contextlib.suppress(OSError):  # it may be absent, or in place from an earlier run
                shutil.copytree(original, store, symlinks=True, copy_function=_link_or_copy, dirs_exist_ok=True)
            if not (store / "cache").is_dir():  # the path to the global cache differs from here
                process.run(_RELINK, folder, environment(suite) | offline("yarn"), suite.timeout)


def _link_or_copy(origin: str, target: str) -> None:
    """Yarn never writes into an archive, so those can be shared."""
    if os.path.lexists(target):
        return
    try:
        (os.link if origin.endswith(".zip") else shutil.copy2)(origin, target)
    except OSError:
        shutil.copy2(origin, target)
