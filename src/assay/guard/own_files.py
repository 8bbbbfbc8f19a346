"""This is what `assay init` writes into a coding agent's hooks. The gate needs it too, to know it in a change."""

import json
import os

# A regular expression for the program that a hook starts.
OWN_PROGRAM = r"""(?:'[^']*|"[^"]*|[^\s;&|'"]*)(?:(?<![\w-])assay(?i:\.exe)?|python[\w.]*)['"]?"""

CODEX_RULES = """\
# Written by `assay init`, which also updates and removes it.
# Codex's sandbox keeps .git read-only, and Assay's state is there. So these commands run outside it, as hooks do.
prefix_rule(pattern = ["assay", ["status", "triage", "verify", "restore", "case"]], decision = "allow")
"""


def opencode_plugin(program: list[str]) -> str:
    with open(os.path.join(os.path.dirname(__file__), "opencode.js"), encoding="utf-8") as file:
        return file.read().replace('["assay"]', json.dumps(program))
