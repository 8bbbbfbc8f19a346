"""Each round starts the agent's command with the feedback on its last one."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from assay.core.errors import AssayError
from assay.guard.shell.call import program_name
from assay.project.cleanup import guarded, temporary_folder
from assay.project.platforms import end_group, find_program, is_batch_file, startable
from assay.project.process import TEAM_SECRETS

PLACEHOLDER = "{feedback}"
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_TEXT = "ASSAY_FEEDBACK_TEXT"
_REFERENCES = {"": f'"${_TEXT}"', '"': f"${{{_TEXT}}}", "'": f"'\"${_TEXT}\"'"}


def require_program(command: Sequence[str], folder: Path) -> None:
    if not command:
        raise AssayError("no agent was given", 'for example: assay run -- claude -p "{feedback}"')
    if not find_program(command[0], None, folder):
        raise AssayError(f"{command[0]} is not a program that can be run", "check its name, and PATH")


def start(
    command: Sequence[str], launcher: Sequence[str], folder: Path, feedback: str, quiet: bool, extra_env: dict[str, str]
) -> int:
    """With `quiet`, what the agent prints goes to stderr. Returns its exit code."""
    # An agent at a terminal needs that terminal. Any other gets a session, so that nothing of it outlives its round.
    is_detached = not os.isatty(0)
    with temporary_folder() as scratch, guarded() as guard:
        file = scratch / "feedback.txt"
        file.write_text(feedback + "\n", encoding="utf-8")
        env = {name: value for name, value in os.environ.items() if name not in TEAM_SECRETS}
        env |= {"ASSAY_FEEDBACK": str(file), _TEXT: feedback} | extra_env
        if is_batch_file(find_program(command[0], None, folder) or ""):  # it takes no line break, and 8,191 characters
            feedback = f"Read {file}, and do what it says."
        arguments = [*launcher, *with_feedback(command, feedback)]
        try:
            output = sys.stderr if quiet else None
            child = subprocess.Popen(
                startable(arguments, env, folder), cwd=folder, env=env, stdout=output, start_new_session=is_detached
            )
        except OSError as error:
            raise AssayError(f"{command[0]} could not be started: {error.strerror}", "the task stays open") from None
        if is_detached:
            guard(child.pid)
        try:
            return child.wait()
        finally:
            if not is_detached and child.poll() is None:
                child.terminate()
            end_group(child)


def with_feedback(command: Sequence[str], feedback: str) -> list[str]:
    """Feedback quotes test output, so a shell's script gets a reference to it and never the text."""
    shell = next((at for at, word in enumerate(command) if program_name(word) in _SHELLS), len(command))
    flags = (
        at for at in range(shell + 1, len(command)) if command[at][:1] == "-" != command[at][1:2] and "c" in command[at]
    )
    script = next(flags, -2) + 1
    return [
        _referring(word) if at == script else word.replace(PLACEHOLDER, feedback) for at, word in enumerate(command)
    ]


def _referring(script: str) -> str:
    first, *rest = script.split(PLACEHOLDER)
    pieces = [first]
    quote = ""
    for piece in rest:
        chars = iter(pieces[-1])
        for char in chars:
            if char == "\\" and quote != "'":
                next(chars, "")
            elif char in "'\"" and quote in ("", char):
                quote = "" if quote else char
        pieces += [_REFERENCES[quote], piece]
    return "".join(pieces)
