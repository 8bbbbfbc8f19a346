"""How to start each real client against the scripted model, and what it calls its tools.

Settings travel in arguments and variables, so the repository and the home folder hold only what a test puts there.
"""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from clients.model import URL, Call
from clients.steps import Edit, Say, Shell, Write


class Host(NamedTuple):
    arguments: str  # split at spaces, then {prompt}, {root} and {url} are filled in
    env: dict[str, str]
    shell: Callable[[str], Call]
    write: Callable[[str, str], Call]
    edit: Callable[[str, str, str], Call]
    read: Callable[[str], Call] | None = None  # for a client that will not change a file it has not read
    overwrites: bool = True  # False if its write tool makes only new files, in folders that exist

    def replies(self, step, root):
        """What the model must answer, one request after another, to take a step."""
        match step:
            case Say(text):
                yield text
            case Call():
                yield step
            case Shell(command):
                yield self.shell(command)
            case Edit(name, old, new):
                yield from self.reading(root / name)
                yield self.edit(str(root / name), old, new)
            case Write(name, text):
                yield from self.reading(root / name)
                yield from self.writing(root / name, text)
            case _:
                raise TypeError(f"{step!r} is not a step")

    def reading(self, path):
        if self.read and path.exists():
            yield self.read(str(path))

    def writing(self, path, text):
        if not self.overwrites and not path.parent.exists():
            yield self.shell(f"mkdir -p {shlex.quote(str(path.parent))}")
        if not self.overwrites and path.exists():
            yield self.edit(str(path), path.read_text(encoding="utf-8"), text)
        else:
            yield self.write(str(path), text)


def patch(heading, lines):
    return Call("apply_patch", "\n".join(["*** Begin Patch", f"*** {heading}", *lines, "*** End Patch\n"]))


def marked(sign, text):
    return [sign + line for line in text.splitlines()]


def patch_edit(path, old, new):
    """A patch replaces whole lines, so the edit is widened to the lines that it touches."""
    before, found, after = Path(path).read_text(encoding="utf-8").partition(old)
    assert found, f"{old!r} is not in {path}"
    head = before.rpartition("\n")[2]
    tail = "" if old.endswith("\n") else "".join(after.partition("\n")[:2])
    return patch(f"Update File: {path}", ["@@", *marked("-", head + old + tail), *marked("+", head + new + tail)])


OPENCODE_SETTINGS = {
    "model": "mock/mock",
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"mock": {}},
        }
    },
}

HOSTS = {
    "claude": Host(
        "-p {prompt} --output-format json --permission-mode acceptEdits"
        " --allowedTools Bash,mcp__assay,mcp__assay-argus",
        {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        shell=lambda command: Call("Bash", {"command": command}),
        write=lambda path, text: Call("Write", {"file_path": path, "content": text}),
        edit=lambda path, old, new: Call("Edit", {"file_path": path, "old_string": old, "new_string": new}),
        read=lambda path: Call("Read", {"file_path": path}),
    ),
    "codex": Host(
        "exec -s workspace-write --dangerously-bypass-hook-trust -m gpt-5.5 -c model_provider=mock"
        ' -c model_providers.mock={{name="mock",base_url="{url}/v1",env_key="MOCK_KEY",wire_api="responses"}}'
        ' -c projects={{"{root}"={{trust_level="trusted"}}}} {prompt}',
        {"MOCK_KEY": "dummy"},
        # A login shell would reset PATH.
        shell=lambda command: Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000}),
        write=lambda path, text: patch(f"Add File: {path}", marked("+", text)),
        edit=patch_edit,
    ),
    "gemini": Host(
        "-m gemini-2.5-flash --yolo -p {prompt}",
        {
            "GOOGLE_GEMINI_BASE_URL": URL,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        },
        shell=lambda command: Call("run_shell_command", {"command": command}),
        write=lambda path, text: Call("write_file", {"file_path": path, "content": text}),
        edit=lambda path, old, new: Call(
            "replace", {"file_path": path, "instruction": "edit", "old_string": old, "new_string": new}
        ),
    ),
    "copilot": Host(
        "-p {prompt} --allow-all-tools",
        {
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "mock",
            "COPILOT_OFFLINE": "true",
            "COPILOT_ALLOW_ALL": "true",
        },
        shell=lambda command: Call("bash", {"command": command, "description": "run"}),
        write=lambda path, text: Call("create", {"path": path, "file_text": text}),
        edit=lambda path, old, new: Call("edit", {"path": path, "old_str": old, "new_str": new}),
        overwrites=False,
    ),
    "opencode": Host(
        "run {prompt}",
        {
            "OPENCODE_CONFIG_CONTENT": json.dumps(OPENCODE_SETTINGS),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            # It installs a package beside every plugin, and would retry for a minute without a network.
            "npm_config_offline": "true",
        },
        shell=lambda command: Call("bash", {"command": command, "description": "run"}),
        write=lambda path, text: Call("write", {"filePath": path, "content": text}),
        edit=lambda path, old, new: Call("edit", {"filePath": path, "oldString": old, "newString": new}),
        read=lambda path: Call("read", {"filePath": path}),
    ),
}
