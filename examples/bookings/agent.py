"""Stands in for an agent: it reads a request, and prints a patch set with fixed answers. One of them is a guess."""

import json
import sys
from pathlib import Path

ANSWERS = {"10AUG26 late arr.": "2026-08-10", "two rooms": 2, "豪华大床房": "Deluxe King", "TBA": "Standard Twin"}
ENVELOPE = ("version", "request_id", "observation_hash", "attempt", "idempotency_key")


def patch(task):
    value = ANSWERS[task["token"]]
    refs = {candidate["value"]: candidate["ref"] for candidate in task.get("candidates", ())}
    identity = {key: task[key] for key in ("field_id", "owner", "evidence_refs")}
    return identity | {"status": "CANDIDATE"} | ({"ref": refs[value]} if refs else {"value": value})


if __name__ == "__main__":
    request = json.loads(Path(sys.argv[1]).read_bytes())
    print(json.dumps({key: request[key] for key in ENVELOPE} | {"patches": [*map(patch, request["tasks"])]}, indent=2))
