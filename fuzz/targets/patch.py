"""An agent's patch of files, and its patch set for a sheet."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from assay.core.errors import AssayError
from assay.data_gate.answers.protocol import envelope_of
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.table import tables_in
from assay.data_gate.profiles.plan import load_plan
from assay.data_gate.readers import tabs_of
from assay.data_gate.sheet import Sheet
from assay.guard.shell import patches
from assay.project.documents import Document
from targets import ROOT, strings_in, text_of

sys.path.append(str(ROOT / "tests"))
from data_gate.sheet_project import PROFILE, answering, bookings

WORDS = [
    *("*** Begin Patch\n", "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ", "\n@@ "),
    *(
        "diff --git ",
        "\n--- ",
        "\n+++ ",
        "/dev/null",
        "\nrename from ",
        "\nnew file",
        "\nold mode",
        '"a/\\',
        "\\u",
        "\\N",
    ),
    *("null", "true", "1e999", "9" * 30, "\\ud800", '"value":', '"ref":', "AMBIGUOUS", "@", "²", "rooms@", "guest@"),
]
VALUES = {"two rooms": 2, "soon": "2026-08-10", "大床": "Deluxe King", "cheap": 9.5, "maybe": True}


def seeds() -> Iterator[str]:
    yield from (text for text in strings_in("guard/test_rules.py") if "\n" in text)
    yield "*** Begin Patch\n*** Update File: a.csv\n@@\n-a\n+b\n*** Add File: b\n+c\n*** End Patch\n"
    yield 'diff --git a/a.csv "b/\\303"\n--- a/a.csv\n+++ "b/\\303"\n@@ -1 +1 @@\n-a\n+b\n'
    answers = answering(
        json.loads(msgspec.json.encode(Sheet("a", _observed(Path.cwd()), rules=True).request())), VALUES
    )
    yield json.dumps(answers)
    yield from (json.dumps({"patches": [entry]}) for entry in answers["patches"])


def prepare(scratch: Path) -> Callable[[bytes], None]:
    seen = _observed(scratch)
    envelope = envelope_of(Sheet("a", seen, rules=True).request())

    def parse(data: bytes) -> None:
        text = text_of(data)
        cwd = str(scratch)
        diffs = (patches.of_diff(text, cwd), patches.of_diff(text, cwd, None, reverse=True))
        for effects in (patches.of_envelope(text, cwd), *diffs):
            for effect in (effect for effect in effects if effect.rewrite):
                effect.rewrite("a\n")
                effect.adds()
        with contextlib.suppress(AssayError):
            sheet = Sheet("a", seen, rules=True)
            taken = sheet.apply_patch_set(envelope | Document(data, "patches.json").read(dict[str, Any]))
            msgspec.json.encode((taken, sheet.record, sheet.result().flags))

    return parse


def _observed(folder: Path) -> Observations:
    more = 'price = { column = "Notes", type = "decimal" }\npaid = { column = "Paid", type = "boolean" }\n'
    (folder / "p.toml").write_text(PROFILE.replace('ignore = ["F"]', 'trust = "valid"') + more, encoding="utf-8")
    rows = bookings({"rooms": "two rooms", "check_in": "soon", "room": "大床", "notes": "cheap"}).splitlines()
    (folder / "a.csv").write_text(f"{rows[0]},Paid\n{rows[1]},maybe\n", encoding="utf-8")
    return Observations(
        tables_in(tabs_of(folder / "a.csv", None, None), [load_plan(folder / "p.toml")], "a.csv", is_chosen=False)[0]
    )
