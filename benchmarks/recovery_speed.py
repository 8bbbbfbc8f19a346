"""Parsing, recovering and writing a large sheet, beside `frictionless validate` on the same file."""

import csv
import json
import random
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from itertools import chain
from pathlib import Path

import xlsxwriter

from measuring import install, measure, medians, report

ROWS = 100_000
ROUNDS = 3
UNREADABLE = 0.01
CASES = (("a.csv", "out.csv", 0.35), ("a.xlsx", "out.csv", 0.5), ("a.csv", "out.parquet", 0.35))  # with their targets
CHOICES = {
    "room": ["Standard Twin", "Deluxe King", "Deluxe Twin", "Triple Room", "Executive Suite"],
    "city": ["Shanghai", "Bangkok", "Singapore", "Auckland", "Lisbon", "Montreal", "Nairobi", "Santiago"],
    "board": ["Room only", "Breakfast", "Half board", "Full board"],
}
TYPES = {
    "booking": "string",
    "guest": "string",
    "check_in": "date",
    "check_out": "date",
    **dict.fromkeys(CHOICES, "string"),
    "rooms": "integer",
    "adults": "integer",
    "rate": "number",
    "total": "number",
    "paid": "boolean",
}
SCHEMA = {
    "fields": [
        {"name": name, "type": type_} | ({"constraints": {"enum": CHOICES[name]}} if name in CHOICES else {})
        for name, type_ in TYPES.items()
    ]
}


def rows(count):
    """Ids, names and totals are nearly all distinct. Any text is readable, so the other ten columns share the 1%."""
    chance = random.Random(5)
    for number in range(count):
        day = date(2026, 1, 1) + timedelta(chance.randrange(700))
        row = [f"B{number:07}", f"Guest {chance.randrange(10**7)}", day, day + timedelta(chance.randint(1, 14))]
        row += [*map(chance.choice, CHOICES.values()), chance.randint(1, 9), chance.randint(1, 20)]
        row += [chance.randrange(5000, 50000) / 100, chance.randrange(10**7) / 100, chance.random() < 0.5]
        for at in (at for at in range(2, 12) if chance.random() < UNREADABLE * 1.2):
            text = str(row[at])
            slip = chance.randrange(1, 6)
            row[at] = text[:slip] + text[slip + 1 :] if 4 <= at < 7 else f"{text} tbc"
        yield row


def write_csv(file, count):
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows(chain([TYPES], rows(count)))


def write_xlsx(file, count):
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        page = book.add_worksheet()
        for line, row in enumerate([list(TYPES), *rows(count)]):
            page.write_row(line, 0, row)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        programs = install(folder / "own")
        peers = install(folder / "peer", "frictionless[excel]")
        (folder / "schema.json").write_text(json.dumps(SCHEMA))
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            for write, file, count in ((write_csv, "a.csv", 1), (write_xlsx, "a.xlsx", 1), (write_csv, "ten.csv", 10)):
                pool.submit(write, folder / file, count * ROWS).result()

        def own(file, output="out.csv"):
            shutil.rmtree(folder / ".assay", ignore_errors=True)
            command = (programs / "assay", "recover", file, "--profile", "schema.json", "-o", output)
            return measure(command, folder, expect=3)

        def peer(file):  # by default it gives up at the thousandth error, a twelfth of the way in
            options = ("--schema", "schema.json", "--limit-errors", "1000000", "--json")
            return measure((peers / "frictionless", "validate", file, *options), folder, expect=1)

        met = []
        seconds = {}
        for file, output, target in CASES:
            case = f"{file} to {output}"
            seconds[case], memory, theirs, _ = medians((*own(file, output), *peer(file)) for _ in range(ROUNDS))
            context = f"{seconds[case]:.1f} s beside {theirs:.1f} s"
            met.append(report(case, seconds[case] / theirs, target, "x", context))
            met.append(report(f"{case}, peak memory", memory, 500, " MB", f"{ROWS:,} rows"))
        longer, memory = medians(own("ten.csv") for _ in range(ROUNDS))
        growth = longer / seconds["a.csv to out.csv"]
        met.append(report("ten times the rows", growth, 12, "x", f"{longer:.1f} s, {memory:.0f} MB"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
