"""An effect is what a tool call would do to one path, as far as that can be told beforehand."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Output = Callable[[], str]  # text that is worked out only if someone needs it
    Rewrite = Callable[[str], str | None]  # from a file's text to its new text, if that can be worked out

if os.sep == "/":
    native_path: Callable[[str], str] = str
else:
    from assay.project.platforms import windows_path as native_path

MAX_TEXT = 8 << 20
UNKNOWN = "\0"  # stands for a stretch of text that is known only when the command runs

WRITE = "write"
DELETE = "delete"  # with all below it
MOVE = "move"  # away from here, with all below it
ALTER = "alter"  # the mode or layout of a file, or of those in a test folder
STEER = "steer"  # a command that changes the gate; its target is the command
ANSWER = "answer"  # a command that speaks for a person


class Effect:
    """`target` is an absolute path. `adds` holds whatever new text the call shows, in any form."""

    __slots__ = ("adds", "folder", "may_restore", "operation", "rewrite", "target")

    def __init__(self, operation: str, target: str, rewrite: Rewrite | None = None, adds: Output = str) -> None:
        self.operation = operation
        self.target = target
        self.rewrite = rewrite
        self.adds = adds
        self.folder: str | None = None  # where a command runs
        self.may_restore = False  # it brings back an old version, which may be the sealed one

    @property
    def removes(self) -> bool:
        return self.operation in (DELETE, MOVE)


class Spelling:
    """Gives a path as its folders list it. On macOS and Windows, `Tests` and `tests` are the same folder."""

    def __init__(self) -> None:
        self._folders: dict[str, str] = {}
        self._listings: dict[str, dict[str, str]] = {}

    def real_path(self, path: str) -> str:
        if path not in self._folders:
            drive, rest = os.path.splitdrive(os.path.realpath(native_path(path)))
            real = drive + os.sep
            for name in filter(None, rest.split(os.sep)):
                real = self.join(real, name)
            self._folders[path] = real
        return self._folders[path]

    def join(self, folder: str, name: str) -> str:
        """Where case counts, this costs one look at the disk. It does not follow a link."""
        prefix = folder.rstrip(os.sep) + os.sep
        may_differ = not name.isascii() or (name != name.swapcase() and os.path.lexists(prefix + name.swapcase()))
        if not may_differ or not os.path.lexists(prefix + name):
            return prefix + name
        if folder not in self._listings:
            try:
                names = os.listdir(folder)
            except OSError:
                names = []
            self._listings[folder] = {folded(listed): listed for listed in names} | {listed: listed for listed in names}
        listing = self._listings[folder]
        return prefix + (listing.get(name) or listing.get(folded(name), name))


def folded(path: str) -> str:
    """Returns the same text for all the spellings that some file system takes for one path."""
    if path.isascii():
        return path.lower()
    from unicodedata import normalize

    return normalize("NFD", normalize("NFD", path).upper().casefold())


class UnreadableError(Exception):
    """The call is past a limit, or is not what its host sends."""


def known(text: str) -> Output:
    return lambda: text


unknown = known(UNKNOWN)


def once(output: Output) -> Output:
    """Caches the text. Files that are made of each other would otherwise double the work at every step."""
    cache: list[str] = []

    def cached() -> str:
        if not cache:
            try:
                cache.append(text if len(text := output()) <= MAX_TEXT else UNKNOWN)
            except RecursionError:  # each step of a long pipe or loop is made of the one before
                cache.append(UNKNOWN)
        return cache[0]

    return cached


def concatenated(outputs: list[Output]) -> str:
    texts = []
    size = 0
    for output in outputs:
        texts.append(output())
        if (size := size + len(texts[-1])) > MAX_TEXT:
            return UNKNOWN
    return "".join(texts)


def writing(path: str, output: Output, append: bool = False) -> Effect:
    def rewrite(old: str) -> str | None:
        return None if UNKNOWN in (text := output()) else (old if append else "") + text

    return Effect(WRITE, path, rewrite, output)


def replacing(path: str, pairs: list[tuple[str, str]], everywhere: bool = False) -> Effect:
    def rewrite(text: str) -> str | None:
        for old, new in pairs:
            if old not in text or (everywhere and text.count(old) * len(new) > MAX_TEXT):
                return None
            text = text.replace(old, new, -1 if everywhere else 1) if old else text + new
        return text

    return Effect(WRITE, path, rewrite, lambda: "\n".join(new for _, new in pairs))


def text_of(path: str) -> str | None:
    """Returns None if the file is missing, unreadable or too large."""
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_TEXT or not os.access(path, os.R_OK):
        return None
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
