"""The default settings on real values that a profile's list lacks, and on typos of those that it has.

ASSAY_LISTS_DATA names a folder of .txt files with a value on each line. public_lists.py writes such a folder.
"""

import csv
import os
import random
import string
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tomlkit

import assay
from measuring import at_least, report

WITHHELD = 0.3
TYPOS = 500  # for each list


def mistyped(name, chance):
    """With one letter dropped, doubled, replaced, or swapped with the next."""
    at = chance.choice([at for at, letter in enumerate(name[:-1]) if letter.isalpha()])
    letter, following = name[at : at + 2]
    slips = (following, letter * 2 + following, chance.choice(string.ascii_lowercase) + following, following + letter)
    return name[:at] + chance.choice(slips) + name[at + 2 :]


def recovered(tokens, choices, **settings):
    """For each token, the value that was applied, and the one that was suggested."""
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "a.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, quoting=csv.QUOTE_ALL).writerows([token] for token in ("v", *tokens))
        profile = {"name": "list", "fields": {"v": {"type": "choice", "choices": choices, **settings}}}
        Path(folder, "p.toml").write_text(tomlkit.dumps(profile), encoding="utf-8")
        done = assay.recover("a.csv", folder, profile="p.toml")
    suggestions = {flag.row: flag.suggestion for flag in done.review_flags}
    return [(row.fields["v"].value, suggestions.get(row.row)) for row in done.rows]


def letters_of(name):
    return "".join(filter(str.isalnum, name.casefold()))


def score(names, chance):
    names = sorted({letters_of(name): name for name in names}.values())
    chance.shuffle(names)
    cut = int(WITHHELD * len(names))
    withheld = names[:cut]
    listed = names[cut:]
    real = set(map(letters_of, names))
    slips = ((mistyped(name, chance), name) for name in chance.choices(listed, k=TYPOS))
    typos = [(typo, name) for typo, name in slips if letters_of(typo) not in real]
    off_the_list = recovered(withheld, listed)
    found = list(zip(recovered([typo for typo, _ in typos], listed), (name for _, name in typos), strict=True))
    return Counter(
        withheld=len(withheld),
        replaced=sum(value is not None for value, _ in off_the_list),
        near=sum(suggestion is not None for _, suggestion in off_the_list),
        typos=len(typos),
        right=sum(name in outcome for outcome, name in found),
        misled=sum(suggestion not in (None, name) for (_, suggestion), name in found),
        wrong=sum(value not in (None, name) for (value, _), name in found),
    )


def main():
    if not (folder := os.environ.get("ASSAY_LISTS_DATA")):
        print("skip lists: ASSAY_LISTS_DATA is not set")
        return 0
    if not (files := sorted(Path(folder).glob("*.txt"))):
        sys.exit(f"{folder} has no .txt file")
    total = Counter()
    for file in files:
        names = [line.strip() for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]
        total.update(counts := score(names, random.Random(file.stem)))
        print(f"     {file.stem}: {', '.join(f'{name} {count}' for name, count in counts.items())}")
    cells = f"{total['withheld']:,} withheld values and {total['typos']:,} typos"
    met = [
        report("wrong values", total["replaced"] + total["wrong"], 0, "", cells),
        at_least("typos with the right suggestion", 100 * total["right"] / total["typos"], 90, "%", cells),
        report("typos with another suggestion", 100 * total["misled"] / total["typos"], None, "%", cells),
        report("withheld values with a suggestion", 100 * total["near"] / total["withheld"], None, "%", cells),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
