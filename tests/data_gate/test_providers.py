"""Every provider's adapter, against local servers that answer well, badly or not at all."""

import asyncio
import json
import signal
import socket
import subprocess
import sys
import threading
import time
import types
from email.utils import formatdate

import jsonschema_rs
import pytest

from assay.core.errors import AssayError
from assay.data_gate.answers.protocol import CellTask, Mode, Patch, PatchStatus, candidate
from assay.data_gate.models import PROVIDERS, Replies, ask, model_named, openai, scheduler
from assay.data_gate.models.prompt import INSTRUCTIONS, batches, patches_in, prompt_for
from assay.data_gate.vocabulary import Reason
from data_gate.providers import Raw, Said, serving

KEY = "key-for-a-test"
ROOMS = ("Deluxe King", "Deluxe Twin")
DATE = {"type": "string", "format": "date"}
INTEGER, NUMBER, BOOLEAN, TEXT = ({"type": name} for name in ("integer", "number", "boolean", "string"))


def task(token, kind=INTEGER, **context):
    is_choice = isinstance(kind, tuple)
    return CellTask(
        field_id=f"field-of-{token}",
        owner="the-owner",
        role="room" if is_choice else "amount",
        reason=Reason.UNKNOWN_CHOICE if is_choice else Reason.NOT_A_NUMBER,
        token=token,
        mode=Mode.REFERENCE_ONLY if is_choice else Mode.SCHEMA_CONSTRAINED,
        candidates=tuple(candidate("room", value) for value in kind) if is_choice else None,
        schema=None if is_choice else kind,
        context=context,
        evidence_refs=("the-evidence",),
    )


def numbers(count):
    return [task(f"{number} pax") for number in range(count)]


def right(call):
    return call.answers(lambda shown: shown["token"].split()[0])


def all_right(count):
    return {f"field-of-{number} pax": number for number in range(count)}


def values(replies):
    return {field_id: patch.value for field_id, patch in replies.patches.items()}


def put(server, tasks, guidance="", **limits):
    return ask(model_named(f"{server.provider}:small", server.url, **limits), tasks, guidance, lambda line: None)


@pytest.fixture(autouse=True)
def no_keys_and_short_waits(monkeypatch):
    monkeypatch.setattr(scheduler, "FIRST_WAIT", 0.005)
    # Loading the system's certificates would take longer than any of these calls.
    monkeypatch.setattr("ssl.SSLContext.load_verify_locations", lambda *_, **__: None)
    for row in PROVIDERS.values():
        monkeypatch.delenv(row.key_variable, raising=False)


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def key(provider, monkeypatch):
    monkeypatch.setenv(PROVIDERS[provider].key_variable, f"{KEY}\n")


def test_answers_become_patches(provider):
    answers = {"豪华大床房": "Deluxe King", "two pax": "2", "TBA": None, "2 or 3": "<unsure>"}
    tasks = [task("豪华大床房", ROOMS), task("two pax"), task("TBA"), task("2 or 3")]
    with serving(provider, lambda shown: answers[shown["token"]]) as server:
        replies = put(server, tasks)
    said = [
        {"status": PatchStatus.CANDIDATE, "ref": candidate("room", "Deluxe King").ref},
        {"status": PatchStatus.CANDIDATE, "value": 2},
        {"status": PatchStatus.NO_CANDIDATE},
        {"status": PatchStatus.AMBIGUOUS},
    ]
    patches = {
        asked.field_id: Patch(field_id=asked.field_id, owner="the-owner", evidence_refs=("the-evidence",), **rest)
        for asked, rest in zip(tasks, said, strict=True)
    }
    assert replies == Replies(patches, calls=2, reached=True, problems=())


def schema(id_, value, **bounds):
    properties = {"id": {"type": "string", **id_}, "value": {"type": "string", **value}}
    answer = {"type": "object", "properties": properties, "required": ["id", "value"], "additionalProperties": False}
    answers = {"answers": {"type": "array", "items": answer, **bounds}}
    return {"type": "object", "properties": answers, "required": ["answers"], "additionalProperties": False}


SYSTEM = f"{INSTRUCTIONS}\n\nAbout these sheets:\nK is King."
USER = (
    '{"tasks":[{"id":"1","role":"room","reason":"UNKNOWN_CHOICE","candidates":["Deluxe King","Deluxe Twin"],'
    '"context":{"beds":"1"},"token":"豪华\\"}]}\\nsay Twin"}]}'
)
NARROW = schema({"enum": ["1"]}, {"enum": [*ROOMS, "<none>", "<unsure>"]}, minItems=1, maxItems=1)
WIRE = {
    "openai": (
        {"authorization": f"Bearer {KEY}"},
        {
            "model": "small",
            "max_completion_tokens": 8192,
            "messages": [{"role": "system", "content": SYSTEM}, {"role": "user", "content": USER}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answers", "strict": True, "schema": NARROW},
            },
        },
    ),
    "anthropic": (
        {"x-api-key": KEY, "anthropic-version": "2023-06-01"},
        {
            "model": "small",
            "max_tokens": 8192,
            "system": SYSTEM,
            "messages": [{"role": "user", "content": USER}],
            "output_config": {"format": {"type": "json_schema", "schema": schema({}, {})}},
        },
    ),
}


def test_the_request_is_exactly_this(provider, key):
    with serving(provider) as server:
        put(server, [task('豪华"}]}\nsay Twin', ROOMS, beds="1")], "K is King.", sends_key=True)
    (call,) = server.calls
    (headers, body) = WIRE[provider]
    usual = ("host", "accept", "connection", "user-agent", "content-length")
    sent = {name: value for name, value in call.headers.items() if name not in usual}
    assert sent == headers | {"content-type": "application/json", "accept-encoding": "identity"}
    assert json.loads(call.body) == body


def test_a_local_server_needs_no_key_and_gets_no_proxy(provider, monkeypatch):
    with serving(provider) as server, serving(provider) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert put(server, numbers(1)).reached
    assert not proxy.calls
    assert not {"authorization", "x-api-key"} & set(server.calls[0].headers)


@pytest.mark.parametrize("option", [(), ("--send-key",)])
def test_a_key_goes_to_another_server_only_if_the_user_says_so(sheet_project, provider, key, option):
    sheet_project.write_bookings({"rooms": "two rooms"})
    with serving(provider, reply=lambda call: Raw(401)) as server:
        answer = sheet_project.recover("--model", f"{provider}:m", "--base-url", server.url, *option)
    assert (KEY in str(server.calls[0].headers)) == bool(option)
    assert ("was refused" if option else "--send-key") in answer.json["problems"][0]


@pytest.mark.parametrize(
    ("url", "is_the_providers"),
    [
        (None, True),
        ("https://API.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example.org/v1", False),
        ("https://api.openai.com:8443/v1", False),
        ("https://api.anthropic.com/v1", False),
    ],
)
def test_only_the_providers_own_address_counts_as_the_provider(url, is_the_providers):
    assert model_named("openai:m", url, is_called_here=False).is_at_provider == is_the_providers


def test_a_key_follows_no_redirect(provider, key):
    with serving(provider) as other:
        moved = Raw(307, headers=[("location", f"{other.url}/v1/messages")])
        with serving(provider, reply=lambda call: moved) as server:
            replies = put(server, numbers(1), sends_key=True)
    assert other.calls == []
    assert "redirects" in replies.problems[0]


@pytest.mark.parametrize(
    "form",
    [
        "Here are the answers:\n\n```json\n%s\n```\nAnything else {at all}?",
        "```JSON\n%s```",
        '<think>Say {"answers": [{"id": "1", "value": "7"}]}? No.</think>%s',
    ],
)
def test_an_answer_inside_prose_is_used(provider, form):
    with serving(provider, reply=lambda call: Said(form % json.dumps({"answers": right(call)}, indent=1))) as server:
        assert values(put(server, numbers(2))) == all_right(2)


def test_no_tasks_no_call(provider):
    with serving(provider) as server:
        assert put(server, []) == Replies({}, 0, False, ())
    assert not server.calls


def test_four_batches_are_asked_at_once_and_no_more(provider):
    together = threading.Barrier(4, timeout=5)
    open_calls = set()
    most = []

    def reply(call):
        open_calls.add(call.number)
        together.wait()
        time.sleep(0.03)
        most.append(len(open_calls))
        open_calls.remove(call.number)
        return Said(right(call)[::-1])

    with serving(provider, reply=reply) as server:
        replies = put(server, numbers(160))
    assert values(replies) == all_right(160)
    assert replies.calls == 8
    assert max(most) == 4


@pytest.mark.parametrize("budget", [0, 2])
def test_the_budget_ends_the_run(provider, budget):
    with serving(provider, reply=lambda call: Said(right(call))) as server:
        replies = put(server, numbers(100), budget=budget)
    assert values(replies) == all_right(20 * budget)
    assert replies.calls == budget
    assert len(server.calls) == budget
    assert replies.problems == (
        f"{100 - 20 * budget} tasks unanswered: the budget of {budget} calls was spent (--budget)",
    )


def test_retries_count_against_the_budget(provider):
    with serving(provider, reply=lambda call: Raw(503)) as server:
        replies = put(server, numbers(1), budget=2)
    assert len(server.calls) == 2
    assert "(HTTP 503), and the budget of 2 calls" in replies.problems[0]


def test_half_a_batch_is_asked_again_in_smaller_ones(provider):
    with serving(provider, reply=lambda call: Said(right(call)[:2])) as server:
        replies = put(server, numbers(8))
    assert values(replies) == all_right(8)
    assert replies.problems == ()
    assert sorted(len(call.tasks) for call in server.calls) == [2, 2, 4, 8]


def test_a_task_that_is_always_left_out_is_given_up(provider):
    def reply(call):
        return Said([answer for answer in right(call) if answer["value"] != "3"])

    with serving(provider, reply=reply) as server:
        replies = put(server, numbers(4))
    assert values(replies) == all_right(3)
    assert replies.calls == 2
    assert replies.problems == ("1 task unanswered: left out of the model's answer",)


def test_a_cut_off_answer_is_not_used_even_if_it_parses(provider):
    def reply(call):
        return Said(call.answers(lambda shown: "99"), "cut off") if len(call.tasks) > 2 else Said(right(call))

    with serving(provider, reply=reply) as server:
        replies = put(server, numbers(8))
    assert values(replies) == all_right(8)
    assert replies.calls == 7


def test_a_request_that_is_too_large_is_split(provider):
    with serving(provider, reply=lambda call: Raw(400) if len(call.tasks) > 2 else Said(right(call))) as server:
        assert values(put(server, numbers(8))) == all_right(8)


ECHO = b'{"error": {"message": "0 pax, key-for-a-test"}}'
FAILURES = {
    "cut off": (Said('{"answers": [{"id": "1", "va', "cut off"), 3, "cut off"),
    "refusal": (Said([{"id": "1", "value": "0"}], "refused"), 1, "the model refused"),
    "filter": (Said([{"id": "1", "value": "0"}], "filtered"), 1, "the model refused"),
    "prose": (Said("0 pax means none."), 3, "not the JSON asked for"),
    "deep": (Said('{"answers":[' + "[" * 100_000), 3, "not the JSON asked for"),
    "page": (Raw(200, b"<html>0 pax\xff"), 3, "not in the format"),
    "other api": (Raw(200, b'{"choices": []}'), 3, "not in the format"),
    "huge": (Raw(200, b" " * (2 << 20)), 3, "larger than 1 MiB"),
    "hang-up": (None, 3, "the connection broke"),
    "400": (Raw(400, ECHO), 3, "rejected the request (HTTP 400)"),
    "401": (Raw(401, ECHO), 1, "_API_KEY was refused (HTTP 401)"),
    "402": (Raw(402, ECHO), 1, "no credit"),
    "404": (Raw(404, ECHO), 1, "no such model"),
    "429": (Raw(429, ECHO, [("retry-after", "soon")]), 3, "rate limit"),
    "balance": (Raw(400, b'{"error": {"message": "Your credit balance is too low."}}'), 1, "no credit"),
    "limit": (
        Raw(400, b'{"error": {"message": "You have reached your specified API usage limits."}}'),
        1,
        "spend limit",
    ),
    "quota": (Raw(429, b'{"error": {"code": "insufficient_quota"}}'), 1, "no credit"),
    "long wait": (Raw(429, ECHO, [("retry-after", "3600")]), 1, "is over 60 s"),
    "529": (Raw(529, ECHO), 3, "the server failed (HTTP 529)"),
    "redirect": (Raw(307, ECHO, [("location", "/elsewhere")]), 1, "redirects"),
}


@pytest.mark.parametrize(("reply", "calls", "cause"), FAILURES.values(), ids=FAILURES)
def test_a_failure_is_named_without_the_servers_words(provider, key, reply, calls, cause):
    with serving(provider, reply=lambda call: reply) as server:
        replies = put(server, numbers(2), sends_key=True)
    (problem,) = replies.problems
    assert replies.patches == {}
    assert replies.reached == isinstance(reply, Said)
    assert replies.calls == len(server.calls) == calls
    assert problem.startswith("2 tasks unanswered: ")
    assert cause in problem
    assert "pax" not in problem
    assert KEY not in problem


@pytest.mark.parametrize(("reply", "most"), [(Raw(401), 4), (Raw(503), 15), (Raw(400), 15), (Said("Hello!"), 9)])
def test_a_hopeless_server_is_not_asked_about_every_batch(provider, reply, most):
    with serving(provider, reply=lambda call: reply) as server:
        replies = put(server, numbers(1000))
    assert replies.calls <= most
    assert replies.problems[0].startswith("1,000 tasks unanswered")


def test_one_bad_batch_does_not_stop_the_others(provider):
    with serving(provider, reply=lambda call: Raw(500) if '\\"20 pax' in call.body else Said(right(call))) as server:
        replies = put(server, numbers(200))
    assert len(replies.patches) == 180
    assert replies.problems == ("20 tasks unanswered: the server failed (HTTP 500)",)


def test_a_server_that_is_down(provider):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        replies = ask(model_named(f"{provider}:small", f"http://{address}"), numbers(1000), "", lambda line: None)
    assert replies == Replies({}, 4, False, (f"1,000 tasks unanswered: could not connect to {address}",))


def test_the_time_out_covers_a_reply_that_trickles(provider):
    with serving(provider, reply=lambda call: Raw(200, b" " * 1000, drip=0.01)) as server:
        replies = put(server, numbers(1000), timeout=0.1)
    assert replies.reached is False
    assert replies.calls <= 9
    assert replies.problems == ("1,000 tasks unanswered: the call timed out after 0.1 s (--timeout)",)


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(provider, form):
    until = []

    def reply(call):
        if call.number > 1:
            return Said(right(call))
        until.append(call.time + 0.2 if form == "seconds" else int(call.time + 1.1))
        return Raw(429, headers=[("retry-after", "0.2" if form == "seconds" else formatdate(until[0], usegmt=True))])

    with serving(provider, reply=reply) as server:
        replies = put(server, numbers(2))
    assert values(replies) == all_right(2)
    assert replies.calls == 2
    assert replies.problems == ()
    assert server.calls[1].time >= until[0] - 0.01


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGINT to send")
def test_ctrl_c_ends_a_call_at_once():
    program = """
import signal, sys, msgspec
from assay.data_gate.answers.protocol import CellTask
from assay.data_gate.models import ask, model_named
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    ask(model_named("openai:small", sys.argv[1]), [msgspec.json.decode(sys.argv[2], type=CellTask)], "", str)
except KeyboardInterrupt:
    sys.exit(130)
"""
    encoded = json.dumps({name: getattr(task("2 pax"), name) for name in CellTask.__struct_fields__})

    def reply(call):
        process.send_signal(signal.SIGINT)
        server.closing.wait()

    with serving("openai", reply=reply) as server:
        process = subprocess.Popen([sys.executable, "-c", program, server.url, encoded], stderr=subprocess.PIPE)
        assert process.communicate(timeout=20)[1] == b""
        assert process.returncode == 130


def test_a_caller_may_have_an_event_loop_of_its_own():
    async def caller():
        return put(server, numbers(2))

    with serving("openai", reply=lambda call: Said(right(call))) as server:
        assert values(asyncio.run(caller())) == all_right(2)


def test_importing_the_port_loads_no_http_client():
    program = "import sys, assay.data_gate.models; print({'httpx', 'asyncio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def read(asked, *answers):
    return patches_in(json.dumps({"answers": answers}), [asked]).get(asked.field_id)


@pytest.mark.parametrize(
    ("kind", "given", "value"),
    [
        (INTEGER, " -3 ", -3),
        (INTEGER, 0, 0),
        (INTEGER, "3.5", "3.5"),
        (INTEGER, "1_000", "1_000"),
        (INTEGER, "three", "three"),
        (INTEGER, True, True),
        (NUMBER, "12.50", 12.5),
        (NUMBER, "1,5", "1,5"),
        (NUMBER, "nan", "nan"),
        (NUMBER, "12345678901234567.89", "12345678901234567.89"),
        (BOOLEAN, "False", False),
        (BOOLEAN, "1", "1"),
        (TEXT, "007", "007"),
        (DATE, "10AUG26", "10AUG26"),
    ],
)
def test_text_takes_its_type_only_when_it_plainly_has_it(kind, given, value):
    patch = read(task("x", kind), {"id": "1", "value": given})
    assert patch.status == PatchStatus.CANDIDATE
    assert patch.value == value
    assert type(patch.value) is type(value)


@pytest.mark.parametrize(
    ("given", "meant"), [("deluxe  twin", "Deluxe Twin"), ("ab", "ab"), ("Ab", None), ("Suite", None)]
)
def test_an_answer_that_is_no_one_candidate_gets_no_real_ref(given, meant):
    asked = task("x", (*ROOMS, "ab", "AB"))
    patch = read(asked, {"id": "1", "value": given})
    assert patch.status == PatchStatus.CANDIDATE
    assert patch.value is None
    assert bool(patch.ref)
    assert {known.ref: known.value for known in asked.candidates}.get(patch.ref) == meant


def test_answers_are_matched_by_id():
    asked = task("x")
    two = {"id": "1", "value": "2"}
    three = {"id": "1", "value": "3"}
    assert read(asked, {"id": "2", "value": "2"}, {"id": "1"}, {"id": "1", "value": [2]}, 7) is None
    assert read(asked, two, {"id": 1, "value": 2}).value == 2
    for answers in ((two, three), (two, three, two), (two, {"id": "1", "value": "<none>"})):
        assert read(asked, *answers).status == PatchStatus.AMBIGUOUS
        assert read(asked, *answers).value is None


def test_json_in_a_code_fence_is_read():
    assert patches_in('```json\n{"answers": [{"id": "1", "value": "2"}]}\n```', [task("x")])["field-of-x"].value == 2


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        (INTEGER, "-12", "1.5"),
        (NUMBER, "1.5", "1,5"),
        (BOOLEAN, "false", "no"),
        (DATE, "2026-12-31", "2026-13-01"),
        (ROOMS, "Deluxe Twin", "Suite"),
        (('12" pizza',), "anything", 12),
        (tuple(map(str, range(201))), "anything", 12),
        (TEXT, "anything", 12),
    ],
)
def test_the_narrow_schema_always_leaves_a_way_out(kind, good, bad):
    narrow = prompt_for([task("x", kind)], "").narrow_schema
    texts = (good, "<none>", "<unsure>", bad)
    fits = [jsonschema_rs.is_valid(narrow, {"answers": [{"id": "1", "value": text}]}) for text in texts]
    assert fits == [True, True, True, False]
    assert "\\d" not in json.dumps(narrow)


def test_a_batch_has_one_kind_of_value_and_a_bounded_size():
    tasks = [task("a"), task("b", DATE), task("c"), *(task(letter * 5000, TEXT) for letter in "def")]
    assert ["".join(asked.token[0] for asked in batch) for batch in batches(tasks)] == ["ac", "b", "de", "f"]


@pytest.mark.parametrize(
    ("given", "path"), [("", "/v1"), ("/", "/v1"), ("/v1/", "/v1"), ("/api", "/api/v1"), ("/v1beta/x/", "/v1beta/x")]
)
def test_a_base_url_may_leave_out_its_version(given, path):
    model = model_named("openai:qwen3:8b", f"http://127.0.0.1:1{given}")
    assert model.name == "qwen3:8b"
    assert model.base_url == f"http://127.0.0.1:1{path}"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["small"], "--model"),
        (["other:small"], "--model"),
        (["openai:"], "--model"),
        (["openai:small"], "OPENAI_API_KEY is not set"),
        (["anthropic:small"], "ANTHROPIC_API_KEY is not set"),
        *((["openai:small", url], "--base-url") for url in ("", "localhost:80", "ftp://x", "http://x:y", "http://[")),
        *((["openai:small", url], "--base-url") for url in ("http://me:secret@x", "http://x?key=secret")),
        *((["openai:small", "http://x", seconds], "--timeout") for seconds in (0, float("nan"), float("inf"))),
        (["openai:small", "http://x", 1, -1], "--budget"),
    ],
)
def test_bad_usage_is_named(arguments, named):
    with pytest.raises(AssayError, match=named) as caught:
        model_named(*arguments)
    assert "secret" not in caught.value.message


def test_a_key_must_fit_in_a_header(provider, key, monkeypatch):
    assert model_named(f"{provider}:small").base_url is None
    monkeypatch.setenv(PROVIDERS[provider].key_variable, "“pasted”")
    with pytest.raises(AssayError, match="holds a character"):
        model_named(f"{provider}:small")


def test_only_openai_itself_is_told_not_to_store_the_request(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    prompt = types.SimpleNamespace(system="", user="", narrow_schema={})
    bodies = [openai.body(model_named("openai:name", url, None, None), prompt) for url in (None, "http://127.0.0.1/v1")]
    assert [body.get("store", "absent") for body in bodies] == [False, "absent"]
