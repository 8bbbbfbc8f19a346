"""Writes the JSON Schemas and the manual's diagrams from the source's own tables. A test fails if they are stale."""

import json
import re
import tomllib
from collections import defaultdict
from pathlib import Path

from assay.core import lifecycle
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


def generated():
    """Each file, with what it should hold."""
    files = {ROOT / f"schemas/{name}.schema.json": json.dumps(schema_of(name), indent=2) + "\n" for name in RECORDS}
    page = ROOT / "docs/architecture.md"
    return files | {page: re.sub(r"```mermaid\n%% (\w+)\n.*?```", _drawn, page.read_text("utf-8"), flags=re.DOTALL)}


if __name__ == "__main__":
    for file, text in generated().items():
        file.write_text(text, "utf-8")
