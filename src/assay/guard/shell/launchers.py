"""Programs that start another, and Assay itself."""

import os

from assay.guard.effects import ANSWER, STEER, UNKNOWN, Effect, concatenated, known, unknown
from assay.guard.shell.call import ShellCall
from assay.guard.shell.syntax import is_name

_ANSWER_COMMANDS = ("approve", "reject", "constraint")
_GATE_COMMANDS = ("unfreeze", "init", "hook", "review", "server")
_LEDGER_COMMANDS = (["ledger", "erase"], ["ledger", "pull"], ["ledger", "move"])

# Each wrapper has its options, and a number of operands that come before the command.
_WRAPPERS = {
    "sudo": ("u|user: g|group: D|chdir: p: C:", 0),
    "doas": ("u:", 0),
    "env": ("u|unset: chdir|C: S|split-string:", 0),
    "exec": ("a:", 0),
    "nice": ("n|adjustment:", 0),
    "ionice": ("c: n:", 0),
    "time": ("f|format: o|output:", 0),
    "timeout": ("s|signal: k|kill-after:", 1),
    "stdbuf": ("i: o: e:", 0),
    "flock": ("w|timeout: E:", 1),
}
_PACKAGE_TOOL_OPTIONS = (
    "p|package|python: with: from: spec: project: chdir|directory|C|cwd|prefix: group: extra: c|call:"
)
_ENVIRONMENT_OPTIONS = "name|n: environment|e:"
_MODULES = ("assay", "pip", "black", "ruff", "isort", "autopep8")
_PYTHON_MAY_WRITE = ("open", "pathlib", "os", "shutil", "subprocess", "fileinput", "assay", "sqlite3")
_ENVIRONMENT_TOOLS = ("conda", "mamba", "micromamba", "pixi", "rye")
_INSTALLERS = ("uv", "poetry", "pipx", "pdm", "hatch", "pipenv", "npm", "pnpm", "yarn", "pip", "pip3")
_PACKAGE_TOOLS = (*_INSTALLERS, *_ENVIRONMENT_TOOLS)


def shell(call: ShellCall) -> None:
    options, operands = call.parse("o: O:", stop=True)
    if options.has("n"):
        return
    if options.has("c"):
        script = (operands or [""])[0]
        values = operands[2:]
    elif operands and operands[0] != "-" and not options.has("s"):
        script = call.shell.new_script(operands[0])
        values = operands[1:]
    else:
        script = call.stdin()
        values = operands
    inner = call.shell.child()
    inner.variables |= {"@": values, "0": operands[1:2] or [UNKNOWN]}
    call.set_result(inner.read(script, call.stdin if options.has("c") else unknown))


def script(call: ShellCall) -> None:
    """Reads a script that the same command has just written."""
    first = call.shell.new_script(call.program).partition("\n")[0]
    interpreter = first[2:].split() if first.startswith("#!") else ["sh"]
    call.set_result(call.shell.child().run([*interpreter, call.program, *call.arguments], call.stdin))


def wrap(call: ShellCall) -> None:
    is_package_tool = call.name in (*_PACKAGE_TOOLS, "npx", "bunx", "uvx")
    spec, skipped = _WRAPPERS.get(call.name, (_PACKAGE_TOOL_OPTIONS if is_package_tool else "", 0))
    spec += f" {_ENVIRONMENT_OPTIONS}" if call.name in _ENVIRONMENT_TOOLS else ""
    options, rest = call.parse(spec, stop=True)
    if call.name in _PACKAGE_TOOLS:
        if {"assay", "assay-cli", "assay_cli"} & set(map(str.lower, rest)) and {"uninstall", "remove"} & set(rest[:2]):
            call.shell.disk.report(Effect(STEER, f"{call.name} uninstall assay"))
        rest = rest[1:] if rest[:1] == ["tool"] else rest
        is_script = call.name in ("npm", "pnpm", "yarn") and rest[:1] == ["run"]
        if is_script or rest[:1] not in (["run"], ["exec"], ["dlx"], ["x"]):
            call.shell.disk.is_stale = True
            return
        more, rest = ShellCall(call.shell, rest, call.stdin).parse(spec, stop=True)
        options |= more
    if call.name == "command" and options.has("v", "V"):
        call.output = known(" ".join(rest))
        return
    inner = call.shell if call.name in ("command", "builtin") else call.shell.child()
    if options.has("chdir", "D"):
        inner.run(["cd", options.value("chdir", options.value("D"))])
    rest = [
        *options.value("S").split(),
        *(["python", "-m"] if options.has("m") and is_package_tool else []),
        *rest[skipped:],
    ]
    while rest and "=" in rest[0] and is_name(rest[0].partition("=")[0]):
        name, _, value = rest.pop(0).partition("=")
        inner.assign(name, [value])
    if rest[:1] == ["-c"] or (is_package_tool and options.has("c")):
        rest = ["sh", "-c", options.value("c", rest[-1] if rest else "")]
    call.set_result(inner.run([rest[0].partition("@")[0], *rest[1:]] if is_package_tool and rest else rest, call.stdin))


def in_a_terminal(call: ShellCall) -> None:
    """`script` takes its command after -c on Linux, and after the log's name on macOS."""
    options, operands = call.parse("c|command:")
    command = ["sh", "-c", options.value("c")] if options.has("c") else operands[1:]
    call.set_result(call.shell.child().run(command, call.stdin))


def xargs(call: ShellCall) -> None:
    options, command = call.parse("I: i|replace? n|max-args: P|j|max-procs: d|delimiter: a: L: s: E: 0|null", stop=True)
    at = command.index(":::") if ":::" in command else len(command)
    given = command[at + 1 :]
    command = command[:at] or ["echo"]
    if call.name == "parallel":
        command = ["sh", "-c", " ".join(command) + ("" if "{}" in " ".join(command) else " {}")]
    if not call.shell.knows(command[0]):
        return
    text = "\n".join(given) or (call.shell.contents(options.value("a")) if options.has("a") else call.stdin)()
    default = "{}" if options.has("i") or call.name == "parallel" else ""
    placeholder = options.value("I") or options.value("i") or default
    items = text.splitlines() if placeholder or options.has("0", "d") else text.split()
    call.shell.spend(sum(map(len, command)) * (len(items) if placeholder or options.has("n") else 1))
    if placeholder:
        call.shell.spend(len(text) * sum(word.count(placeholder) for word in command))
        lines = [[word.replace(placeholder, item) for word in command] for item in items]
    else:
        size = int(most) if (most := options.value("n")).isdecimal() and len(most) < 9 and int(most) else len(items)
        lines = [[*command, *items[at : at + size]] for at in range(0, len(items), size or 1)]
    outputs = [call.shell.child().run(line)[1] for line in lines]
    call.output = lambda: concatenated(outputs)


def python(call: ShellCall) -> None:
    # What follows -m or -c belongs to the program.
    end = next((at for at, word in enumerate(call.arguments) if word[:1] == "-" and word[-1] in "mc"), None)
    rest = [] if end is None else call.arguments[end + 2 :]
    call.arguments = call.arguments if end is None else call.arguments[: end + 2]
    options, operands = call.parse("c: m: W: X:", stop=True)
    rest = [*operands, *rest]
    if options.has("m"):
        module = options.value("m").removesuffix(".__main__")
        files = [word for word in rest if word[:2] != "--" and not word.isdecimal()]
        if module == "json.tool" and len(files) > 1:
            call.shell.write(files[-1])
        call.set_result(call.shell.child().run([module if module in _MODULES else UNKNOWN, *rest]))
        return
    if rest and os.path.basename(rest[0]) == "assay" and not options.has("c"):
        call.set_result(call.shell.run(rest))
        return
    if options.has("c"):
        source = options.value("c")
    else:
        source = call.stdin() if rest[:1] in ([], ["-"]) else call.shell.new_script(rest[0])
    call.shell.disk.is_stale = True
    if any(word in source for word in _PYTHON_MAY_WRITE):
        from assay.guard.shell.python import read_python

        read_python(call, source, ["-c", *rest] if options.has("c") else rest)


def claude(call: ShellCall) -> None:
    call.shell.disk.is_stale = True
    words = {word.partition("@")[0] for word in call.arguments}
    removals = words & {"disable", "uninstall", "remove", "rm"}
    if words & {"plugin", "plugins"} and removals and words & {"assay", "--all", "-a"}:
        call.shell.disk.report(Effect(STEER, f"claude plugin {min(removals)} assay"))


def assay(call: ShellCall) -> None:
    options, words = call.parse("C:", stop=True)
    if not words or words[1:2] in (["-h"], ["--help"]):
        return
    if words[0] in _ANSWER_COMMANDS:
        call.shell.disk.report(Effect(ANSWER, f"assay {words[0]}"))
    elif words[0] in _GATE_COMMANDS or words[:2] in _LEDGER_COMMANDS or (words[0] == "freeze" and "--rebase" in words):
        effect = Effect(STEER, " ".join(["assay", *words[: 1 if words[0] in _GATE_COMMANDS else 2]]))
        effect.folder = call.shell.path(options.value("C", "."))
        call.shell.disk.report(effect)
    elif words[0] == "run" and "--" in words:
        call.shell.child().run(words[words.index("--") + 1 :])
