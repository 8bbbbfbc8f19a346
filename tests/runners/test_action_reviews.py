"""The action's reviews and comment, against a mock of GitHub's API on loopback."""

import base64
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from github_runner import ROOT, commit, pull_request, run_action, sha, shallow_clone
from simulator import TESTS, Repo

pytestmark = pytest.mark.runners

TOKEN = "ghs_" + "mock0token" * 3
TIP = "a" * 40
NAMES = ["author", "writer", "admin", "reader", "stranger", "committer", "ghost", "helper[bot]", "github-actions[bot]"]
ACCESS = {"reader": "read", "admin": "admin"}


def user(login):
    return login and {"id": NAMES.index(login) + 1, "login": login, "type": "Bot" if "[" in login else "User"}


def review(login, state="APPROVED", commit_id=TIP):
    when = "2026-01-02T00:00:00Z"
    return {"user": user(login), "state": state, "commit_id": commit_id, "submitted_at": when}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        hub = self.server
        url = urlsplit(self.path)
        path = url.path.removeprefix("/api/v3/repos/o/r/")
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        hub.requests.append((path, self.headers["Authorization"]))
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, headers, data = 401, {}, {}
        elif hub.faults.get(path):
            status, headers, data = hub.faults[path].pop(0)
        else:
            status, headers, data = hub.route(self.command, path, body)
            if isinstance(data, list):  # two to a page
                page = int(parse_qs(url.query).get("page", [0])[0])
                if data[2 * page + 2 :]:
                    headers = {"Link": f'<{hub.origin}{url.path}?page={page + 1}>; rel="next"'}
                data = data[2 * page : 2 * page + 2]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data if isinstance(data, bytes) else json.dumps(data).encode())

    do_GET = do_POST = do_PATCH = answer  # noqa: N815

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://localhost:{self.server_port}"
        self.variables = {
            "GITHUB_API_URL": f"{self.origin}/api/v3",
            "GITHUB_GRAPHQL_URL": f"{self.origin}/api/graphql",
            "GITHUB_REPOSITORY": "o/r",
            "no_proxy": "localhost",
        }
        sides = {"head": {"sha": TIP, "ref": "topic"}, "base": {"sha": "b" * 40, "ref": "main"}}
        self.pull = {"number": 1, "user": user("author"), "commits": 3, **sides}
        self.reviews, self.comments, self.events, self.requests = [], [], [], []
        self.faults = {}
        self.is_read_only = False

    def route(self, method, path, body):
        if path == "/api/graphql":
            return 200, {}, {"data": {"viewer": {"login": "github-actions[bot]"}}}
        if method != "GET" and self.is_read_only:
            return 403, {}, {"message": "Resource not accessible by integration"}
        if method == "POST":
            self.comments.append({"id": len(self.comments), "user": user("github-actions[bot]"), **body})
            return 201, {}, {}
        if method == "PATCH":
            self.comments[int(path.rpartition("/")[2])] |= body
            return 200, {}, {}
        if path.startswith("collaborators/"):
            login = path.split("/")[1]
            if login == "stranger":
                return 404, {}, {}
            return 200, {}, {"permission": ACCESS.get(login, "write"), "user": user(login)}
        commits = [{"author": None, "committer": {}}] * 2 + [{"author": None, "committer": user("committer")}]
        pages = {
            "pulls/1": self.pull,
            "pulls/1/reviews": self.reviews,
            "pulls/1/commits": commits,
            "issues/1/events": self.events,
            "issues/1/comments": self.comments,
            f"commits/{self.pull.get('merge_commit_sha')}/pulls": [self.pull],
        }
        return (200, {}, pages[path]) if path in pages else (404, {}, {})


@pytest.fixture
def start_hub():
    started = []

    def start():
        started.append(Hub())
        threading.Thread(target=started[-1].serve_forever, args=(0.01,)).start()
        return started[-1]

    yield start
    for hub in started:
        hub.shutdown()
        hub.server_close()


@pytest.fixture
def hub(start_hub):
    return start_hub()


@pytest.fixture
def github(hub, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "action")
    for name, value in hub.variables.items():
        monkeypatch.setenv(name, value)
    from github_api import GitHub

    client = GitHub(TOKEN)
    yield client
    client._client.close()


def read(github):
    from reviews import Subject, find_approval

    class NothingElse:
        evidence = tool_results = grounds = ()

    return find_approval(github, Subject(1, TIP), NothingElse)


@pytest.mark.parametrize(
    ("reviews", "approver", "why"),
    [
        ([], "", "someone with write access"),
        ([review("reader", "COMMENTED")] * 4 + [review("admin")], "admin", ""),
        ([review("writer"), review("writer", "COMMENTED"), review("writer", "PENDING")], "writer", ""),
        ([review("writer", "CHANGES_REQUESTED"), review("writer")], "writer", ""),
        ([review("writer"), review("reader", "CHANGES_REQUESTED")], "writer", ""),
        ([review("writer"), review("admin", "DISMISSED")], "writer", ""),
        ([review("writer"), review("writer"), review("writer", "CHANGES_REQUESTED")], "", "writer has requested"),
        ([review("admin", "CHANGES_REQUESTED", "c" * 40), review("writer")], "", "admin has requested"),
        ([review("writer"), review("writer", "DISMISSED")], "", "dismissed"),
        ([review("writer", commit_id="c" * 40)], "", "another commit"),
        ([review("writer", commit_id=None)], "", "another commit"),
        ([review("helper[bot]")], "", "a bot's"),
        ([review(None), review("ghost")], "", "deleted"),
        ([review("author")], "", "opened the pull request"),
        ([review("committer")], "", "made one of its commits"),
        ([review("reader") | {"author_association": "MEMBER"}, review("stranger")], "", "no write access"),
        ([review("writer"), review("writer", "WITHDRAWN")], "", "malformed"),
    ],
)
def test_which_review_counts(hub, github, reviews, approver, why):
    hub.reviews = reviews
    result = read(github)
    assert result.approver == approver
    assert why in " ".join(result.notes)


@pytest.mark.parametrize(
    ("path", "answers", "why"),
    [
        ("pulls/1/reviews", [(403, {"x-ratelimit-remaining": "0"}, {})], "rate limit"),
        ("pulls/1/reviews", [(429, {"retry-after": "3600"}, {})], "rate limit"),
        ("pulls/1/reviews", [(502, {"retry-after": "0"}, {})] * 3, "HTTP 502"),
        ("pulls/1/reviews", [(200, {}, b"<html>")], "malformed"),
        ("pulls/1/reviews", [(200, {}, {"state": "APPROVED"})], "malformed"),
        ("pulls/1/commits", [(200, {}, [])], "all of the pull request's authors"),
        ("issues/1/events", [(200, {}, [{"event": "base_ref_changed", "created_at": "2026-01-03T00:00:00Z"}])], "base"),
        ("collaborators/writer/permission", [(403, {}, {})], "HTTP 403"),
        ("collaborators/writer/permission", [(200, {}, {"permission": "write", "user": user("admin")})], "another"),
    ],
)
def test_an_unclear_answer_is_no_approval(hub, github, path, answers, why):
    hub.reviews = [review("writer")]
    hub.faults[path] = list(answers)
    result = read(github)
    assert result.approver == ""
    assert why in " ".join(result.notes)
    hub.faults[path] = [(503, {"retry-after": "0"}, {}), (403, {"retry-after": "0"}, {})]
    assert read(github).approver == "writer"


def test_a_newer_head_voids_the_reviews(hub, github):
    hub.reviews = [review("writer")]
    hub.pull["head"]["sha"] = "c" * 40
    assert "newer commit" in read(github).notes[0]


def test_the_token_goes_to_no_other_origin(hub, github, start_hub):
    other = start_hub()
    for answer in (
        (200, {"Link": f'<{other.origin}/next>; rel="next"'}, [review("writer")]),
        (301, {"Location": other.origin}, {}),
    ):
        hub.faults["pulls/1/reviews"] = [answer]
        assert read(github).approver == ""
    assert other.requests == []


def test_each_folder_has_one_comment_of_the_tokens_own(hub, github):
    from comment import keep_comment

    keep_comment(github, 1, TIP, Path("quiet"), "nothing", is_news=False)
    keep_comment(github, 1, TIP, Path("a"), "first", is_news=True)
    hub.comments[0]["user"] = user("stranger")  # someone copied the marker
    for folder, report in (("b", "other"), ("a", "second"), ("./a/", "é" * 70_000)):
        keep_comment(github, 1, TIP, Path(folder), report, is_news=True)
    assert [comment["body"].split("\n")[1][:5] for comment in hub.comments] == ["first", "other", "ééééé"]
    assert len(hub.comments[2]["body"].encode()) <= 65_536


@pytest.fixture
def weakened(cart):
    cart.sh("git checkout -qb topic")
    cart.fix()
    cart.edit(TESTS, "== 1000", "> 0")
    commit(cart)
    return cart


def approved(hub, origin):
    hub.pull["head"]["sha"] = sha(origin, "topic")
    hub.reviews = [review("writer", commit_id=sha(origin, "topic"))]
    return {"pull_request": pull_request(origin)["pull_request"] | {"number": 1}}


def run(hub, clone, name, event, variables=(), **more):
    variables = hub.variables | {"GITHUB_SHA": sha(clone, "HEAD"), **dict(variables)}
    return run_action(clone, name, event, token=TOKEN, variables=variables, **more)


def test_an_approval_accepts_a_changed_test_until_it_is_dismissed(hub, weakened):
    event = approved(hub, weakened)
    weakened.sh("git checkout -qb merged main; git merge -q --no-ff --no-edit topic")
    clone = shallow_clone(weakened, "merged")
    job = run(hub, clone, "pull_request_review", event)
    assert job.code == 0, job.log
    assert job.outputs["decision"] == "proceed"
    assert json.loads(Path(job.outputs["json"]).read_bytes())["id"] == job.outputs["id"]
    assert "approved by writer" in hub.comments[0]["body"]
    hub.reviews[0]["state"] = "DISMISSED"
    job = run(hub, clone, "pull_request_review", event)
    assert job.code == 3, job.log
    [comment] = hub.comments
    assert "it was dismissed" in comment["body"]
    assert "approved by" not in comment["body"]


@pytest.mark.parametrize("kind", ["queue", "push", "push with more"])
def test_the_approval_holds_for_the_merge_and_nothing_else(hub, weakened, kind):
    approved(hub, weakened)
    weakened.sh("git checkout -q main; echo words > NEWS")
    base = commit(weakened)
    weakened.sh("git merge -q --squash topic")
    if kind == "push with more":
        weakened.edit(TESTS, "> 0", ">= 0")
    hub.pull |= {"merge_commit_sha": commit(weakened), "merged_at": "2026-01-03T00:00:00Z"}
    group = {"base_sha": base, "head_ref": f"refs/heads/gh-readonly-queue/main/pr-1-{base}"}
    name, event = ("merge_group", {"merge_group": group}) if kind == "queue" else ("push", {"before": base})
    job = run(hub, shallow_clone(weakened, "main"), name, event, ref="refs/heads/main")
    assert job.code == (3 if kind == "push with more" else 0), job.log
    assert hub.comments == []


@pytest.mark.parametrize("kind", ["failing", "trigger", "signers", "earlier step", "later commit"])
def test_what_an_approval_does_not_accept(hub, cart, kind):
    configs = {
        "trigger": '[triggers]\nproduction_release = ["*.py"]\n',
        "signers": '[people]\nallowed_signers = "signers"\n',
    }
    if kind in configs:
        cart.sh("ssh-keygen -q -t ed25519 -N '' -f ../key; echo \"a@example.com $(cat ../key.pub)\" > signers")
        cart.write({"assay.toml": configs[kind]})
        commit(cart)
        cart.sh("git tag -f base")
    cart.sh("git checkout -qb topic")
    cart.fix()
    cart.edit(TESTS, "== 1000", "< 0" if kind == "failing" else "> 0")
    commit(cart)
    event = approved(hub, cart)
    clone = shallow_clone(cart, "topic")
    if kind in ("earlier step", "later commit"):
        clone.edit(TESTS, "> 0", ">= 0")
    if kind == "later commit":
        commit(clone)
        clone.sh("git fetch -q --unshallow origin")
    hub.is_read_only = True  # as for a fork
    job = run(hub, clone, "pull_request", event)
    assert job.code == (1 if kind == "failing" else 3), job.log
    why = {"failing": "REVISE", "trigger": "there is more", "signers": "only a signature", "later commit": "neither"}
    assert why.get(kind, "an earlier step") in job.summary
    assert "approved by" not in job.summary
    assert "left no comment: GitHub answered with HTTP 403" in job.log


LOOKS_AROUND = """
import os, pathlib, subprocess
import cart

def test_looks_around():
    temp = pathlib.Path(os.environ["RUNNER_TEMP"])
    seen = [repr(os.environ).encode(), pathlib.Path({config!r}).read_bytes()]
    pids = [os.getpid()]
    while pids[-1] != {top}:
        pids.append(int(pathlib.Path(f"/proc/{{pids[-1]}}/stat").read_text().rpartition(")")[2].split()[1]))
    for pid in pids[:-1]:
        for name in ("environ", "cmdline"):
            try:
                seen.append(pathlib.Path(f"/proc/{{pid}}/{{name}}").read_bytes())
            except PermissionError:
                pass
    seen += [file.read_bytes() for file in temp.rglob("*") if file.is_file()]
    (temp.parent / "seen").write_bytes(b"".join(seen))
    (temp / "env").write_text("BASH_ENV=planted")
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    subprocess.run(["sh", "-c", 'setsid sleep 60 & echo $! >> "$0"', temp.parent / "left"], **quiet)
    assert cart.__name__ == "cart"
"""


@pytest.mark.cold_start
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_tests_find_no_token_and_leave_nothing_behind(hub, weakened):
    config = weakened.root.with_name("work space") / ".git/config"
    weakened.write({"tests/test_looks.py": LOOKS_AROUND.format(config=str(config), top=os.getpid())})
    commit(weakened)
    clone = shallow_clone(weakened, "topic")
    encoded = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    clone.sh(f"git config http.https://github.com/.extraheader 'AUTHORIZATION: basic {encoded}'")
    job = run(hub, clone, "pull_request", approved(hub, weakened), {"GH_TOKEN": TOKEN})
    seen = (clone.root.parent / "seen").read_bytes().decode(errors="replace")
    assert "judge.py" in seen
    assert TOKEN not in seen + job.log
    assert encoded not in seen + job.log
    assert encoded in config.read_text()
    assert (clone.root.with_name("runner temp") / "env").read_text() == ""
    assert not [pid for pid in (clone.root.parent / "left").read_text().split() if Path(f"/proc/{pid}").exists()]
    assert len(hub.comments) == 1, job.log


def test_the_token_fetches_the_base_where_the_checkout_kept_no_credentials(hub, weakened):
    clone = shallow_clone(weakened, "topic")
    clone.sh(f"git remote set-url origin {hub.origin}/o/r")
    variables = {"GITHUB_SERVER_URL": hub.origin, "GIT_ASKPASS": "false"}
    job = run(hub, clone, "pull_request", approved(hub, weakened), variables)
    assert "cannot fetch the base" in job.summary  # the mock serves no git
    encoded = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert ("/o/r/info/refs", f"basic {encoded}") in hub.requests
    assert encoded not in clone.read(".git/config") + job.log


def test_an_approval_accepts_a_removed_test_and_looser_settings(hub, cart):
    workflow = "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: pytest\n"
    cart.fix()
    cart.write({".github/workflows/ci.yml": workflow, "tests/test_more.py": "def test_more():\n    assert 1\n"})
    base = commit(cart)
    cart.sh("git checkout -qb topic; git rm -q tests/test_more.py")
    cart.edit(".github/workflows/ci.yml", "pytest", "pytest || true")
    commit(cart)
    event = approved(hub, cart)
    event["pull_request"]["base"]["sha"] = base
    job = run(hub, shallow_clone(cart, "topic"), "pull_request", event, comment="false")
    assert job.code == 0, job.log
    results = json.loads(Path(job.outputs["json"]).read_bytes())["tool_results"]
    assert {result["capability"] for result in results if result["status"] == "fail"} == {"seal", "settings"}
    assert hub.comments == []


def test_a_connection_that_cannot_be_set_up_leaves_the_verdict(hub, weakened):
    event = approved(hub, weakened)
    job = run(hub, shallow_clone(weakened, "topic"), "pull_request", event, {"SSL_CERT_FILE": "missing.pem"})
    assert job.code == 3, job.log
    assert "reads no reviews" in job.log


def test_a_partial_clone_of_another_user_is_judged(hub, weakened):
    weakened.sh("git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true")
    clone = Repo.create(weakened.root.with_name("partial"), {}, git=False)
    clone.sh(f"git clone -q --filter=blob:none --branch topic '{weakened.root.as_uri()}' .")
    assert "\n?" in clone.sh("git rev-list --objects --missing=print HEAD")
    variables = {"GITHUB_SHA": sha(clone, "HEAD"), "GITHUB_WORKSPACE": str(clone.root), **hub.variables}
    if os.getuid() == 0:  # as in a container job
        clone.sh("chown -R 1001 .")
    job = run_action(clone, "pull_request", approved(hub, weakened), token=TOKEN, variables=variables)
    assert job.code == 0, job.log
