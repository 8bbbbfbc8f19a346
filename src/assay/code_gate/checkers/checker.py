"""A `Checker` says how one tool is configured, how it is run so that it writes nothing, and how its output is read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

Words = tuple[str, ...]
NOTHING = "(?!)"  # a regex that never matches
PYTHON_FILES = (".py", ".pyi")
SCRIPT_FILES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")


class Invocation(Struct, frozen=True, kw_only=True):
    """This is one way in which the project runs a tool."""

    program: str
    arguments: Words = ()
    folder: str = "."  # from the project's root
    env: tuple[tuple[str, str], ...] = ()
    file_filters: tuple[tuple[str, str], ...] = ()  # a pre-commit hook gets the files that pass each (files, exclude)
    is_shell_line: bool = False  # then `program` is the whole line


class Launch(Struct, frozen=True, kw_only=True):
    """A tool's module is told this about one run."""

    arguments: Words
    folder: Path
    cache: Path  # a folder outside the project that lasts from run to run
    python: str = ""  # the project's interpreter, for a tool that reads Python


class Setup(Struct, frozen=True, kw_only=True):
    """This is how a tool is installed for one invocation. Its paths are the project's own, and never a copy's."""

    program: Path
    folder: Path
    env: Mapping[str, str]
    python: str
    dependencies: Sequence[Path]  # the worktree's folders of installed packages


class ToolOutput(Struct, frozen=True, kw_only=True):
    launch: Launch
    exit_code: int
    stdout: str
    stderr: str


class Diagnostic(Struct, frozen=True, kw_only=True):
    """This is one finding, in the tool's own words."""

    path: str = ""
    line: int = 0
    column: int = 0
    code: str = ""
    message: str
    fails: bool = True  # False for a warning that leaves the tool's exit code at 0
    stops_the_tool: bool = False  # such as a syntax error, after which the tool checks no further


class Checker(Struct, frozen=True, kw_only=True):
    programs: Words  # the first is used where the project names none
    suffixes: Words  # of the files that it reads; empty if it may read any
    # Given a folder, returns the arguments that the tool's config there implies, or None if there is no config.
    implied: Callable[[Path], Words | None]
    # Takes from the project's arguments those that write or change the output. Returns None if they check nothing.
    read_only: Callable[[Words], Words | None]
    arguments: Callable[[Launch], Sequence[str]]  # returns all the arguments of a run
    read: Callable[[ToolOutput], list[Diagnostic]]  # raises ValueError if the output is not the tool's usual
    failure_codes: tuple[int, ...] | range = (1,)  # the exit codes that mean findings; any other but 0 is a crash
    env: Callable[[Launch], Mapping[str, str]] = lambda _: {}
    needs: Words = ()  # other programs, which the tool would download if they were missing
    is_fixing: Callable[[Words], bool] = lambda arguments: "--fix" in arguments  # the project's checking form wins
    # The project uses the tool for another job, so a config for it does not mean that it checks with it.
    is_other_use: Callable[[Words], bool] = lambda _: False
    must_write: Callable[[Path, Words], bool] = lambda *_: False  # if so, it runs in a copy
    # Lists the files and folders that it may read, apart from its program, its settings and the project's own files.
    # Without this, the tool runs only after the tests, and its findings are not kept.
    installed: Callable[[Setup], Iterable[Path]] | None = None
    hooks: Mapping[str, str] = {}  # the ids of its pre-commit hooks, each with its command line
    hook_defaults: Words = ()  # what those hooks pass if the project gives no `args`
    actions: Mapping[str, Callable[[Mapping[str, str]], str]] = {}  # turn a GitHub action's inputs into a command line
    settings: str = NOTHING  # a regex for the names of its own config and ignore files
    sections: Mapping[str, Words] = {}  # its dotted keys in each file that it shares with other tools
    file_ignore: str = NOTHING  # a regex for a whole comment that sets the rules of a file
    file_off: str = NOTHING  # a regex for the start of such a comment, if it turns every rule off
    file_strictness: str = NOTHING  # the same, if it demands more than the config does
    file_opt_in: str = NOTHING  # a regex for a comment line without which the tool leaves a file alone
    line_ignore: str = NOTHING  # a regex for a comment that silences a line
    unresolved_codes: str = NOTHING  # a regex for the codes that say that a module or library was not found
    follow_on_codes: str = NOTHING  # a regex for the codes that such a gap causes further down the file
    unused_ignore_codes: str = NOTHING  # a regex for the codes that say that a suppression is needless

    @property
    def is_custom(self) -> bool:
        """Says whether this is one of `[[check.commands]]`, of which Assay knows nothing else."""
        return not self.programs


def without(arguments: Words, flags: str = "", options: str = "") -> Words:
    """Leaves out the `flags`, and the `options` with their values. Each is a list of names with spaces between."""
    dropped = {*flags.split(), *options.split()}
    kept = []
    words = iter(arguments)
    for word in words:
        if word in options.split():
            next(words, None)
        elif word.partition("=")[0] not in dropped:
            kept.append(word)
    return tuple(kept)


def option_value(arguments: Words, *names: str) -> str | None:
    for word, following in zip(arguments, (*arguments[1:], ""), strict=False):
        name, equals, value = word.partition("=")
        if name in names:
            return value if equals else following
    return None


def has_any(arguments: Words, names: str) -> bool:
    return option_value(arguments, *names.split()) is not None
