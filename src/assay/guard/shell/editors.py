"""Programs that change a file in place."""

from __future__ import annotations

import re

from assay.guard.effects import ALTER, UNKNOWN, concatenated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.guard.effects import Output
    from assay.guard.shell.call import ShellCall

# A formatter that is listed here writes only with one of its options.
_FORMATTERS = {"prettier": ("write", "w"), "eslint": ("fix",), "gofmt": ("w",)} | dict.fromkeys(
    ("autopep8", "yapf"), ("i", "in-place")
)
_AWK_PRINTS = r'\bprintf?\b(?:"[^"]*"|[^;{}\n>"]){0,200}>>?\s*(?:"([^"]+)"|(\w+))'
_DRY_RUN_OPTIONS = ("check", "check-only", "diff")


def sed(call: ShellCall) -> None:
    options, operands = call.parse("e|expression: f|file: i|in-place|I? l|line-length: E|r|regexp-extended n|quiet")
    operands = [operand for operand in operands if operand]  # BSD's -i ''
    scripts = options.get("e") or ([] if options.has("f") else operands[:1])
    names = operands if options.has("e", "f") else operands[1:]
    # GNU sed's sandbox can neither write nor run anything. Any other sed refuses the option.
    flags = [
        "sed",
        "--sandbox",
        *(f"-{flag}" for flag in "Enz" if flag in options),
        "-e",
        "\n".join(scripts) or UNKNOWN,
    ]

    def applied(text: Output) -> str:
        from assay.guard.shell.lookups import printed

        return printed(call.shell, None, flags, text)

    for name in names if options.has("i") else ():
        call.edit(name, lambda old: None if UNKNOWN in (new := applied(lambda: old)) else new)
    for script in scripts:
        if "w " in script and (match := re.search(r"(?:^|[;{\n]|[/|#,\d$][gpI]*)\s*w +([^\s;|#]+)$", script[-500:])):
            call.shell.write(match[1])
    sources = [call.shell.contents(name) for name in names] or [call.stdin]
    call.output = lambda: applied(lambda: concatenated(sources))


def awk(call: ShellCall) -> None:
    options, operands = call.parse("F: v: f: i|include:", stop=True)
    program, names = ("", operands) if options.has("f") or not operands else (operands[0][:100_000], operands[1:])
    for name in names if "inplace" in options.value("i") else ():
        call.edit(name)
    if ">" in program or "system" in program:
        variables = dict(assignment.partition("=")[::2] for assignment in options.get("v", []))
        for quoted, name in re.findall(_AWK_PRINTS, program):
            call.shell.write(quoted or variables.get(name, ""))
        for line in re.findall(r'\bsystem\s*\(\s*"([^"]+)"\s*\)', program):
            call.shell.child().read(line)


def edit(call: ShellCall) -> None:
    options, names = call.parse(
        {"sd": "f: n: p|preview", "yq": "i|inplace", "sqlite3": ""}.get(call.name, "c|cmd: u: S:")
    )
    if call.name == "sqlite3":
        statements = (" ".join(names[1:]) or call.stdin()).lower()
        writes = re.search(r"\b(?:insert|update|delete|drop|alter|create|replace|vacuum)\b", statements)
        names = names[:1] if writes else []
    elif call.name == "sd" and not options.has("p"):
        names = names[2:]
    elif call.name in ("sd", "yq"):
        names = names[1:] if options.has("i") else []
    elif call.name in ("ed", "ex", "vi", "vim", "nvim"):
        commands = "\n".join([*options.get("c", []), *(name[1:] for name in names if name[:1] == "+")]) or call.stdin()
        names = names if UNKNOWN in commands or re.search(r"(?m)(?:^|\|) *:?(?:w|x|up)", commands) else []
    for name in names:
        call.edit(name)


def reformat(call: ShellCall) -> None:
    """A formatter may find nothing to change, so it counts only for files and folders that it is given by name."""
    options, names = call.parse("config: l|line-length: exclude|extend-exclude: select: ignore-pattern: ignore-path:")
    needed = ("fix",) if call.name == "ruff" and names[:1] != ["format"] else _FORMATTERS.get(call.name, ())
    if options.has(*_DRY_RUN_OPTIONS) or (needed and not options.has(*needed)):
        return
    for name in names:
        call.touch(ALTER, name)


def patch(call: ShellCall) -> None:
    from assay.guard.shell import patches

    options, operands = call.parse("p|strip: i|input: d|directory: o|output: R|reverse F: r: B: z: dry-run|check|C")
    inner = call.shell.child()
    if options.has("d"):
        inner.run(["cd", options.value("d")])
    if options.has("dry-run") or inner.cwd is None:
        return
    if call.name != "patch":
        effects = patches.of_envelope(operands[0] if operands else call.stdin(), inner.cwd)
    elif operands or options.has("o"):
        inner.write(options.value("o") or operands[0])
        return
    else:
        text = (inner.contents(options.value("i")) if options.has("i") else call.stdin)()
        effects = patches.of_diff(text, inner.cwd, options.strip_count("p"), options.has("R"))
    for effect in effects:
        call.shell.disk.report(effect)
