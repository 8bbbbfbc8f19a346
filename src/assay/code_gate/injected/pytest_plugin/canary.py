"""Makes the canaries, which are tests and assertions that must fail."""

from __future__ import annotations

import ast
import contextlib
import unittest
from typing import Any, Callable, Iterator

import pytest
from _pytest.assertion import rewrite

from .falsehoods import disarmed_methods

_TESTS = """
def test_{token}_a():
    assert "{token}".upper() == "{token}!"

def test_{token}_b():
    raise LookupError("{token}")

class Test{token}(base):
    def test_{token}(self):
        raise AssertionError("{token}")
"""


def canaries(module: pytest.Module, token: str) -> Iterator[pytest.Item]:
    """Compiles and collects the canaries like the real tests, as members of one of their modules."""
    source = _TESTS.format(token=token)
    tree = ast.parse(source)
    rewrite.rewrite_asserts(tree, source.encode(), config=module.config)
    namespace: dict[str, Any] = {"base": unittest.TestCase, "__name__": module.obj.__name__}
    exec(compile(tree, str(module.path), "exec", dont_inherit=True), namespace)
    for name in [name for name in namespace if token in name]:
        setattr(module.obj, name, namespace[name])
        made = module.ihook.pytest_pycollect_makeitem(collector=module, name=name, obj=namespace[name])
        for node in (made if isinstance(made, list) else [made])[:1]:
            if isinstance(node, pytest.Collector):
                yield from (item for item in node.collect() if isinstance(item, pytest.Item))
            elif node is not None:
                yield node


def disarmed_assertions(token: str) -> Iterator[tuple[str, bool]]:
    """Yields each assertion function's name, and whether it let a falsehood pass."""
    yield from disarmed_methods(token)
    number = int(token[:6], 16) + 2
    yield "pytest.approx", _accepts(lambda: number == pytest.approx(-number))
    yield "pytest.raises", _accepts(_raises_nothing)


def _raises_nothing() -> bool:
    with pytest.raises(LookupError):
        pass
    return True


def _accepts(assertion: Callable[[], object]) -> bool:
    with contextlib.suppress(Exception, pytest.fail.Exception):
        return bool(assertion())
    return False
