"""Programs that make, copy, move and remove files."""

import os

from assay.guard.effects import ALTER, DELETE, MOVE, UNKNOWN, unknown
from assay.guard.shell.call import Options, ShellCall

_TRANSFER = (
    "t|target-directory: T|no-target-directory S|suffix: r|R|a|recursive|archive n|no-clobber|dry-run s|symbolic"
)
_EXTRA_OPTIONS = {
    "install": " m|mode: o|owner: g|group: d|directory",
    "rsync": " exclude: include: filter|f: e: t T: S",
}


def remove(call: ShellCall) -> None:
    options, names = call.parse("r|R|recursive n: s:" if call.name == "shred" else "r|R|recursive")
    for name in names:
        call.delete(name, recursive=options.has("r") or call.name not in ("rm", "unlink", "shred"))


def transfer(call: ShellCall) -> None:
    options, names = call.parse(_TRANSFER + _EXTRA_OPTIONS.get(call.name, ""))
    into = options.value("t") if call.name != "rsync" else ""
    if call.name == "ln" and len(names) == 1 and not into:
        into = "."
    if (call.name == "install" and options.has("d")) or (call.name == "rsync" and options.has("n")):
        return
    if not names or (len(names) < 2 and not into):
        return
    sources, destination = (names, into) if into else (names[:-1], names[-1])
    is_folder = bool(into) or len(sources) > 1 or call.shell.is_folder(call.shell.path(destination) or UNKNOWN)
    for source in sources:
        is_contents = source.endswith("/.") or source == "." or (call.name == "rsync" and source.endswith("/"))
        inside = (is_folder or destination.endswith("/")) and not is_contents and not options.has("T")
        target = os.path.join(destination, os.path.basename(source.rstrip("/"))) if inside else destination
        if not (options.has("n") and call.exists(target)):
            _transfer(call, options, source, target)


def _transfer(call: ShellCall, options: Options, source: str, target: str) -> None:
    shell = call.shell
    origin = call.shell.path(source)
    place = call.shell.path(target)
    if call.name == "ln":
        call.delete(target, recursive=True)
        shell.write(target)
        is_relative = options.has("s") and not options.has("r")
        if place and (named := shell.path(os.path.join(os.path.dirname(place), source)) if is_relative else origin):
            shell.disk.links[os.path.normpath(place)] = os.path.normpath(named)
        return
    if call.name == "mv" or options.has("remove-source-files"):
        call.touch(MOVE, source)
    if not (origin and shell.is_folder(origin)):
        if call.exists(source) is not False:
            shell.write(target, shell.contents(source))
    elif place and (call.name == "mv" or options.has("r")):
        _copy_folder(call, origin, place, mirror=options.has("delete") and not options.has("exclude", "f"))


def _copy_folder(call: ShellCall, origin: str, place: str, mirror: bool) -> None:
    """A new folder is most often a backup, so only its name is judged. `verify` sees what it holds."""
    shell = call.shell
    if UNKNOWN in place or not os.path.isdir(place):
        shell.write(os.path.join(place, UNKNOWN))
        shell.disk.folders.add(os.path.normpath(place))
        shell.disk.is_stale = True
        return
    prefix = os.path.join(os.path.normpath(origin), "")
    new_files = [path.removeprefix(prefix) for path in shell.disk.files if path.startswith(prefix)]
    for name in _files_below(call, origin) + new_files:
        shell.write(os.path.join(place, name), shell.contents(os.path.join(origin, name)))
    for name in _files_below(call, place) if mirror else ():
        if not os.path.lexists(os.path.join(origin, name)):
            call.touch(DELETE, os.path.join(place, name))


def _files_below(call: ShellCall, top: str) -> list[str]:
    names = []
    for folder, folders, files in os.walk(top):
        call.shell.check_deadline()
        folders[:] = [name for name in folders if name not in ("node_modules", "site-packages", "__pycache__")]
        names += [os.path.relpath(os.path.join(folder, name), top) for name in files]
    return names


def make(call: ShellCall) -> None:
    options, names = call.parse("m|mode: d|date: r|reference: t: c|no-create")
    for name in names:
        if call.name == "touch":
            if not call.exists(name) and not options.has("c"):
                call.shell.write(name, str)
        elif path := call.shell.path(name):
            path = os.path.normpath(path)
            while path not in call.shell.disk.folders:
                call.shell.disk.folders.add(path)
                path = os.path.dirname(path)
    call.status = True


def overwrite(call: ShellCall) -> None:
    options, names = call.parse("a|append s|size: r|reference:")
    text = call.stdin
    if call.name == "truncate":
        text = str if options.value("s") == "0" else unknown
    for name in names:
        call.shell.write(name, text, append=options.has("a"))
    call.output = call.stdin


def change_mode(call: ShellCall) -> None:
    for name in call.arguments:  # a mode or an owner names no file
        call.touch(ALTER, name)


def write_by_option(call: ShellCall) -> None:
    if call.name == "dd":
        names = [word[3:] for word in call.arguments if word.startswith("of=")]
    else:
        spec = "out|o|output: O|remote-name into|output-dir:"
        options, urls = call.parse(spec if call.name != "wget" else "out|O|output-document: into|P|directory-prefix:")
        by_url = options.has("O") or (call.name == "wget" and not options.has("out"))
        names = [*options.get("out", []), *(url.rpartition("/")[2] for url in urls if by_url and "://" in url)]
        names = [os.path.join(options.value("into"), name) for name in names if name != "-"]
    for name in names:
        call.shell.write(name)


def split(call: ShellCall) -> None:
    options, names = call.parse("l|lines: b|bytes: n|number: a: f|prefix: additional-suffix:")
    prefix = options.value("f") if call.name == "csplit" else "".join(names[1:2])
    call.shell.write(f"{prefix or 'x'}{UNKNOWN}{options.value('additional-suffix')}")


def rename(call: ShellCall) -> None:
    options, names = call.parse("n|no-act|nono")
    for name in [] if options.has("n") else names[1:]:
        call.touch(MOVE, name)
