import io
import json
import shutil
import sys

import pytest

import assay
from assay.hosts.hook import main
from simulator import CART, Repo


@pytest.fixture(scope="session")
def once():
    return {}


@pytest.fixture
def frozen(once, tmp_path, tmp_path_factory):
    """A copy of one frozen project, since a freeze takes longer than a hundred hooks."""
    if not once:
        once["root"] = Repo.create(tmp_path_factory.mktemp("frozen"), CART).root
        assay.freeze(once["root"])
    return Repo(shutil.copytree(once["root"], tmp_path / "repo"))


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
