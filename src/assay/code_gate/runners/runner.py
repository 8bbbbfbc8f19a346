"""Each runner declares what it can do in a `Runner`."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from assay.code_gate.config import Command
from assay.code_gate.suite.reach import Effect, FileChanges
from assay.code_gate.suite.run import Job, Result, Run, Suite
from assay.guard.boundary import Role
from assay.project.tree import Tree

COULD_NOT_START = (126, 127)  # a shell's exit codes for a program that it cannot run


class Runner(Struct, frozen=True, kw_only=True):
    """Each default is that of a runner which cannot do the thing."""

    title: str  # what messages call it
    run: Callable[[Suite, Job], Run]

    # Returns the command for a tree's tests, or None. The tree may be a copy; the path has the project's environment.
    detect: Callable[[Tree, Path], Command | None] | None = None
    # Says whether a command line that runs in a folder plainly starts this runner.
    recognises: Callable[[str, Path], bool] = lambda line, folder: False
    # It only reads the report that `[tests] report` names, so it can take a command that no other recognises.
    needs_report: bool = False
    yields_to_report: bool = False  # a command that comes with `[tests] report` is judged by that report instead
    needs_plain_command: bool = False  # it is steered by arguments, which a wrapper would not pass on
    overrides: tuple[str, ...] = ()  # if they are detected too, these give way to it

    lists_tests: bool = True  # its results are single tests, and not just the command's exit code
    injects: bool = False  # it puts Assay's code into the run, for the canary
    probes: bool = False  # that code also fills `Run.probes`
    watches: bool = False  # it obeys `Job.watch`, and fills `Run.observations` and `Run.lines_run`
    selects_tests: bool = False  # it obeys `Job.only`
    # Says what changed files can bear on. A runner that has this obeys `Job.learns_reach` and `Job.skips_unreached`.
    effect_of: Callable[[FileChanges], Effect] | None = None
    names_files: bool = False  # `Result.file` is the file in which the test is written
    imports_from_copy: bool = False  # in a copy of the project, it redirects an editable install's imports to the copy

    suffixes: tuple[str, ...] = ("",)  # how the names of its test files end
    build_files: tuple[str, ...] = ()  # how the names of the files end that say how its code is built, and with what
    test_globs: tuple[str, ...] = ()  # its test files, where the boundary does not know them by name
    # Lists the files that a folder's configuration loads before every test. They are frozen with the tests.
    setup_files: Callable[[Path], Iterable[str]] = lambda folder: ()
    # Says whether a folder's tests need a program that is not installed, and that the change does not ask for either.
    # It is given that folder, the change's, and the one with the project's environment.
    is_uninstalled: Callable[[Path, Path, Path], bool] = lambda folder, change, project: False
    # Returns the files that hold its settings, which need not exist yet. They are frozen where this runner is used.
    settings_files: Callable[[Tree], Mapping[str, Role]] = lambda tree: {}
    # Returns a key that is equal for tests which share a process, and so can disturb each other.
    process_of: Callable[[Result], str] = lambda result: result.suite
