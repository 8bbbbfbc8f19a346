"""Notifications, to receivers on loopback that check them as the real ones are documented to."""

import base64
import hashlib
import hmac
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import assay
from server.running_server import RunningServer, escalating

pytestmark = pytest.mark.team
KEY = b"a key of twenty-four byte"
MARKUP = "<!channel> <at id=all></at> *now* & [a](https://example.com)"


class Hook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers = []
        self.got = queue.Queue()

    def next(self):
        return self.got.get(timeout=60)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        status, answer = self.server.answers.pop(0) if self.server.answers else (200, b'{"code": 0}')
        self.send_response(status)
        self.send_header("content-length", len(answer))
        self.end_headers()
        self.wfile.write(answer)
        self.server.got.put((self.headers, body))

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    with Hook() as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{running.server_port}/private-path")
        monkeypatch.setenv("HOOK_KEY", "whsec_" + base64.b64encode(KEY).decode())
        yield running
        running.shutdown()


def configured(project, shape, more='secret_env = "HOOK_KEY"'):
    return project({"assay.toml": f'[[server.webhooks]]\nurl_env = "HOOK"\nformat = "{shape}"\n{more}\n'})


def mac(key, message):
    return base64.b64encode(hmac.new(key, message, hashlib.sha256).digest()).decode()


def test_json_is_signed_and_retried_under_one_id_and_the_decision_stands(project, hook, either_store):
    repo = configured(project, "json")
    hook.answers = [(500, b""), (429, b"")]
    with RunningServer(repo) as server:
        decision = assay.arbitrate(escalating(MARKUP, severity="P0"), repo.root)
        before = repo.assay("ledger", "export").out
        for headers, body in (hook.next(), hook.next(), hook.next()):
            signed = f"msg_{decision.id}.{headers['webhook-timestamp']}.".encode() + body
            assert headers["webhook-id"] == f"msg_{decision.id}"
            assert headers["webhook-signature"] == f"v1,{mac(KEY, signed)}"
        data = json.loads(body)["data"]
        assert data["conflict"] == MARKUP
        assert data["severity"] == "P0"
        assert data["project"] == "repo"
        assert server.person().get(data["url"]).status_code == 200
        assert "HTTP 500" in server.log
        assert "private-path" not in server.log
    assert repo.assay("ledger", "export").out == before


def test_neither_a_notice_nor_its_page_has_a_secret(project, hook, monkeypatch):
    monkeypatch.setenv("SHOP_PASS", secret := "Hs62mPq9vXe41RdB")
    with RunningServer(repo := configured(project, "json")) as server:
        assay.arbitrate(escalating(f"May {secret} stay?"), repo.root)
        data = json.loads(hook.next()[1])["data"]
        assert data["conflict"] == "May [redacted] stay?"
        assert secret not in server.person().get(data["url"]).raise_for_status().text


def test_slack_gets_plain_text(project, hook):
    with RunningServer(repo := configured(project, "slack", "")):
        assay.arbitrate(escalating(MARKUP + "&" * 900), repo.root)
        message = json.loads(hook.next()[1])
    texts = [block["text"] for block in message["blocks"]]
    assert [block["type"] for block in texts if "&lt;!channel&gt;" in block["text"]] == ["plain_text"]
    assert "<!channel>" not in str(message)
    assert max(len(block["text"]) for block in texts) <= 3000


def test_feishu_gets_a_signed_card_again_after_a_refusal_with_status_200(project, hook, monkeypatch):
    monkeypatch.setenv("HOOK_KEY", "plain-secret")
    hook.answers = [(200, b'{"code": 11232, "msg": "frequency limited"}')]
    with RunningServer(repo := configured(project, "feishu")):
        assay.arbitrate(escalating(MARKUP), repo.root)
        hook.next()
        message = json.loads(hook.next()[1])
    assert message["sign"] == mac(f"{message['timestamp']}\nplain-secret".encode(), b"")
    assert message["card"]["elements"][0]["text"] == {"tag": "plain_text", "content": MARKUP}


def test_each_escalation_is_told_once_across_a_restart_and_a_refused_one_holds_up_no_other(project, hook):
    def told():
        return json.loads(hook.next()[1])["data"]["conflict"]

    repo = configured(project, "json")
    assay.arbitrate(escalating("before there was a webhook"), repo.root)
    with RunningServer(repo):
        assay.arbitrate(escalating("it only holds") | {"triggers": []}, repo.root)
        for conflict in ("first", "first", "second"):
            assay.arbitrate(escalating(conflict), repo.root)
        assert told() == "first"
        assert told() == "second"
        hook.answers = [(503, b"")] * 9
        assay.arbitrate(escalating("under way at the stop"), repo.root)
        assert told() == "under way at the stop"
    assay.approve(assay.arbitrate(escalating("answered"), repo.root).id, repo.root, reason="seen")
    assay.arbitrate(escalating("while it was down"), repo.root)
    hook.answers = [(404, b"")] * 3
    hook.got = queue.Queue()
    with RunningServer(repo):
        assert [told() for _ in range(4)] == [*["under way at the stop"] * 3, "while it was down"]


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ("json", {"HOOK": ""}, "HOOK, which is not set"),
        ("json", {"HOOK": "hooks"}, "does not hold a webhook's address"),
        ("json", {"HOOK_KEY": "whsec_?"}, "not base64"),
        ("slack", {}, "Slack checks no signature"),
        ("teams", {}, "feishu"),
    ],
)
def test_a_webhook_that_cannot_work_stops_the_start(project, hook, monkeypatch, shape, settings, message):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    answer = configured(project, shape).assay("server", "start", "--port", "0")
    assert answer.code == 2, answer.err
    assert message in answer.err, answer.err
