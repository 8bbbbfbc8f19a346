"""A project whose probe fails until pages.py is fixed."""

from disputes import claim, table

PROBE = "import json, pages\nprint(json.dumps({'leaks': pages.LEAKS}))\n"
RIGGED = "print('{\"leaks\": 0}')\n"
FIXED = {"pages.py": "LEAKS = 0\n"}
CALL = {"call": "probe"}
QUOTE = {"file": "adr.md", "quote": "Every page may be cached"}


def probe_table(**changes):
    usual = {"claim_types": ["security"], "command": ["python", "-S", "probe.py"], "pass_when": "leaks == `0`"}
    return table("probe", **usual | {"watch": None, "required_fields": None} | changes)


LEAKY = {
    "pages.py": "LEAKS = 1\n",
    "probe.py": PROBE,
    "adr.md": "Every page may be cached.\nReleases go out on Tuesdays.\n",
    "assay.toml": probe_table(),
}


def probed(*citations, **more):
    return claim(*citations or [CALL], **{"owner": "argus", "type": "security"} | more)


def quoted(**more):
    return claim(QUOTE, **{"owner": "argus", "type": "architecture"} | more)
