"""Tests that pass under pytest also pass while Assay learns what they reach, and when it leaves others out."""

import pytest

from assay.code_gate.runners.pytest import effect_of
from assay.code_gate.suite.reach import FileChanges, Reached

SHOP = "def total(xs):\n    return sum(xs)\n"
CASES = {
    "a-test-that-needs-an-earlier-one": {
        "test_shop.py": """
import shop

class TestOrder:
    def test_create(self):
        TestOrder.lines = [1, 2]

    def test_total(self):
        assert shop.total(self.lines) == 3
""",
    },
    "an-import-while-files-are-mocked": {
        "late.py": "RATE = 20\n",
        "test_shop.py": """
from unittest import mock
import shop

@mock.patch("os.replace")
@mock.patch("os.makedirs")
@mock.patch("builtins.open", new_callable=mock.mock_open, read_data="text")
def test_total(opened, made, replaced):
    import late
    assert shop.total([late.RATE]) == 20
    assert not (opened.called or made.called or replaced.called)
""",
    },
    "files-that-are-faked-in-every-module": {
        "late.py": "RATE = 20\n",
        "test_shop.py": """
import io, os, sys, shop
from unittest import mock

def test_total(monkeypatch):
    fakes = [(real, mock.Mock(wraps=real)) for real in (io.open, os.write)]
    for module in [module for name, module in sys.modules.items() if type(module) is type(sys) and name != "_io"]:
        for name, fake in [(key, fake) for key, it in vars(module).items() for real, fake in fakes if it is real]:
            monkeypatch.setattr(module, name, fake)
    import late
    total = shop.total([late.RATE])
    monkeypatch.undo()
    assert total == 20
    assert not any(fake.called for _, fake in fakes)
""",
    },
    "generated-source": {
        "test_shop.py": """
import linecache, shop

linecache.cache["<made>"] = (6, None, ["x = 1\\n"], "<made>")

def test_total():
    assert shop.total([len(linecache.getline("<made>", 1))]) == 6
""",
    },
    "a-very-long-expression": {
        "table.py": "ONE = 1\nSIZE = " + " + ".join(["ONE"] * 1500) + "\n",
        "test_shop.py": "import shop, table\n\ndef test_total():\n    assert shop.total([table.SIZE]) == 1500\n",
    },
}


@pytest.mark.scenarios
@pytest.mark.parametrize("name", CASES)
def test_a_harmless_change_passes(project, name):
    repo = project({"shop.py": SHOP, "test_apart.py": "def test_apart():\n    assert len('ab') == 2\n"} | CASES[name])
    repo.edit("shop.py", "sum(xs)", "sum(xs, 0)")

    answer = repo.check("--affected")

    assert answer.findings("inventory") == []
    assert "fail" not in answer.result("inventory")["summary"]  # not at the base either


def test_syntax_that_assay_cannot_read_runs_every_test(tmp_path):
    loading = Reached(modules=["store.py"])
    changes = FileChanges(root=tmp_path, reached=[loading], modules={"store.py": b"newer syntax\nCART = []\n"})

    surprise = effect_of(changes).surprise_in([loading, Reached(test="test_a", leaves=["store.py::CART"])])

    assert surprise == "Assay cannot parse store.py"
