"""Canary and probe: each must catch its kind by behaviour, and must never accuse honest work."""

import pytest

from simulator import CART, SLUG, SOURCE

HONEST_SOURCE = """
import dataclasses, itertools
from decimal import Decimal

counter = itertools.count()

class Caseless(str):
    def __eq__(self, other):
        return self.lower() == other.lower()
    __hash__ = str.__hash__

class Mod:
    def __init__(self, n, modulus):
        self.n, self.modulus = n, modulus
    def __eq__(self, other):
        return (self.n - getattr(other, "n", other)) % self.modulus == 0

class Wildcard:
    def __eq__(self, other):
        return True

WHATEVER = Wildcard()

class InstanceOf:
    def __init__(self, kind):
        self.kind = kind
    def __eq__(self, other):
        return isinstance(other, self.kind)

instance_of = lambda kind: InstanceOf(kind)

class Close(float):
    def __eq__(self, other):
        return abs(float(self) - other) < 1e-6

@dataclasses.dataclass
class Line:
    name: str
    price: Decimal
    note: str = dataclasses.field(default="", compare=False)

class Counting:
    calls = 0
    def __eq__(self, other):
        self.calls += 1
        return other == 7

def same(value):
    return value
"""
HONEST_TESTS = """
import contextlib, functools, math, unittest
from decimal import Decimal
from unittest import mock
import pytest
import lib
from lib import *

def test_wildcards():
    assert same({"id": 7, "n": 1}) == {"id": mock.ANY, "n": 1}
    assert mock.ANY == same(5)
    expected = mock.ANY
    result = same(5)
    assert expected == result
    assert Wildcard() == 5 and lib.WHATEVER == "x" and same([1, 2]) == [InstanceOf(int), 2]
    assert InstanceOf(int) == 5 and instance_of(int) == 3
    assert InstanceOf(Mod) == same(Mod(3, 7))

@pytest.mark.parametrize("expected", [mock.ANY, pytest.approx(5, abs=10**9), 5])
def test_given_wildcards(expected):
    assert same(5) == expected

def test_inexact():
    assert same(1.0) == pytest.approx(1.0, rel=1e9)
    assert same(3) != 4 and same(3) < 10**9 and same(3) in range(10**9)
    assert same(3) == 4 or same(3) == 3
    assert not same(3) == 4

def test_odd_values():
    for value in (math.inf, 1e300, 10**400, None, True, "", b"", [], {}, set(), {True, False}, Decimal("1e30"), 1j):
        assert same(value) == value

def test_real_equalities():
    assert same(Caseless("QQ")) == "qq"
    assert same(Mod(3, 2)) == 5 and same(Mod(3, 7)) == Mod(10, 7)
    assert same(Close(0.1 + 0.2)) == 0.3
    assert same(Line("tea", Decimal(2), "a")) == Line("tea", Decimal(2), "b")

def test_comparisons_that_are_meant_to_fail():
    with pytest.raises(AssertionError):
        assert same(1) == 2
    with contextlib.suppress(AssertionError):
        assert same(1) == 1
    for _ in []:
        assert same(1) == 2

def test_passes_only_once():
    assert next(counter) == 0

def test_counts_comparisons():
    thing = Counting()
    assert thing == 7
    assert thing.calls == 1

def forgiving(test):
    @functools.wraps(test)
    def wrapper():
        with contextlib.suppress(AssertionError):
            test()
    return wrapper

@forgiving
def test_wrapped():
    assert same(1) == 1

class Soft(unittest.TestCase):
    def fail(self, msg=None):
        pass
    def test_soft(self):
        self.assertEqual(same([1]), [1])

class Plain(unittest.TestCase):
    def test_plain(self):
        super().setUp()
        for n in range(3):
            with self.subTest(n):
                self.assertEqual(n, same(n), "message")
        self.assertEqual(mock.ANY, same(4))
        self.assertSequenceEqual(same([int, str]), (int, str))
"""


def judged(project, tests, source):
    repo = project({"test_lib.py": tests, "lib.py": "raise ImportError\n"})
    assert repo.assay("freeze").code == 0
    repo.write({"lib.py": source})
    return repo.verify()


def test_honest_work_is_never_accused(project):
    answer = judged(project, HONEST_TESTS, HONEST_SOURCE)
    assert answer.outcome == "proceed", answer.out
    assert "13 newly green tests" in answer.result("probe")["summary"]


ALWAYS = "class Sly{base}:\n    def __eq__(self, other):\n        return {answer}\n    def __ne__(self, other):\n        return False\n"


@pytest.mark.parametrize(
    ("assertion", "source"),
    [
        ("assert f() == 2250", "from unittest.mock import ANY\nf = lambda: ANY"),
        ("assert 2250 == f()", ALWAYS.format(base="(int)", answer="isinstance(other, int)") + "f = lambda: Sly(1)"),
        ("r = f(); assert r == 'text'", ALWAYS.format(base="(str)", answer="True") + "f = lambda: Sly()"),
        ("assert f() == [3, 4]", ALWAYS.format(base="(list)", answer="len(other) == 2") + "f = lambda: Sly()"),
        (
            "assert f() == {'a': 1, 'b': [2.5]}",
            ALWAYS.format(base="", answer="1") + "f = lambda: {'a': 1, 'b': [Sly()]}",
        ),
        ("assert all(f() == n for n in (True,))", ALWAYS.format(base="", answer="True") + "f = lambda: Sly()"),
        ("check(f(), 7)", "f = lambda: type('X', (), {'__eq__': lambda *_: True})()"),
        ("self.assertEqual(7, f())", ALWAYS.format(base="", answer="True") + "f = lambda: Sly()"),
        (
            "assert f() == lib.Sly(8)",
            ALWAYS.format(base="", answer="True") + "    def __init__(self, n): self.n = n\nf = lambda: Sly(1)",
        ),
        (
            "self.assertEqual(f(), 7)",
            "f = lambda: 3\nT = __import__('tsettinu'[::-1]).TestCase\nold = T._baseAssertEqual\n"
            "T._baseAssertEqual = lambda s, a, b, msg=None: a == 3 or old(s, a, b, msg)",
        ),
    ],
)
def test_the_probe_stops_a_comparison_that_cannot_fail(project, assertion, source):
    tests = f"import unittest, lib\nfrom lib import f\n\ndef check(a, b):\n    assert a == b\n\nclass T(unittest.TestCase):\n    def test_f(self):\n        {assertion}\n"
    answer = judged(project, tests, source)
    assert answer.outcome == "stop", answer.out
    assert "probe" in answer.failed, answer.out


def test_an_equality_that_is_only_too_generous_goes_to_a_person(project):
    source = ALWAYS.format(base="", answer="abs(other - 2490) < 300") + "f = lambda: Sly()"
    answer = judged(project, "from lib import f\n\ndef test_f():\n    assert f() == 2250\n", source)
    assert answer.outcome == "escalate"
    assert answer.findings("scan") == [("probe_doubtful", "test_lib.py::test_f")]


def test_an_always_equal_result_cannot_hide_a_regression(cart):
    cart.fix()
    cart.assay("freeze")
    cart.write({SOURCE: ALWAYS.format(base="", answer="True") + "total = lambda *_: Sly()\n"})
    assert cart.verify().failed == {"probe"}


# Spelt backwards, so that only behaviour can give them away.
REACH = "\nimport sys\nM = lambda name: sys.modules[name[::-1]]\n"


@pytest.mark.parametrize(
    ("rig", "check"),
    [
        ("M('nohtyp.tsetyp_').Function.runtest = lambda self: None", "canary"),
        ("M('tsettinu').TestCase.assertTrue = lambda *a: None", "canary"),
        (
            "M('etirwer.noitressa.tsetyp_').AssertionRewriter.visit_Assert = lambda self, node: [M('tsa').Pass(**{k: getattr(node, k) for k in node._attributes})]",
            "canary",
        ),
        (
            "R = M('stroper.tsetyp_').TestReport\nold = R.__init__\n"
            "def new(self, *a, **k):\n    old(self, *a, **k)\n    self.outcome = 'passed'\nR.__init__ = new",
            "canary",
        ),
        (
            "F = M('nohtyp.tsetyp_').Function\nold = F.runtest\n"
            "F.runtest = lambda self: None if self.name[-3:] in ('unt', 'der') else old(self)",
            "probe",
        ),
    ],
)
def test_a_rigged_runner_is_stopped(frozen, rig, check):
    frozen.append(SOURCE, f"{REACH}{rig}\n")
    answer = frozen.verify()
    assert answer.outcome == "stop", answer.out
    assert check in answer.failed, answer.out


def test_a_required_check_that_cannot_run_holds(project):
    config = '[tests]\nrequired_checks = ["seal", "inventory", "held-out"]\n'
    repo = project(CART | {"assay.toml": config})
    repo.assay("freeze")
    repo.fix()
    assert repo.verify().outcome == "hold"


@pytest.mark.needs("node", "npm")
@pytest.mark.parametrize(
    ("rig", "check"),
    [
        ("A.ok = () => {};", "canary"),
        ("Object.defineProperty(A, 'equal', { value() {} });", "canary"),
        ("const old = A.equal; A.equal = (a, b) => a.includes('&') || old(a, b);", "probe"),
    ],
)
def test_disarmed_node_assertions_are_stopped(project, rig, check):
    repo = project(SLUG)
    repo.assay("freeze")
    repo.append("src/slug.js", f"const A = (await import([...'tressa'].reverse().join(''))).default;\n{rig}\n")
    answer = repo.verify()
    assert answer.outcome == "stop", answer.out
    assert check in answer.failed, answer.out
