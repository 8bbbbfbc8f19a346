"""Programs that pack and unpack."""

import os
import tarfile
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatchcase

from assay.guard.effects import UNKNOWN
from assay.guard.shell.call import ShellCall


def compress(call: ShellCall) -> None:
    options, names = call.parse("c|stdout|to-stdout k|keep l|list t|test r|recursive S|suffix:")
    for name in [] if options.has("c", "l", "t") else names:
        if not options.has("k"):
            call.delete(name, recursive=options.has("r"))
        call.shell.write(f"{name}.{call.name}")


def tar(call: ShellCall) -> None:
    if call.arguments and call.arguments[0].isalpha():  # the old spelling: tar xzf FILE
        letters = call.arguments[0]
        call.arguments[0] = f"-{letters.replace('f', '')}f" if "f" in letters else f"-{letters}"
    options, names = call.parse("x|extract|get c|create f|file: C|directory: strip-components: exclude: O|to-stdout")
    if options.has("x") and not options.has("O"):
        _unpack(call, options.value("f"), names, options.value("C", "."), options.strip_count("strip-components") or 0)
    elif options.has("c"):
        call.shell.write(options.value("f", "/dev/stdout"))
        for name in names if options.has("remove-files") else ():
            call.delete(os.path.join(options.value("C"), name), recursive=True)


def zip_file(call: ShellCall) -> None:
    options, names = call.parse("d: x: P:" if call.name == "unzip" else "m|move")
    if names and call.name == "zip":
        call.shell.write(names[0])
        for name in names[1:] if options.has("m") else ():
            call.delete(name, recursive=True)
    elif names and not options.has("l", "t", "p", "c", "v"):
        _unpack(call, names[0], names[1:], options.value("d", "."), 0)


def _unpack(call: ShellCall, archive: str, wanted: list[str], into: str, strip: int) -> None:
    path = call.shell.path(archive)
    if path and UNKNOWN not in path and os.path.isfile(path):
        chosen = (
            name
            for name in _members(path)
            if not wanted
            or any(fnmatchcase(name, pattern) or name.startswith(f"{pattern.rstrip('/')}/") for pattern in wanted)
        )
    else:
        chosen = (name for name in wanted or [UNKNOWN])
    for name in chosen if call.exists(into) else [UNKNOWN]:
        call.shell.check_deadline()
        call.shell.write(os.path.join(into, name.lstrip("/").split("/", strip)[-1]))
    call.shell.disk.is_stale = True


def _members(path: str) -> Iterator[str]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                yield from (name for name in zipped.namelist() if not name.endswith("/"))
        else:
            with tarfile.open(path) as packed:
                yield from (member.name for member in packed if not member.isdir())
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile):
        yield UNKNOWN
