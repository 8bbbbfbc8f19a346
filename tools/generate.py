"""Writes the JSON Schemas, the diagrams and Claude Code's plug-in from the source. A test fails if they are stale."""

import json
import re
import tomllib
from collections import defaultdict
from pathlib import Path

from assay import __version__
from assay.core import lifecycle
from assay.hosts import host_named
from assay.install import hooks, skills
from assay.report.json_schemas import RECORDS, schema_of
from assay.tasks import state

ROOT = Path(__file__).parent.parent


def layers():
    (contract, *_) = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    names = (layer.replace(" | ", " · ") for layer in contract["layers"] if layer != "__main__")
    return ["flowchart TD", " --> ".join(f'L{at}["{name}"]' for at, name in enumerate(names))]


def cases():
    moves = [f"{before} --> {after}" for before, targets in lifecycle.MOVES.items() for after in targets]
    return ["stateDiagram-v2", f"[*] --> {lifecycle.State.PROPOSED}", *moves]


def tasks():
    events = defaultdict(list)
    for (phase, event), after in state.MOVES.items():
        if phase in (*state.SEALED, state.Phase.BLOCKED_MAX_RETRIES) and after != phase and after in state.OPEN:
            events[phase, after].append(event)
    moves = [f"{phase} --> {after}: {', '.join(names)}" for (phase, after), names in events.items()]
    return ["stateDiagram-v2", f"[*] --> {state.Phase.FROZEN}: {state.Event.FREEZE}", *moves]


def _drawn(found):
    lines = {"layers": layers, "cases": cases, "tasks": tasks}[found[1]]()
    return f"```mermaid\n%% {found[1]}\n" + "\n  ".join(lines) + "\n```"


def plugin():
    """It has the hooks and the skill that `assay init --host claude` writes."""
    claude = host_named("claude")
    about = {"name": "assay", "description": "Checks each turn of the agent's work. It needs the assay command."}
    authors = {"name": "The Assay authors"}
    parts = {"hooks": "./plugin/hooks.json", "skills": "./plugin/skills"}
    manifests = {
        "plugin": about | {"version": __version__, "author": authors, "license": "Apache-2.0", **parts},
        "marketplace": about | {"owner": authors, "plugins": [about | {"source": "./"}]},
    }
    files = {
        ROOT / f".claude-plugin/{name}.json": json.dumps(each, indent=2) + "\n" for name, each in manifests.items()
    }
    file = ROOT / parts["hooks"]
    files[file] = hooks.with_hooks("", file, claude, ["assay"], int(claude.default_timeout))
    return files | skills.shipped(ROOT / parts["skills"], ())


def generated():
    """Each file, with what it should hold."""
    files = {ROOT / f"schemas/{name}.schema.json": json.dumps(schema_of(name), indent=2) + "\n" for name in RECORDS}
    page = ROOT / "docs/architecture.md"
    return (
        files
        | plugin()
        | {page: re.sub(r"```mermaid\n%% (\w+)\n.*?```", _drawn, page.read_text("utf-8"), flags=re.DOTALL)}
    )


if __name__ == "__main__":
    for file, text in generated().items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
