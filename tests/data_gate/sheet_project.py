"""A folder with sheets and profiles, and the agent who answers its requests."""

import csv
import io
import json
import shutil
from pathlib import Path

from click.testing import CliRunner

import assay
from assay.cli import assay as commands
from simulator import Answer, Repo

EXAMPLES = Path(__file__).parents[2] / "examples"
ENVELOPE = ("version", "request_id", "observation_hash", "attempt", "idempotency_key")
ROOMS = ["Standard Twin", "Deluxe King", "Deluxe Twin", "Triple Room", "Executive Suite"]
PROFILE = f"""name = "bookings"
date_order = "DMY"
ignore = ["F"]
checks = ["check_out > check_in"]
[fields]
guest = {{ column = "Guest", type = "text", permission = "locked" }}
check_in = {{ column = "Check in", type = "date" }}
check_out = {{ column = "Check out", type = "date" }}
room = {{ column = "Room", type = "choice", choices = {json.dumps(ROOMS)} }}
rooms = {{ column = "Rooms", type = "integer", min = 1, max = 50 }}
nights = {{ type = "integer", derive = "check_out - check_in" }}
"""
COMPLETE = PROFILE.replace('type = "choice"', 'type = "choice", complete = true')
CLEAN = {
    "Guest": "A",
    "Check in": "10/08/26",
    "Check out": "14/08/26",
    "Room": "Deluxe King",
    "Rooms": "1",
    "Notes": "",
}


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def bookings(*changes):
    """A clean row for each table of changes, such as {"check_in": "soon"}."""
    rows = [CLEAN | {name.replace("_", " ").capitalize(): cell for name, cell in own.items()} for own in changes]
    return as_csv([CLEAN, *(row.values() for row in rows)])


def patch(task, value, /, **changes):
    refs = {candidate["value"]: candidate["ref"] for candidate in task.get("candidates", ())}
    own = {key: task[key] for key in ("field_id", "owner", "evidence_refs")}
    return own | {"status": "CANDIDATE"} | ({"ref": refs[value]} if refs else {"value": value}) | changes


def answering(request, values):
    """A patch set with a value for each of these tokens."""
    patches = [patch(task, values[task["token"]]) for task in request["tasks"] if task["token"] in values]
    return {key: request[key] for key in ENVELOPE} | {"patches": patches}


class SheetProject(Repo):
    sheet = "a.csv"
    profile = "p.toml"

    def write_bookings(self, *changes, profile=PROFILE):
        self.write({self.sheet: bookings(*changes), self.profile: profile})

    def read_as(self, profile, contents, name="a.csv", *arguments):
        self.sheet = name
        self.write({name: contents, self.profile: profile})
        return self.recover(*arguments)

    def copy_example(self, name, stem):
        shutil.copytree(EXAMPLES / name, self.root, dirs_exist_ok=True)
        self.sheet = f"{stem}.csv"
        self.profile = f"{stem}.toml"

    def run(self, *arguments, stdin=""):
        """As `assay`, without the start of a process."""
        given = ["-C", str(self.root), *map(str, arguments)]
        done = CliRunner().invoke(commands, given, input=stdin, standalone_mode=False)
        if isinstance(done.exception, assay.AssayError):
            return Answer(done.exception.exit_code, done.stdout, f"{done.exception.message}\n{done.exception.remedy}")
        if done.exception:
            raise done.exception
        return Answer(done.return_value or 0, done.stdout, done.stderr)

    def recover(self, *arguments):
        return self.run("recover", self.sheet, "--profile", self.profile, "--json", *arguments)

    def request(self, *arguments):
        (self.root / "request.json").unlink(missing_ok=True)
        assert self.recover("--tasks-out", "request.json", *arguments).code in (0, 3)
        return json.loads(self.read("request.json")) if (self.root / "request.json").exists() else None

    def apply(self, patches, *arguments):
        self.write({"patches.json": json.dumps(patches)})
        return self.recover("--patches", "patches.json", *arguments)

    def answer(self, values, *arguments):
        return self.apply(answering(self.request(*arguments), values), *arguments)

    def entries(self, kind):
        return self.run("log", "--kind", kind, "--json").json

    def everything_stored(self):
        return b"".join(path.read_bytes() for path in (self.root / ".assay").rglob("*") if path.is_file())


def column(answer, name, key="value"):
    """Of the rows and their parts, in order."""

    def within(rows):
        for row in rows:
            yield from [row["fields"][name][key]] if name in row["fields"] else within(row.get("parts", ()))

    return list(within(answer.json["rows"]))


def flagged(answer):
    return [(flag["cell"] or flag["row"], flag["reason"]) for flag in answer.json["review_flags"]]


def profile_of(top="", **fields):
    """Each field is its type, or that and more of its keys after a comma."""
    lines = ['name = "p"', top, "[fields]"]
    for name, described in fields.items():
        type_, comma, more = described.partition(",")
        lines.append(f'{name} = {{ type = "{type_}"{comma}{more} }}')
    return "\n".join(lines)
