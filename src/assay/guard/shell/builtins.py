"""The shell's own commands, and the plainest programs that print text."""

import os

from assay.guard.effects import UNKNOWN, concatenated, known
from assay.guard.shell.call import ShellCall
from assay.guard.shell.syntax import unescaped


def change_folder(call: ShellCall) -> None:
    shell = call.shell
    operands = call.parse()[1]
    if call.name == "popd":
        name = (shell.folders.pop() if shell.folders else None) or UNKNOWN
    elif not operands:
        name = shell.variable("HOME")[0]
    else:
        name = shell.variable("OLDPWD")[0] if operands == ["-"] else operands[0]
    call.status = call.exists(name)
    call.output = str
    if call.status is not False:
        path = shell.path(name)
        shell.folders += [shell.cwd] if call.name == "pushd" else []
        shell.variables["OLDPWD"] = [shell.cwd or UNKNOWN]
        shell.cwd = os.path.normpath(path) if path and UNKNOWN not in path else None


def set_status(call: ShellCall) -> None:
    call.shell.has_exited = call.name in ("exit", "return")
    call.status = None if call.shell.has_exited else call.name != "false"
    call.output = str


def test(call: ShellCall) -> None:
    words = [word for word in call.arguments if word not in ("!", "]")]
    if len(words) == 2 and words[0] in ("-e", "-f", "-d") and (exists := call.exists(words[1])) is not None:
        is_folder = call.shell.is_folder(call.shell.path(words[1]) or "")
        call.status = (exists and words[0] != ("-f" if is_folder else "-d")) != ("!" in call.arguments)
    call.output = str


def echo(call: ShellCall) -> None:
    flags = ""
    words = list(call.arguments)
    while words and words[0].startswith("-") and not words[0][1:].strip("neE"):
        flags += words.pop(0)
    text = " ".join(words) + ("" if "n" in flags else "\n")
    call.status = True
    call.output = lambda: unescaped(text) if "e" in flags else text


def printf(call: ShellCall) -> None:
    variable = call.arguments[1:2] if call.arguments[:1] == ["-v"] else []

    def output() -> str:
        form, *values = [word for word in call.arguments[2 * len(variable) :] if word != "--"] or [""]
        pieces = unescaped(form.replace("\\0", "\\n")).split("%s")
        if "%" in "".join(pieces).replace("%%", ""):
            return UNKNOWN
        per_round = len(pieces) - 1
        rounds = (
            [values[at : at + per_round] for at in range(0, len(values), per_round)] if per_round and values else [[]]
        )
        call.shell.spend(len(rounds) * len(form))
        pairs = (pair for group in rounds for pair in zip(pieces, [*group, *[""] * len(pieces)], strict=False))
        return "".join(piece.replace("%%", "%") + value for piece, value in pairs)

    for name in variable:
        call.shell.assign(name, [output()])
    call.status = True
    call.output = str if variable else output


def which(call: ShellCall) -> None:
    call.output = known(" ".join(call.parse()[1]))


def pwd(call: ShellCall) -> None:
    call.status = True
    call.output = known(call.shell.cwd or UNKNOWN)


def cat(call: ShellCall) -> None:
    options, names = call.parse()
    sources = [call.stdin if name == "-" else call.shell.contents(name) for name in names or ["-"]]
    if not options:
        call.output = str if names == ["/dev/null"] else lambda: concatenated(sources)


def read(call: ShellCall) -> None:
    names = call.parse("d: p: n: t: u:")[1] or ["REPLY"]
    values = call.stdin().partition("\n")[0].split(None, len(names) - 1)
    for name, value in zip(names, [*values, *[UNKNOWN] * len(names)], strict=False):
        call.shell.assign(name, [value])


def set_variables(call: ShellCall) -> None:
    shell = call.shell
    operands = call.parse("o:")[1]
    if call.name == "unset":
        for name in operands:
            if name in shell.variables or name in os.environ:
                shell.assign(name, [""])
    elif call.name == "shift" or operands:
        shell.variables["@"] = shell.variable("@")[1:] if call.name == "shift" else operands
    call.status = True
    call.output = str


def evaluate(call: ShellCall) -> None:
    first = call.arguments[0] if call.arguments else ""
    if call.name == "eval":
        call.set_result(call.shell.read(" ".join(call.arguments), call.stdin))
    elif call.name == "trap":
        call.shell.child().read(first)
    else:
        call.set_result(call.shell.read(call.shell.new_script(first), call.stdin))
