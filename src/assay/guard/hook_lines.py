"""Writes the command that starts a hook, and recognises it again.

Settings are committed, so one command must suit a POSIX shell and PowerShell, and a colleague who has no Assay.
"""

import re
import shlex
from collections.abc import Sequence

from assay.guard.own_files import OWN_PROGRAM

COMMAND_KEYS = ("command", "bash", "powershell")
FAILS_CLOSED = "ASSAY_FAILS_CLOSED"  # asks the hook to answer even when it allows
# In GitHub Actions, Gemini CLI gives a hook only the variables that its settings name.
PASSED_ON = {
    f"ASSAY_{name}": f"${{ASSAY_{name}:-}}"
    for name in ("HOME", "LIMITS", "FEEDBACK", "AGENT", "PROJECT", "SERVER", "TOKEN", "DATABASE_URL")
}

_CALL = rf"{OWN_PROGRAM}(?: -P -m assay)? hook \w+"
_BARE_WORD = r"[A-Za-z0-9_./:-]+"


def portable(call: Sequence[str], answer: str = "") -> str:
    """Returns a command for both shells. Where Assay is missing, it prints `answer` and succeeds.

    PowerShell takes the first backtick for a line continuation and each `#` for a comment, so it runs line 3.
    A POSIX shell takes line 3 for a string, and runs line 4. Cursor puts a pipe before the command in PowerShell,
    and a here-document after it elsewhere. So the call comes first for the one, and last for the other.
    """
    return f"`\n#`: '\n{for_powershell(call, answer)}\n#'; {for_posix(call, answer)} \\\n$null"


def plain(call: Sequence[str]) -> str:
    """Returns a command that may fail where Assay is missing. No quoting suits both shells."""
    return " ".join(call) if all(re.fullmatch(_BARE_WORD, word) for word in call) else portable(call)


def for_posix(call: Sequence[str], answer: str = "") -> str:
    otherwise = f"{{ echo '{answer}'; exit 0; }}; export {FAILS_CLOSED}=1" if answer else "exit 0"
    return f"command -v {shlex.quote(call[0])} >/dev/null || {otherwise}; exec {shlex.join(call)}"


def for_powershell(call: Sequence[str], answer: str = "") -> str:
    """Without the `exit`, PowerShell would report a denial's exit code as 1."""
    program = call[0]
    if not re.fullmatch(_BARE_WORD, program):
        program = '& "{}"'.format(re.sub('[`$"“”„]', r"`\g<0>", program).replace("'", "$([char]39)"))
    otherwise = f"'{answer}'; exit 0" if answer else "exit 0"
    trap = f"trap [Management.Automation.CommandNotFoundException] {{ {otherwise} }}"
    return f"{' '.join((program, *call[1:]))}; exit $LASTEXITCODE; {trap}"


def call_in(command: str) -> list[str]:
    """Returns the words of the call that a POSIX shell would make, or none if the quotes do not match."""
    try:
        return shlex.split(command.rpartition("; exec ")[2].removesuffix(" \\\n$null"))
    except ValueError:
        return []


def own_call(handler: dict[str, object]) -> list[str] | None:
    """Returns the call, if any release of `init` writes this handler's commands. Anything more is the user's."""
    commands = [str(handler[key]) for key in COMMAND_KEYS if key in handler]
    call = call_in(commands[0]) if commands else []
    if not re.fullmatch(_CALL, shlex.join(word.replace("'", "") for word in call)):
        return None
    answers = ("", '{"permission":"allow"}')
    forms = {form(call, answer) for form in (portable, for_posix, for_powershell) for answer in answers}
    return call if all(command in forms or _is_bare_call(command, call) for command in commands) else None


def _is_bare_call(command: str, call: list[str]) -> bool:
    """An earlier `init` on Windows used double quotes."""
    in_double_quotes = " ".join((f'"{call[0]}"', *call[1:]))
    return command == shlex.join(call) or (command == in_double_quotes and not re.search("[$`]", command))
