"""A doctest lives in writable source, so its examples are reported with its result."""

from __future__ import annotations

import zlib


def checksums(doctest: object) -> list[str]:
    return [
        format(zlib.crc32(ascii((example.source, example.want, example.options)).encode()), "x")
        for example in getattr(doctest, "examples", ())
    ]
