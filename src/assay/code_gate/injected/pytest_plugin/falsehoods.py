"""Tries each of unittest's assertion methods on something false."""

from __future__ import annotations

import contextlib
import unittest
from typing import Any, Iterator


def disarmed_methods(token: str) -> Iterator[tuple[str, bool]]:
    """Yields each method's name, and whether it let a falsehood pass."""
    case = unittest.TestCase()
    number = int(token[:6], 16) + 2
    falsehoods: dict[str, tuple[Any, ...]] = {
        "assertEqual": (number, -number),
        "assertNotEqual": (token, token),
        "assertAlmostEqual": (number, -number),
        "assertTrue": (0,),
        "assertFalse": (token,),
        "assertIs": (token, number),
        "assertIsNone": (token,),
        "assertIn": (token, [number]),
        "assertIsInstance": (token, int),
        "assertLess": (number, -number),
        "assertGreater": (-number, number),
        "assertListEqual": ([token], [number]),
        "assertDictEqual": ({token: 1}, {token: 2}),
        "assertMultiLineEqual": (token, token + "!"),
        "assertCountEqual": ([token], [number]),
        "assertRaises": (LookupError, int),
    }
    for name, arguments in falsehoods.items():
        passed = False
        with contextlib.suppress(Exception):
            getattr(case, name)(*arguments)
            passed = True
        yield f"unittest's {name}", passed
