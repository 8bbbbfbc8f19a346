"""Takes secrets out of text: the values that this process knows to be secret, and what looks like a credential.

A hook imports this module, so it loads only a little of the standard library.
"""

from __future__ import annotations

import json
import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Iterator, Mapping

MARK = "[redacted]"
JSON_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'

SECRET_WORD = r"(?:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|private[_-]?key|credential)"
_PREFIX = r"(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[abeprs]-|npm_|pypi-|hf_)"
# In each pattern the first group is kept and the rest of the match is dropped.
KEY_SHAPES = (
    r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|\Z)",
    rf"()\b{_PREFIX}[\w-]{{16,}}",
    r"()\bassay_[0-9a-f]{16}_[0-9a-f]{64}",
    r"()\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35})",
    r"()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
)
# These go by what stands before a value, so they match placeholders and prose too.
AFTER_SCHEME = r"(?i)(\bbearer +|authorization: *basic +)[\w.~+/=-]{12,}"
IN_URL = r"(://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)"
ASSIGNED = rf"""(?i)({SECRET_WORD}\w{{0,20}}["']? ?(?::(?!:)|=(?!=)) ?["']?)[^\s"',;()]{{6,}}"""

_SHORTENED_TOKEN = rf"()\b(?:{_PREFIX}|AKIA|ASIA|AIza|eyJ)[\w-]{{3,100}}(?:\.\.\.|…)[\w-]*"
_SERVICE_TOKEN = r"()\b(?:whsec_|xapp-|shpat_|dop_v1_|dckr_pat_|gsk_|xai-|ya29\.|SG\.)[\w.-]{20,}"
_WEBHOOK = r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/|/open-apis/bot/v2/hook/)[\w/-]{20,}"
_NAMED = r"""((?:(?i:[_-](?:pass|pwd))|_KEY)["']? ?= ?["']?|(?i:--(?:password|token|api-key)) )[^\s"',;()]{12,}"""
_HEADER = r"""(?i)(authorization["']?[:=,] ?b?["']?(?:basic|token) +)[\w.~+/=-]{12,}"""
# Each match of a pattern has one of these words or prefixes, in lower case. Most text has none, which is quick to see.
_HINTS = """secret token passw apikey api_key api-key access private credential bearer authorization hook :// =
    akia asia aiza eyj""".split()  # noqa: SIM905
_find_prefix = re.compile(
    r"[-_.](?:(?<=sk.|hf_|sg.)|(?<=gh[pousr]_|pat.|npm_|_v1_|xai-)|(?<=xox.-|pypi-|xapp-|ya29.)|(?<=whsec_)"
    r"|(?<=k_live_|k_test_))"
).search

_SECRET_NAME = rf"(?:{SECRET_WORD}|secret_key|(?:^|_)(?:pass|pwd?|passphrase|passcode|dsn))s?_?\d*$"
# With one of these, the value is secret unless it is plain words, as in SORT_KEY=created_at or TOKEN_SOURCE=vault.
_DOUBTFUL_NAME = (
    rf"{SECRET_WORD}|hook|(?:key|pass)$|(?:^|_)(?:keys?|pass|pwd|auth(?:orization)?|pat|salt|cookie|creds)(?:_|$)"
)
_HARMLESS_NAME = (
    r"^pwd$|tokenizer|(?:cache|sort|public|primary|partition|config)_key"
    r"|_(?:file|path|dir|sock|name|type|user|username|host|header|env|method|provider|backend|mode|algorithm|version)$"
)
# What defaults, examples and Assay's own reports use. Hiding these would mangle ordinary text, and protect nothing.
_COMMON = frozenset(
    """password passwd pass secret token postgres postgresql changeme change-me localhost example default disabled
    enabled required optional development production database testing undefined placeholder
    inventory strength alignment escalate decision evidence complete""".split()  # noqa: SIM905
)
_DOTENV = r"""(?m)^[ \t]*(?:export +)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?$)"""
_LONGEST_DOTENV = 1 << 20
_PIECE = 8  # the shortest part of a secret that is hidden wherever it stands
_PROBE = 5
_STRIDE = 4  # every such part holds one of the probes that start at a multiple of the stride
_ELLIPSES = ("...", "…")

# Each secret with its probes. It is replaced and never changed, because other threads may be reading it.
_known: dict[str, tuple[tuple[int, str], ...]] = {}
_seen: set[tuple[object, ...]] = set()
_public: set[str] = set()


def learn(variables: Mapping[str, str]) -> None:
    """From here on, this process hides the secrets among these variables."""
    global _known
    # Decoding the whole of os.environ takes longer than a server's decision can spare, and it seldom changes.
    undecoded = tuple(getattr(variables, "_data", {}).items())
    if undecoded and undecoded in _seen:
        return
    for variable in variables.items() - _seen:
        for secret in set(secrets_in(*variable)) - _public:
            spellings = {secret, json.dumps(secret, ensure_ascii=False)[1:-1], repr(secret)[1:-1]}
            _known = _known | {spelling: _probes(spelling) for spelling in spellings}
            _known = _known | {encoded: _probes(encoded)[:1] for encoded in _in_base64(secret)}
        _seen.add(variable)
    _seen.add(undecoded)


def treat_as_public(names: Iterable[str]) -> None:
    """A development password is often the project's name. Hiding that in every path would only give it away."""
    global _known
    _public.update(name for name in names if re.fullmatch(r"[a-z_-]+", name))
    _known = {secret: probes for secret, probes in _known.items() if secret not in _public}


def is_known_secret(text: str) -> bool:
    return text in _known


def learn_from_files(files: Iterable[os.PathLike[str]]) -> None:
    """Learns the secrets in `.env` files. Templates hold placeholders, and are skipped."""
    for file in map(str, files):
        if os.path.isfile(file) and os.access(file, os.R_OK) and not file.endswith(("example", "sample", "template")):
            with open(file, encoding="utf-8-sig", errors="replace") as stream:
                for name, *values in re.findall(_DOTENV, stream.read(_LONGEST_DOTENV)):
                    learn({name: "".join(values).strip()})


def secrets_in(name: str, value: str) -> list[str]:
    """Returns the parts of a variable's value that are secret."""
    name = re.sub(r"[-.]", "_", name.lower())
    # An address or a connection string is ordinary text, apart from the credentials in it.
    parts = re.findall(r"://[^\s:/@]*:([^\s/]+)@", value)
    parts += re.findall(r"(?i)(?:^|[?&; ])(?:password|pwd|\w*secret)=([^\s&;,]+)", value)
    parts += filter(_looks_random, re.findall(r"(?i)(?:^|[?&; ])(?:\w*(?:token|key)|sig)=([^\s&;]+)", value))
    if "%" in "".join(parts):
        from urllib.parse import unquote

        parts += map(unquote, parts.copy())
    if "://" in value:
        parts += filter(_looks_random, re.findall(r"://([^\s:/@]{16,})@", value))
        if "hook" in name:
            parts += filter(_looks_random, re.findall(r"/([\w-]{16,})", value))
    elif _is_secret(name, value) and not (parts and "dsn" in name):
        parts.append(re.sub(r"^assay_[0-9a-f]{16}_", "", value.strip()))  # a token's id is public
    return [secret for secret in parts if _is_distinctive(secret)]


def hide_secrets(text: str) -> str:
    """Changes only what is surely, or very likely, a secret, so it suits any text."""
    text = _hide_known(text)
    if _has_a_hint(text):
        for pattern in (*KEY_SHAPES, _SHORTENED_TOKEN, _SERVICE_TOKEN, _WEBHOOK):
            text = re.sub(pattern, _hide_unless_words, text, flags=re.DOTALL | re.ASCII)
        for pattern in (AFTER_SCHEME, ASSIGNED, _NAMED, _HEADER):
            text = re.sub(pattern, _hide_if_random, text, flags=re.ASCII)
        text = re.sub(IN_URL, _hide_unless_placeholder, text)
    return text


def hide_secrets_in_json(data: bytes, kept: Container[bytes] = ()) -> bytes:
    """Hides secrets in each string of a JSON text, which stays JSON. Strings in `kept`, as JSON spells them, stay."""

    def hide(string: re.Match[bytes]) -> bytes:
        if string[0] in kept or not may_hold_secrets(string[0].decode()):
            return string[0]
        hidden = hide_secrets(text := json.loads(string[0]))
        return string[0] if hidden == text else json.dumps(hidden, ensure_ascii=False).encode(errors="replace")

    return re.sub(JSON_STRING, hide, data) if may_hold_secrets(data.decode()) else data


def hide_weak_secrets(text: str) -> str:
    """Also hides a password that is a plain word, where the text calls it one. Source code stays readable."""
    text = hide_secrets(text)
    if _has_a_hint(text):
        text = re.sub(AFTER_SCHEME, _hide_unless_prose, text)
        text = re.sub(IN_URL, rf"\1{MARK}", text)
        text = re.sub(ASSIGNED, _hide_unless_code, text)
    return text


def hide_by_pattern(text: str) -> str:
    """Hides every match, placeholders too. Case keys depend on the result, so it must stay the same for any text."""
    if _has_a_hint(text):
        for pattern in (*KEY_SHAPES, AFTER_SCHEME, IN_URL, ASSIGNED):
            text = re.sub(pattern, rf"\1{MARK}", text, flags=re.DOTALL)
    return text


def _is_secret(name: str, value: str) -> bool:
    if re.search(_HARMLESS_NAME, name) or not re.search(f"{_SECRET_NAME}|{_DOUBTFUL_NAME}", name) or _is_a_path(value):
        return False
    is_plain = re.fullmatch(r"(?:[A-Za-z][a-z]{0,13}(?:[-_./:, ]+|$))+|[A-Z_]{1,14}|[\d.]{1,11}", value)
    return not is_plain or re.search(_SECRET_NAME, name) is not None


def _has_a_hint(text: str) -> bool:
    lowered = text.lower()
    return any(map(lowered.__contains__, _HINTS)) or _find_prefix(lowered) is not None


def may_hold_secrets(text: str) -> bool:
    """Tests text or JSON quickly. False means that it surely holds none."""
    return _has_a_hint(text) or (bool(_known) and _hide_known(text) != text)


def _hide_known(text: str) -> str:
    spans = [span for secret, probes in _known.items() for span in _parts_of(secret, probes, text)]
    pieces: list[str] = []
    at = 0
    for start, end in sorted(spans):
        if start > at or not pieces:
            pieces += [text[at:start], MARK]
        at = max(at, end)
    return "".join((*pieces, text[at:]))


def _probes(secret: str) -> tuple[tuple[int, str], ...]:
    starts = {*range(0, len(secret) - _PROBE, _STRIDE), len(secret) - _PROBE}
    return tuple((start, secret[start : start + _PROBE]) for start in sorted(starts))


def _in_base64(secret: str) -> Iterator[str]:
    """Yields the secret's base64 at each offset that it can have in longer data, such as `user:password`."""
    from binascii import b2a_base64  # a hook loads it only if there is a secret to hide

    data = secret.encode(errors="replace")
    for skipped in range(3):
        if (length := (len(data) - skipped) // 3 * 3) >= _PIECE:
            yield b2a_base64(data[skipped : skipped + length], newline=False).decode()


def _parts_of(secret: str, probes: Iterable[tuple[int, str]], text: str) -> Iterator[tuple[int, int]]:
    """Yields each span that has the secret, or a part of it that a runner left when it shortened or diffed it."""
    reached: dict[int, int] = {}  # the end of the last match, for each offset between text and secret
    for place, probe in probes:
        at = -1
        while (at := text.find(probe, at + 1)) >= 0:
            if at < reached.get(offset := at - place, 0):
                continue
            start = at
            end = at + _PROBE
            while start > max(offset, 0) and text[start - 1] == secret[start - 1 - offset]:
                start -= 1
            while end < min(offset + len(secret), len(text)) and text[end] == secret[end - offset]:
                end += 1
            reached[offset] = end
            if _gives_away(secret, text, start, end):
                yield start, end


def _gives_away(secret: str, text: str, start: int, end: int) -> bool:
    """A secret may hold ordinary words, which other text has too."""
    part = text[start:end]
    if part == secret:
        is_in_a_word = text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()
        return not (is_in_a_word and secret.isalpha() and secret.islower())
    is_its_start = text.startswith(_ELLIPSES, end) and secret.startswith(part)
    is_its_end = text.endswith(_ELLIPSES, 0, start) and secret.endswith(part)
    if is_its_start or is_its_end:
        return len(part) >= _PIECE or _looks_random(secret)
    if len(part) >= max(2 * _PIECE, len(secret) // 2):
        return True
    is_words = not re.search(r"\d", part) and (part.islower() or part.isupper() or part.istitle())
    return len(part) >= _PIECE and not is_words and _looks_random(secret)


def _looks_random(text: str) -> bool:
    """Words, with or without a number or a capital between them, change the kind of character less often."""
    changes = len(re.findall(r"(?=[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z](?![a-z]{2}))", text))
    return changes >= 2 or (len(text) >= _PIECE and text.isdigit()) or re.search(r"[A-Za-z0-9]{20}", text) is not None


def _is_distinctive(secret: str) -> bool:
    is_long = len(secret) >= _PIECE or (len(secret) >= 6 and re.search(r"\d\D|\D\d", secret) is not None)
    return is_long and len(set(secret)) > 3 and not _is_a_placeholder(secret)


def _is_a_placeholder(value: str) -> bool:
    return value.lower() in _COMMON or re.fullmatch(r"\$[A-Z_]+|\$?\{.*\}|<.*>|\[.*\]|\*+|%s", value) is not None


def _is_a_path(value: str) -> bool:
    folder = os.path.dirname(os.path.expanduser(value))
    return folder.strip("/") != "" and os.path.isdir(folder)


def _hide_unless_words(match: re.Match[str]) -> str:
    """`npm_config_user_agent` and `sk-learn-compatible` start as tokens do."""
    is_words = re.fullmatch(r"(?:[A-Za-z]{1,14}\d?(?:[-_]+|\.\.\.|…|$))+", match[0], re.ASCII) is not None
    return match[0] if is_words and not _looks_random(match[0]) else match[1] + MARK


def _hide_unless_prose(match: re.Match[str]) -> str:
    return match[0] if re.fullmatch(r"[a-z]{1,14}\.?", match[0][len(match[1]) :]) else match[1] + MARK


def _hide_unless_code(match: re.Match[str]) -> str:
    """An unquoted call, attribute, item or variable is where a secret comes from, and not the secret."""
    before = match[1]
    value = match[0][len(match[1]) :]
    is_code = not before.endswith(("'", '"')) and (
        (match.string.startswith("(", match.end()) and value.replace(".", "_").isidentifier())
        or re.fullmatch(r"[A-Za-z_.]+\[[A-Za-z_\]]*|(?:self|this|settings|config|args|process)\.[\w.]+", value)
        or (before.endswith(" = ") and re.fullmatch(r"[A-Za-z]+(?:[_.][A-Za-z]+)+", value))
        or value.lower() in before.lower()
        or (value.isdigit() and "tokens" in before.lower())
    )
    return match[0] if is_code else before + MARK


def _hide_if_random(match: re.Match[str]) -> str:
    return match[1] + MARK if _looks_random(match[0][len(match[1]) :]) else match[0]


def _hide_unless_placeholder(match: re.Match[str]) -> str:
    return match[0] if _is_a_placeholder(match[0][len(match[1]) :]) else match[1] + MARK


learn(os.environ)
