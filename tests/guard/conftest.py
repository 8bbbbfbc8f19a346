import io
import json
import sys

import pytest

from assay.hosts.hook import main
from simulator import CART


@pytest.fixture
def frozen(frozen_copy):
    """A copy, since a freeze takes longer than a hundred hooks."""
    return frozen_copy(CART)


@pytest.fixture
def ask(monkeypatch, capfd):
    """The code with which the hook refuses a tool call, or nothing. It runs in this process, for speed."""

    def ask(repo, tool, /, **arguments):
        payload = repo.event("PreToolUse", tool_name=tool, tool_input=arguments)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode())))
        monkeypatch.chdir(repo.root)
        code = main("claude")
        out, err = capfd.readouterr()
        assert code == (2 if err else 0)
        assert out == ""
        assert "cannot be checked" not in err or "than" in err, err
        return err.partition(":")[0]

    return ask
