"""The review pages with 5,000 distinct questions, over real HTTP, beside the upload of 100,000 clean rows.

python benchmarks/review_speed.py [--rows N]...
"""

import argparse
import re
import sys
import tempfile
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from measuring import report, write
from pages import served

QUESTIONS = 5000
ROUNDS = 5
PROFILE = """name = "stays"
key = "booking"
checks = ["nights > 0"]
[fields]
booking = { type = "text" }
check_in = { type = "date" }
check_out = { type = "date" }
room = { type = "choice", choices = ["Deluxe King", "Deluxe Twin", "Triple Room"] }
price = { type = "decimal" }
nights = { type = "integer", derive = "check_out - check_in" }
"""


def sheet(rows):
    """Every question has a suggestion. Half are about a date that a check reads, and half about a price."""
    lines = ["booking,check_in,check_out,room,price"]
    for row in range(rows):
        question, rest = divmod(row, rows // QUESTIONS)
        day = date(2026, 1, 1) + timedelta(question // 2 if not rest else row % 365)
        remarks = ["", ""]
        if not rest:
            remarks[question % 2] = f" via {''.join(chr(97 + int(digit)) for digit in str(question))}q"
        lines.append(f"B{row},{day}{remarks[0]},{day + timedelta(1 + row % 9)},Deluxe King,{row}.5{remarks[1]}")
    return "\n".join(lines)


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / 100


def fields(page, action):
    form = page.text.partition(f'action="{action}"')[2].partition("</form>")[0]
    return dict(re.findall(r'"hidden" name="(\w+)" value="(.*?)"', form))


def clicks(root, rows):
    """Returns the server's CPU seconds for each kind of click, with the page that it leads to."""
    write(root, [("profiles/stays.toml", PROFILE)])
    times = defaultdict(list)
    with served(root, {}) as (client, pid):
        client.follow_redirects = True

        def click(name, path, expected, **sent):
            before = cpu_seconds(pid)
            page = client.request("POST" if sent else "GET", path, **sent)
            times[name].append(cpu_seconds(pid) - before)
            assert expected in page.text, (name, page.text)
            return page

        def undo(name, page):
            step = {"step": re.search(r'name="step" value="(.*?)"', page.text)[1]}
            click(name, "/sheets/review/undo", "Undone", data=fields(page, "/sheets/review/undo") | step)

        csrf = fields(client.get("/sheets"), "/sheets")
        for name, clean in (("warming up", QUESTIONS), ("the clean upload", 100_000)):
            text = re.sub(r" via \w+", "", sheet(clean))
            click(name, "/sheets", "Ready", data=csrf, files={"files": (f"{clean}.csv", text)})
        path = click(
            "the upload", "/sheets", "5,000 questions", data=csrf, files={"files": ("a.csv", sheet(rows))}
        ).url.path
        of = path.rpartition("/")[2]
        for _ in range(ROUNDS):
            click("the table", path, "5,000 questions")
            page = click("opening a question", f"/sheets/review?of={of}", "5,000 questions left")
            answer = fields(page, "/sheets/review") | {"agree": "1", "remember": "habit"}
            undo("undoing", click("answering", "/sheets/review", "4,999 questions left", data=answer))
            page = click("the suggestions", f"/sheets/suggestions?of={of}", "4,800 ticked")
            ticked = fields(page, "/sheets/suggestions") | {"seen": re.findall(r'name="seen" value="(\w+)"', page.text)}
            all_but_one = ticked | {"seen": ticked["seen"][1:]}
            undo(
                "undoing all",
                click("unticking one, confirming all", "/sheets/suggestions", "1 question left", data=all_but_one),
            )
            undo("undoing all", click("confirming all", "/sheets/suggestions", "Nothing is left", data=ticked))
    return {name: median(seconds) for name, seconds in times.items() if name != "warming up"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, action="append")
    results = []
    for rows in parser.parse_args().rows or (QUESTIONS, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            times = clicks(Path(folder), rows)
        clean = times.pop("the clean upload")
        for name, seconds in times.items():
            context = f"{seconds:.2f} s of CPU, and the clean upload {clean:.2f} s"
            target = None if name == "the upload" else 1
            results.append(report(f"{name}, {rows:,} rows", seconds / clean, target, "x", context))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
