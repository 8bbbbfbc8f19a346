"""Expands a word into arguments: variables, substitutions, braces, splitting and globs."""

import os
import re

from assay.guard.effects import UNKNOWN, UnreadableError
from assay.guard.shell.state import Shell
from assay.guard.shell.syntax import Substitution, Text, Variable, Word

MAX_FIELDS = 100_000
_MAX_PATTERN = 1024  # matching takes quadratic time
_MAX_SEQUENCE = 100
_PER_FIELD = 16  # what even an empty one costs
_SEQUENCE = r"(?:(-?[0-9]{1,18})\.\.(-?[0-9]{1,18})|([A-Za-z])\.\.([A-Za-z]))(?:\.\.-?([0-9]{1,18}))?"

# A quoted character is moved to where no text has one, so that the later steps pass over it.
_HIDDEN = 0xD800
_EMPTY = chr(_HIDDEN)
_HIDE = {ord(char): _HIDDEN + ord(char) for char in " \t\n*?[{},~"}
_HIDE_BRACES = {ord(char): _HIDDEN + ord(char) for char in "{},~"}
_SHOW = {hidden: chr(plain) for plain, hidden in _HIDE.items()} | {_HIDDEN: ""}
_SHOW_IN_GLOB = _SHOW | {_HIDDEN + ord(char): f"[{char}]" for char in "*?["}


def fields(shell: Shell, word: Word) -> list[str]:
    if len(word) == 1 and isinstance(word[0], Text) and word[0].quoted:
        return [word[0].text]
    pieces = []
    for part in word:
        values = _values(shell, part)
        if part.quoted:
            values = [value.translate(_HIDE) or _EMPTY for value in values]
        elif not isinstance(part, Text):
            values = [value.translate(_HIDE_BRACES) for value in values]
        pieces.append(" ".join(values))
    spellings = (text.replace("\n", " ").replace("\t", " ").split(" ") for text in _braces(shell, "".join(pieces)))
    return [path for spelling in spellings for field in spelling if field for path in _glob(shell, _home(shell, field))]


def joined(shell: Shell, word: Word) -> str:
    """Expands to one string, with no globs, as in an assignment or a here-document."""
    text = "".join(" ".join(_values(shell, part)) for part in word)
    return _home(shell, text) if word and isinstance(word[0], Text) and not word[0].quoted else text


def _values(shell: Shell, part: Text | Variable | Substitution) -> list[str]:
    if isinstance(part, Text):
        return [part.text]
    values = _expanded(shell, part)
    shell.spend(sum(map(len, values)) + _PER_FIELD * len(values))
    return values


def _expanded(shell: Shell, part: Variable | Substitution) -> list[str]:
    if not isinstance(part, Variable):
        output = shell.substitute(part.body)
        return [shell.virtual_file(output) if part.is_file else output().rstrip("\n")]
    name, _, index = part.name.rstrip("]").partition("[")
    values = shell.variable(name)
    if (index.removeprefix("-").isdecimal() and len(index) < 19) or not (index or name in "@*"):
        values = values[int(index or 0) :][:1] or [""]
    if not part.operator:
        return values
    operand = joined(shell, part.operand)
    if part.operator in (":-", ":=", "-", "="):  # a variable that nothing here has set is most likely unset
        return [operand] if values in ([UNKNOWN], [""], []) and not shell.variables.get(name, [""])[0] else values
    return [_edited(shell, value, part.operator, operand) for value in values]


def _edited(shell: Shell, value: str, operator: str, operand: str) -> str:
    from fnmatch import fnmatchcase

    if operator in (":?", "?"):
        return value
    if operator[0] not in "#%/" or UNKNOWN in value + operand or len(value) > 4096 or len(operand) > _MAX_PATTERN:
        return UNKNOWN
    shell.check_deadline()
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        if not old:
            return value
        shell.spend(value.count(old) * len(new))
        return UNKNOWN if set(old) & set("*?[#%") else value.replace(old, new, -1 if operator == "//" else 1)
    cuts = range(len(value) + 1)
    for cut in reversed(cuts) if operator in ("##", "%") else cuts:
        gone, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if fnmatchcase(gone, operand):
            return kept
    return value


def _braces(shell: Shell, text: str) -> list[str]:
    expanded = []
    pending = [text]
    while pending:
        text = pending.pop()
        if "{" not in text or not (match := re.search(r"\{([^{}]*)\}", text)):
            expanded.append(text)
            continue
        choices = match[1].split(",") if "," in match[1] else _sequence(match[1]) or [match[0].translate(_HIDE_BRACES)]
        shell.spend(len(choices) * (len(text) - len(match[0])))
        pending += [text[: match.start()] + choice + text[match.end() :] for choice in reversed(choices)]
        if len(expanded) + len(pending) > MAX_FIELDS:
            raise UnreadableError(f"the command expands to more than {MAX_FIELDS:,} words")
    return list(dict.fromkeys(expanded))


def _sequence(inside: str) -> list[str]:
    if not (match := re.fullmatch(_SEQUENCE, inside)):
        return []
    ends = [end for end in match.groups()[:4] if end]
    first, last = map(int if match[1] else ord, ends)
    step = (int(match[5] or 1) or 1) * (1 if first <= last else -1)
    width = max(map(len, ends)) if any(re.match("-?0.", end) for end in ends) else 0
    terms = range(first, last + (1 if step > 0 else -1), step)[:_MAX_SEQUENCE]
    return [str(term).zfill(width) if match[1] else chr(term) for term in terms]


def _home(shell: Shell, text: str) -> str:
    if text[:1] != "~":
        return text
    return shell.variable("HOME")[0] + text[1:] if text[:2] in ("~", "~/") else UNKNOWN + text


def _glob(shell: Shell, text: str) -> list[str]:
    is_pattern = any(char in text for char in "*?[") and text != "["
    return (is_pattern and matching(shell, text.translate(_SHOW_IN_GLOB))) or [text.translate(_SHOW)]


def matching(shell: Shell, pattern: str) -> list[str]:
    import glob

    paths = []
    if UNKNOWN not in pattern and len(pattern) <= _MAX_PATTERN and shell.path(pattern):
        for path in glob.iglob(pattern, root_dir=shell.cwd or os.sep, recursive=True):
            paths.append(path)
            shell.check_deadline()
    return sorted(paths)
