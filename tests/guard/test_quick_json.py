"""The hook's JSON is the standard library's, without its import."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.guard import quick_json

plain = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(st.characters())
values = st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


@settings(max_examples=50)
@given(values)
def test_it_reads_and_writes_what_json_does(value):
    text = json.dumps(value)
    assert quick_json.dumps(value) == text
    assert quick_json.loads(f" {text}\n".encode()) == json.loads(text)


@pytest.mark.parametrize("text", ["", "{", "{} x", '{"a": "\n"}', "[1,]"])
def test_it_refuses_what_json_does(text):
    with pytest.raises(json.JSONDecodeError):
        quick_json.loads(text)


def test_other_encodings_are_read_too():
    assert quick_json.loads('{"a": "é"}'.encode("utf-16")) == {"a": "é"}


def test_a_tool_call_is_allowed_without_loading_json(cart):
    payload = json.dumps(cart.event("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}))
    command = [sys.executable, "-P", "-X", "importtime", "-m", "assay", "hook", "claude"]
    answer = subprocess.run(command, input=payload, cwd=cart.root, capture_output=True, text=True, check=True)
    assert "assay.guard.quick_json" in answer.stderr
    assert "json.decoder" not in answer.stderr
