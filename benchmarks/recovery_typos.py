"""The local rules on real typos, beside nearest-match.

ASSAY_HOSPITAL_DATA names a folder with dirty.csv and truth.csv: the hospital data of HoloClean/holoclean.
"""

import csv
import os
import sys
from collections import Counter
from pathlib import Path

from rapidfuzz import fuzz, process

from recovery_lists import recovered

COLUMNS = ("HospitalName", "City", "CountyName", "HospitalOwner", "Condition", "MeasureName")


def read(file):
    with file.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def by_the_rules_with_a_complete_list(tokens, choices):
    return [value for value, _ in recovered(tokens, choices, complete=True)]


def as_suggested_by_default(tokens, choices):
    return [value or suggestion for value, suggestion in recovered(tokens, choices)]


def by_the_nearest(tokens, choices):
    return [(process.extractOne(token, choices, scorer=fuzz.ratio, score_cutoff=85) or [None])[0] for token in tokens]


def score(method, dirty, truth):
    counts = Counter()
    for column in COLUMNS:
        own = (error for error in truth if error["attribute"] == column)
        pairs = [(dirty[int(error["tid"])][column].strip(), error["correct_val"].strip()) for error in own]
        choices = sorted({true for _, true in pairs})
        for true in choices:
            if tokens := [token for token, meant in pairs if meant == true != token]:
                found = method(tokens, choices)
                counts.update(typos=len(tokens), right=found.count(true), open=found.count(None))
                counts["accepted"] += sum(map(bool, method(tokens, [choice for choice in choices if choice != true])))
    wrong = counts["typos"] - counts["right"] - counts["open"]
    name = method.__name__.replace("_", " ")
    print(
        f"{name}: of {counts['typos']} typos, {counts['right']} recovered and {wrong} wrong;"
        f" with the true value off the list, {counts['accepted']} accepted"
    )
    return counts["right"] >= 0.9 * counts["typos"] and not wrong and counts["accepted"] <= 0.01 * counts["typos"]


def main():
    if not (folder := os.environ.get("ASSAY_HOSPITAL_DATA")):
        print("skip typos: ASSAY_HOSPITAL_DATA is not set")
        return 0
    data = [read(Path(folder, name)) for name in ("dirty.csv", "truth.csv")]
    score(by_the_nearest, *data)
    score(as_suggested_by_default, *data)
    return 0 if score(by_the_rules_with_a_complete_list, *data) else 1


if __name__ == "__main__":
    sys.exit(main())
