"""Short ways to set up a capability and to file a case, through the real claim gate."""

import json

import assay

SOLVER = """import json, sys
given = json.load(sys.stdin)
print(json.dumps({"value": given.get("value", 1) * json.load(open("model.json"))["factor"], "limit": 10}))
"""
DEFAULTS = {
    "claim_types": ["structural"],
    "command": ["python", "solver.py"],
    "watch": ["solver.py", "model.json"],
    "required_fields": ["value", "limit"],
    "pass_when": "value <= limit",
}
FILES = {"solver.py": SOLVER, "model.json": '{"factor": 1}', "docs/adr.md": "Spans stay\nunder 8 m.\n"}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def table(name="tool", **changes):
    """A key that is given as None is left out."""
    keys = "".join(f"{key} = {toml(value)}\n" for key, value in (DEFAULTS | changes).items() if value is not None)
    return f'[capabilities."{name}"]\n{keys}'


def commit(repo, files=None):
    """As a person does on the default branch, which puts the files on the trusted side."""
    repo.write(files or {})
    repo.sh("git add -A && git -c maintenance.auto=false commit -qm accepted --allow-empty")


def claim(*evidence, id="c", owner="euclid", type="structural", asks="proceed", **more):
    fields = {"id": id, "owner_agent": owner, "type": type, "statement": "It holds.", "requested_action": asks}
    return fields | {"evidence": list(evidence)} | more


def settle(repo, *claims, **more):
    return assay.arbitrate({"conflict": "Does it?", "claims": list(claims), **more}, repo.root)


def call(repo, name="tool", agent="euclid", **given):
    return assay.call(name, repo.root, agent=agent, input=given)


def receipt(repo, name="tool", **given):
    return {"receipt": call(repo, name, **given).tool_results[0].id}


def open_points(decision):
    return " ".join(point for judged in decision.claims for point in judged.need_verify)
