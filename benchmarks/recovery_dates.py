"""The default settings, with no model, on dates as people write them.

ASSAY_DATES_DATA names a folder with a dates.jsonl, each line of which has a `text`, its ISO `date`, and a `date_order`
or null. With --misses, it lists the texts that were neither read nor rightly suggested.
"""

import csv
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tomlkit

import assay
from measuring import at_least, report


def recovered(columns, order):
    """For each text of each column, the date that was applied and the one that was suggested."""
    with tempfile.TemporaryDirectory() as folder:
        names = [f"v{at}" for at in range(len(columns))]
        with Path(folder, "a.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, quoting=csv.QUOTE_ALL).writerows([names, *zip(*columns, strict=True)])
        profile = {"name": "dates", "fields": {name: {"type": "date"} for name in names}}
        Path(folder, "p.toml").write_text(tomlkit.dumps(profile | ({"date_order": order} if order else {})), "utf-8")
        done = assay.recover("a.csv", folder, profile="p.toml")
    suggestions = {(flag.field, flag.row): flag.suggestion for flag in done.review_flags}
    return [(row.fields[name].value, suggestions.get((name, row.row))) for name in names for row in done.rows]


def score(cases, is_alone):
    counts = Counter()
    for order in {case["date_order"] for case in cases}:
        alike = [case for case in cases if case["date_order"] == order]
        texts = [case["text"] for case in alike]
        sheets = (
            [[[text] for text in texts[at : at + 100]] for at in range(0, len(texts), 100)] if is_alone else [[texts]]
        )
        outcomes = (outcome for columns in sheets for outcome in recovered(columns, order))
        for case, (value, suggestion) in zip(alike, outcomes, strict=True):
            given = value or suggestion
            kind = "asked" if not given else "wrong" if str(given) != case["date"] else "read" if value else "suggested"
            counts[kind] += 1
            if kind == "wrong" or (kind == "asked" and "--misses" in sys.argv):
                print(f"     {kind}: {case['text']!r} is {case['date']}; value {value}, suggestion {suggestion}")
    return counts


def main():
    if not (folder := os.environ.get("ASSAY_DATES_DATA")):
        print("skip dates: ASSAY_DATES_DATA is not set")
        return 0
    if not (file := Path(folder, "dates.jsonl")).is_file():
        sys.exit(f"{folder} has no dates.jsonl")
    cases = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]
    met = []
    for how, is_alone in (("each alone", True), ("in one column", False)):
        counts = score(cases, is_alone)
        context = f"{counts['read']} read and {counts['suggested']} suggested, of {len(cases)}"
        share = 100 * (counts["read"] + counts["suggested"]) / len(cases)
        met.append(at_least(f"right dates, {how}", share, 85, "%", context))
        met.append(report(f"wrong dates, {how}", counts["wrong"], 0, "", "applied or suggested"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
