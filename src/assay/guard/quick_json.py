"""JSON through CPython's own C module, since importing `json` would take a tenth of a hook's time.

Whatever that module is missing or refuses goes to `json` after all, so the results and the errors are the usual ones.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(data: str | bytes) -> Any:
    try:
        text = (data.decode() if isinstance(data, bytes) else data).strip(" \t\n\r")
        value, end = __import__("_json").make_scanner(_Defaults())(text, 0)
    except Exception:
        value, end, text = None, -1, ""
    return value if end == len(text) else __import__("json").loads(data)


def dumps(value: object) -> str:
    try:
        module = __import__("_json")
        encode = module.make_encoder({}, None, module.encode_basestring_ascii, None, ": ", ", ", False, False, True)
        return "".join(encode(value, 0))
    except Exception:
        return str(__import__("json").dumps(value))
