"""A reviewer with no JavaScript, who sends the forms that the pages hold."""

import contextlib
import copy
import csv
import html
import io
import json
import re
from functools import partial
from pathlib import Path

import pytest

from data_gate.sheet_project import SheetProject
from server.running_server import RunningServer, csrf_in
from simulator import Repo

EXAMPLE = Path(__file__).parents[2] / "examples/bookings"
BOOKINGS = (EXAMPLE / "bookings.csv").read_text("utf-8")
LANTERN = (EXAMPLE / "bookings.toml").read_text("utf-8")
STOCK = """name = "stock"
checks = ["sold <= count"]
[fields]
item = { column = "Item", type = "text", permission = "locked" }
colour = { column = "Colour", type = "choice", choices = ["Red", "Green", "Blue"] }
count = { column = "Count", type = "integer", min = 0, max = 900 }
sold = { column = "Sold", type = "integer" }
"""
PROFILES = {"profiles/lantern.toml": LANTERN, "profiles/stock.toml": STOCK}


def stock(*lines):
    return "\n".join(["Item,Colour,Count,Sold", *lines, ""])


def text_of(page):
    main = re.search(r"<main.*</main>", page.text, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def files_on(page):
    return re.findall(r'href="(/sheets/files/[\w-]+)"', page.text)


def rows_in(download):
    return list(csv.DictReader(io.StringIO(download.decode("utf-8-sig"))))


class Reviewer:
    def __init__(self, running_server, token=None):
        self.running_server = running_server
        self.repo = running_server.repo
        self.http = running_server.person(token)
        self.http.follow_redirects = True
        self.get = self.http.get
        self.sheet_project = SheetProject(running_server.repo.root)
        self.csrf = csrf_in(self.get("/sheets"))

    def post(self, path, **fields):
        return self.http.post(path, data={"csrf": self.csrf} | fields)

    def upload(self, *files):
        sent = [("files", (name, text.encode() if isinstance(text, str) else text)) for name, text in files]
        return self.http.post("/sheets", data={"csrf": self.csrf}, files=sent)

    def sheet(self, text, name="a.csv"):
        """Its address."""
        return self.upload((name, text)).url.path

    def answer(self, page=None, **given):
        form = (page or self.get("/sheets/review")).text.partition('action="/sheets/review"')[2].partition("</form>")[0]
        return self.post("/sheets/review", **dict(re.findall(r'"hidden" name="(\w+)" value="(.*?)"', form)) | given)

    def undo(self, page):
        return self.post("/sheets/review/undo", step=re.search(r'name="step" value="(.*?)"', page.text)[1])

    def column(self, sheet, name):
        return [row[name] for row in rows_in(self.get(f"{sheet}/result.csv").content)]

    def entries(self, kind=None):
        every = map(json.loads, self.sheet_project.run("ledger", "export").out.splitlines())
        return [entry for entry in every if kind in (None, entry.get("kind"))]

    def outcomes(self):
        return [entry["summary"].partition(":")[0] for entry in self.entries("decision")]


@pytest.fixture
def running_server(project):
    """A server of the test's own, on whichever store the environment names."""
    with RunningServer(project(PROFILES)) as running:
        yield running


@pytest.fixture(scope="module")
def started():
    with contextlib.ExitStack() as stack:
        yield stack, []


@pytest.fixture
def shared_server(started, tmp_path_factory):
    """A project of the test's own on its module's one server, since starting that takes longer than most tests."""
    stack, unused = started
    if not unused:  # not in `started`, which comes before the environment is cleaned
        folder = tmp_path_factory.mktemp("projects")
        repos = {f"p{at}": Repo.create(folder / f"p{at}", PROFILES) for at in range(14)}
        server = stack.enter_context(
            RunningServer(repos["p0"], *(f"--project={name}=../{name}" for name in [*repos][1:]))
        )
        for name, repo in repos.items():
            unused.append(view := copy.copy(server))
            view.repo = repo
            view.link = server.links[name]
            view.token = partial(server.token, "--project", name)
    return unused.pop()


@pytest.fixture
def reviewer(shared_server):
    return Reviewer(shared_server)
