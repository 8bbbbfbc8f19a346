"""Finds secrets in a skill. The ledger may redact too much; a refusal has to tell a secret from a placeholder."""

import re
from collections.abc import Iterator

from assay.project.redaction import AFTER_SCHEME, ASSIGNED, IN_URL, KEY_SHAPES

# re.ASCII, so that a key is still a word of its own right after a Chinese character.
_SHAPES = [
    re.compile(pattern, re.ASCII | re.DOTALL) for pattern in (*KEY_SHAPES, "-----BEGIN PGP PRIVATE KEY BLOCK-----")
]
_AFTER_SCHEME, _IN_URL, _ASSIGNED = (re.compile(pattern, re.ASCII) for pattern in (AFTER_SCHEME, IN_URL, ASSIGNED))
_KEY_FILE = re.compile(
    r"\.env(?!.*\.(?:example|sample|template|dist)$)(?:\..*)?|[._]netrc|\.pgpass|\.htpasswd|\.git-credentials"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|.+\.(?:env|key|p12|pfx|jks|keystore|ppk|kdbx)",
    re.IGNORECASE,
)
_WORDS = re.compile(r"(?:[a-z]{1,14}[-_]){2,}(?:[a-z]{1,14}|[A-Z]{1,14}(?:_[A-Z]{1,14})*)")
_PLACEHOLDER = re.compile(
    r"[<{\[%*`]|\$[{(A-Za-z_]|~?\.{0,2}/[a-z.]+/|\w+://|.*(?:\.\.\.|[^\x00-\x7f])|[A-Z]+(?:_[A-Z]+)+\W*$"
    r"|(?i:your|my[-_]|x{4}|(?:change|replace)[-_]?me|placeholder|redacted|(?:example|dummy)(?![a-z0-9]))"
    r"|(?i:(?:pass(?:word|wd)?|secret|token|string|required|optional|hidden)\W*$)"
)
_CODE = re.compile(r"[A-Za-z_]\w*(?:(?:\.[A-Za-z_]\w*)+\W*$|[\w.]*\[)")
_HOLDS_ONE = re.compile(r"(?:secret|token|passw(?:or)?d|key|credential)(?:s|_?value|_?base|_?\d+)?\W*$", re.IGNORECASE)


def is_key_file(path: str) -> bool:
    return _KEY_FILE.fullmatch(re.split("[/!]", path)[-1]) is not None


def secrets_in(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for shape in _SHAPES:
        yield from ((match, "a key or token") for match in shape.finditer(text) if not _WORDS.fullmatch(match[0]))
    for match in _AFTER_SCHEME.finditer(text):
        if not _PLACEHOLDER.match(value := _value(match)) and re.search(r"\d|[a-z][A-Z]|[A-Za-z]{20}", value):
            yield match, "the credentials of an HTTP request"
    for match in _IN_URL.finditer(text):
        if not _PLACEHOLDER.match(_value(match)):
            yield match, "a password in a URL"
    yield from ((match, "a value given to a secret's name") for match in _ASSIGNED.finditer(text) if _is_real(match))


def _value(match: re.Match[str]) -> str:
    return match[0][len(match[1]) :]


def _is_real(match: re.Match[str]) -> bool:
    lead = match[1]
    value = _value(match)
    after = match.string[match.end() : match.end() + 1]
    is_quoted = lead[-1] in "\"'"
    if not _HOLDS_ONE.search(lead) or _PLACEHOLDER.match(value):
        return False
    if not is_quoted and (after == "(" or _CODE.match(value)):
        return False
    has_digit = re.search(r"\d", value) is not None
    is_long = re.search("[A-Za-z0-9]{16}", value) is not None
    if lead.lower().startswith(("token", "credential")):  # also a cell's text, a lexer's unit and an option of fetch
        is_qualified = match.string[match.start() - 1 : match.start()] == "_"
        return is_long or (has_digit and not value.isdigit() and len(value) >= (10 if is_qualified else 24))
    if is_quoted:
        return has_digit or after != " " or "=" in lead  # else a sentence that describes it
    return has_digit or is_long or (lead.isupper() and lead.endswith("="))
