"""Programs that only read. One is really run when its output decides which files are changed."""

from __future__ import annotations

import os
import re

from assay.guard.effects import DELETE, MAX_TEXT, UNKNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.guard.effects import Output
    from assay.guard.shell.call import ShellCall
    from assay.guard.shell.state import Shell

_SECONDS = 3
_SEPARATOR = "\x1f"
_FILTERS = ("sort", "uniq", "head", "tail", "cut", "tr", "rev", "base64", "grep", "egrep", "fgrep", "rg")
# Only these can write or run something, so each of their arguments must have a known form.
_HARMLESS = {
    "sort": r"-[urnVfz]+|[^-].*",
    "uniq": r"-[cdu]",
    "base64": r"-[dD]|--decode",
    "rg": r"-[a-yA-Z0]+|--(files(-with-matches)?|hidden|null|fixed-strings|(glob|type)(=.*)?)|[^-].*",
}
_OPTIONS = {"sort": "o|output: k: t: T: S:", "uniq": "f: s: w:", "base64": "o|output: w:"}
_EXECUTES = ("-exec", "-execdir", "-ok", "-okdir")
_WRITES_TO = {"-fprint": 1, "-fprint0": 1, "-fls": 1, "-fprintf": 2}


def printed(shell: Shell, cwd: str | None, command: list[str], stdin: Output = str, ok: tuple[int, ...] = (0,)) -> str:
    """Runs a program that changes nothing, and returns what it prints, with a line for each name."""
    if not shell.disk.roots or UNKNOWN in "".join(command) or UNKNOWN in (text := stdin()):
        return UNKNOWN
    import subprocess
    import threading

    shell.check_deadline()
    # Nothing that the project holds is run: not through PATH, and not through a tool's settings.
    projects = tuple(os.path.join(root, "") for root in shell.disk.roots)
    path = [folder for folder in os.get_exec_path() if os.path.isabs(folder) and not f"{folder}/".startswith(projects)]
    env = {"PATH": os.pathsep.join(path), "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "C"}  # git translates its lists
    env |= {name: os.environ[name] for name in ("HOME", "LANG", "LC_ALL", "SYSTEMROOT") if name in os.environ}
    try:
        source = subprocess.PIPE if text else subprocess.DEVNULL
        child = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
    except (OSError, ValueError):
        return UNKNOWN

    def feed() -> None:
        try:
            with child.stdin or open(os.devnull, "wb") as pipe:
                pipe.write(text.encode(errors="replace"))
        except OSError:
            return  # it has read enough

    timer = threading.Timer(_SECONDS, child.kill)
    timer.start()
    threading.Thread(target=feed, daemon=True).start()
    with child.stdout or open(os.devnull, "rb") as pipe:
        output = pipe.read(MAX_TEXT)
    code = child.wait()
    timer.cancel()
    return os.fsdecode(output).replace("\0", "\n") if code in ok else UNKNOWN


def all_match(arguments: list[str], form: str) -> bool:
    return all(re.fullmatch(form, argument, re.DOTALL) for argument in arguments)


def read_only(call: ShellCall) -> None:
    shell = call.shell
    cwd = call.shell.cwd
    stdin = call.stdin
    is_search = call.name in ("grep", "egrep", "fgrep", "rg")
    options, operands = call.parse("e: f: m:" if is_search else _OPTIONS.get(call.name, ""))
    if call.name in ("sort", "base64") and options.has("o"):
        return shell.write(options.value("o"))
    if call.name == "uniq" and len(operands) > 1:
        return shell.write(operands[1])
    if cwd is None:
        return None
    reads_files = is_search and (len(operands) > (not options.has("e", "f")) or options.has("r", "R", "l", "files"))
    reads_files |= call.name not in _FILTERS or (not is_search and any(map(call.exists, operands)))
    # Names are passed on as lines, so nothing below should expect NULs.
    arguments = [word for word in call.arguments if word not in ("-z", "--zero-terminated", "--null-data")]

    def output() -> str:
        if call.name in _HARMLESS and not all_match(call.arguments, _HARMLESS[call.name]):
            return UNKNOWN
        return printed(shell, cwd, [call.name, *arguments], str if reads_files else stdin, ok=(0, 1, 2))

    call.output = output
    return None


def find(call: ShellCall) -> None:
    """Each action is swapped for one that prints its number and the path, so that `find` itself chooses the files."""
    shell = call.shell
    cwd = call.shell.cwd
    query = ["find"]
    rest = iter(call.arguments)
    actions: list[list[str]] = []
    for word in rest:
        if word in _WRITES_TO:
            file, *_ = (next(rest, "") for _ in range(_WRITES_TO[word]))
            shell.write(file)
            query.append("-true")
        elif word in _EXECUTES or word == "-delete":
            action = [word]
            while word != "-delete" and (part := next(rest, ";")) != ";" and (part, action[-1]) != ("+", "{}"):
                action.append(part)
            query += ["-exec", "printf", f"{len(actions)}{_SEPARATOR}%s\\n", "{}", "+"]
            actions.append(action)
        else:
            query.append(word)
    if cwd is None:
        return
    if not actions:
        call.output = lambda: printed(shell, cwd, query, ok=(0, 1))
    elif any(action == ["-delete"] or _changes_files(shell, action) for action in actions):
        chosen = [line.partition(_SEPARATOR) for line in printed(shell, cwd, query, ok=(0, 1)).splitlines()]
        _run_actions(
            call,
            [(actions[int(number)], path) for number, separator, path in chosen if separator and number.isdecimal()],
        )


def _changes_files(shell: Shell, action: list[str]) -> bool:
    return len(action) > 1 and shell.knows(action[1]) and action[1] not in (*_FILTERS, "ls", "cat", "echo")


def _run_actions(call: ShellCall, chosen: list[tuple[list[str], str]]) -> None:
    spared = set()
    for action, path in sorted(chosen, key=lambda pair: pair[0][1:2] != ["grep"]):
        inner = call.shell.child()
        if action[0].endswith("dir"):
            inner.run(["cd", os.path.dirname(path) or "."])
        name = f"./{os.path.basename(path)}" if action[0].endswith("dir") else path
        command = [word.replace("{}", name) for word in action[1:]]
        if command[:1] == ["grep"]:  # it is a test for the actions after it
            if UNKNOWN in printed(inner, inner.cwd, command):
                spared.add(path)
        elif path in spared:
            continue
        elif command:
            inner.run(command)
        elif not call.shell.is_folder(call.shell.path(path) or UNKNOWN):  # a folder goes only once it is empty
            call.touch(DELETE, path)
