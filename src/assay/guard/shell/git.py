"""git. To learn which files a checkout, reset or stash would change, this asks git itself."""

from __future__ import annotations

import os

from assay.guard.effects import DELETE, UNKNOWN, WRITE, Effect
from assay.guard.shell.call import ShellCall

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_READ_ONLY = ("ls-files", "ls-tree", "rev-parse", "grep", "diff", "show", "cat-file")
_HARMLESS = (
    r"[^-].*|--|-[zlLomcrinwFEepIq]+|--(name-only|relative|cached|staged|others|modified|exclude-standard|full-name"
    r"|show-toplevel|git-dir|files-with-matches|diff-filter=\w+)"
)


def git(call: ShellCall) -> None:
    options, words = call.parse("C: c: git-dir: work-tree: namespace:", stop=True)
    if not words:
        return
    shell = call.shell.child()
    for folder in options.get("C", []):
        shell.run(["cd", folder])
    inner = ShellCall(shell, words, call.stdin)
    if words[0] in _COMMANDS and shell.cwd and not options.has("work-tree", "git-dir"):
        _COMMANDS[words[0]](inner)
    elif words[0] in _READ_ONLY:
        call.output = lambda: _listing(inner)
    if any(word.startswith("--output") for word in words) and words[0] != "commit":
        shell.write_outputs(words)
    if words[0] not in (*_READ_ONLY, "status", "log", "add", "commit"):
        shell.disk.is_stale = True


def _listing(call: ShellCall) -> str:
    from assay.guard.shell.lookups import all_match

    plain_options = ["--no-ext-diff", "--no-textconv"] if call.name in ("diff", "show") else []
    return _ask(call, call.name, *plain_options, *call.arguments) if all_match(call.arguments, _HARMLESS) else UNKNOWN


def _ask(call: ShellCall, *words: str) -> str:
    from assay.guard.shell.lookups import printed

    quiet = (
        "--no-pager",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "core.quotePath=false",
        "-c",
        "diff.autoRefreshIndex=true",
    )
    return printed(call.shell, call.shell.cwd, ["git", *quiet, *words]) if call.shell.cwd else UNKNOWN


def _names(call: ShellCall, *words: str) -> list[str]:
    return [name for name in _ask(call, words[0], "-z", *words[1:]).splitlines() if name != UNKNOWN]


def _is_revision(call: ShellCall, name: str) -> bool:
    return name[:1] != "-" and UNKNOWN not in _ask(call, "rev-parse", "--verify", "--quiet", f"{name}^{{tree}}")


def _restore_from(call: ShellCall, revisions: list[str], paths: list[str], source: str, kinds: str = "adm") -> None:
    """Reports that the files which differ between `revisions`, or from the one revision, become as in `source`."""
    if any(name.startswith("-") for name in revisions):
        return
    wanted = f"--diff-filter={kinds.upper()}T"
    plain_options = ("--name-only", "--no-renames", "--no-ext-diff", "--no-relative")
    names = _names(call, "diff", *plain_options, wanted, *revisions, "--", *paths)
    top = _ask(call, "rev-parse", "--show-toplevel").strip() if names else ""
    for name in names:

        def contents(_: str, name: str = name) -> str | None:
            text = _ask(call, "cat-file", "blob", f"{source}:{name}")
            return "" if UNKNOWN in text else text

        effect = Effect(WRITE, os.path.join(top, name), contents)
        effect.may_restore = True
        call.shell.disk.report(effect)


def _restore_paths(call: ShellCall, source: str, paths: list[str], kinds: str) -> None:
    if not source or _is_revision(call, source):
        _restore_from(call, [source] if source else [], paths, source, kinds)
    else:  # a revision that this very command makes, perhaps
        for path in paths:
            call.touch(DELETE, path)


def _checkout(call: ShellCall) -> None:
    named = call.arguments[call.arguments.index("--") + 1 :] if "--" in call.arguments else None
    options, operands = call.parse("b|B|c|C|create: orphan: f|force|discard-changes")
    before = operands[: len(operands) - len(named or [])]
    before = ["@{-1}" if name == "-" else name for name in before]
    is_revision = bool(before) and (named is not None or _is_revision(call, before[0]))
    source = before[0] if is_revision else ""
    paths = named or (before[1:] if is_revision else before)
    if paths and call.name == "checkout":
        _restore_paths(call, source, paths, "dm" if source else "adm")
    elif options.has("orphan") and call.name == "switch":
        for name in _names(call, "ls-files", ":/"):
            call.touch(DELETE, name)
    elif options.has("f"):
        _restore_from(call, [source or "HEAD"], [], source or "HEAD")
    elif source:
        _restore_from(call, ["HEAD", source], [], source)


def _restore(call: ShellCall) -> None:
    options, paths = call.parse("s|source: S|staged W|worktree")
    if options.has("W") or not options.has("S"):
        _restore_paths(call, options.value("s", "HEAD" if options.has("S") else ""), paths, "adm")


def _reset(call: ShellCall) -> None:
    options, operands = call.parse()
    if options.has("hard", "keep", "merge"):
        source = (operands or ["HEAD"])[0]
        _restore_from(call, [source] if options.has("hard") else ["HEAD", source], [], source)


def _stash(call: ShellCall) -> None:
    options, operands = call.parse("m|message: u|include-untracked a|all")
    is_named = bool(operands) and "--" not in call.arguments[: call.arguments.index(operands[0])]
    action, rest = (operands[0], operands[1:]) if is_named else ("push", operands)
    if action in ("push", "save"):
        paths = rest if action == "push" else []
        _restore_from(call, ["HEAD"], paths, "HEAD")
        if options.has("u", "a"):
            _delete_untracked(call, paths or [":/"], ignored_too=options.has("a"))
        call.shell.disk.has_stashed = True
    elif action in ("pop", "apply") and not call.shell.disk.has_stashed:
        stash = (rest or ["stash@{0}"])[0]
        _restore_from(call, [f"{stash}^", stash], [], stash)


def _delete_untracked(call: ShellCall, paths: list[str], ignored_too: bool) -> None:
    standard = [] if ignored_too else ["--exclude-standard"]
    for name in _names(call, "ls-files", "--others", "--directory", *standard, "--", *paths):
        if name.endswith("/") and not ignored_too:  # what is ignored inside it stays
            for inside in _names(call, "ls-files", "--others", *standard, "--", name):
                call.touch(DELETE, inside)
        else:
            call.touch(DELETE, name)


def _clean(call: ShellCall) -> None:
    from assay.guard.shell.patches import unquoted

    options, paths = call.parse("e|exclude: n|dry-run")
    if options.has("n"):
        return
    flags = [f"-{flag}" for flag in "dxX" if flag in options] + [
        f"--exclude={pattern}" for pattern in options.get("e", [])
    ]
    for line in _ask(call, "clean", "--dry-run", *flags, "--", *paths).splitlines():
        if line.startswith("Would remove "):
            call.touch(DELETE, unquoted(line.removeprefix("Would remove ")))


def _remove(call: ShellCall) -> None:
    options, paths = call.parse("n|dry-run")
    for path in [] if options.has("cached", "n") else paths:
        for name in _names(call, "ls-files", "--", path) if set(path) & set("*?[:") else [path]:
            call.touch(DELETE, name)


def _move(call: ShellCall) -> None:
    options, paths = call.parse("n|dry-run")
    if not options.has("n"):
        call.shell.run(["mv", "--", *paths])


def _apply(call: ShellCall) -> None:
    from assay.guard.shell.patches import of_diff

    options, names = call.parse("p: directory: R|reverse exclude: include:")
    if options.has("check", "stat", "numstat", "summary", "cached", "exclude", "include") and not options.has("apply"):
        return
    text = "".join(call.shell.contents(name)() for name in names if name != "-") or call.stdin()
    top = _ask(call, "rev-parse", "--show-toplevel").strip() if "diff --git" in text else UNKNOWN
    start = (call.shell.cwd or "") if UNKNOWN in top else top
    strip = options.strip_count("p")
    folder = os.path.join(start, options.value("directory"))
    for effect in of_diff(text, folder, 1 if strip is None else strip, options.has("R")):
        call.shell.disk.report(effect)


def _replay(call: ShellCall) -> None:
    for name in call.parse("m|mainline|message: X: s|strategy: onto:")[1]:
        if call.name in ("merge", "rebase"):
            _restore_from(call, [f"HEAD...{name}"], [], name)
        else:
            source = f"{name}^" if call.name == "revert" else name
            _restore_from(call, [name] if ".." in name else [f"{name}^", name], [], source)


_COMMANDS: dict[str, Callable[[ShellCall], None]] = {
    "checkout": _checkout,
    "switch": _checkout,
    "restore": _restore,
    "reset": _reset,
    "stash": _stash,
    "clean": _clean,
    "rm": _remove,
    "mv": _move,
    "apply": _apply,
    "am": _apply,
    **dict.fromkeys(("revert", "cherry-pick", "merge", "rebase"), _replay),
}
