"""Finds the URLs of real systems: all but those reserved for examples, and those of specifications and licences."""

import ipaddress
import re
from collections.abc import Iterator

# RFC 2606 and RFC 6761; RFC 5737 and RFC 3849.
_RESERVED = ("example", "test", "invalid", "localhost", "example.com", "example.net", "example.org")
_FOR_DOCUMENTS = [
    ipaddress.ip_network(network) for network in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")
]
PUBLIC = (
    "agentskills.io",
    "json-schema.org",
    "w3.org",
    "rfc-editor.org",
    "ietf.org",
    "unicode.org",
    "yaml.org",
    "toml.io",
    "commonmark.org",
    "semver.org",
    "spdx.org",
    "opensource.org",
    "creativecommons.org",
    "unlicense.org",
    "fsf.org",
    "apache.org/licenses",
    "gnu.org/licenses",
    "mozilla.org/mpl",
    "scripts.sil.org/ofl",
    # The XML namespaces in office files and images.
    "schemas.openxmlformats.org",
    "schemas.microsoft.com",
    "docs.oasis-open.org",
    "purl.org",
    "ns.adobe.com",
)
_AUTHORITY = r"(?P<authority>(?:[\w.:@%${}~+!=-]|\[[0-9a-f:.]{2,45}\]|<[\w -]{1,40}>(?=[.:@/])){1,400})"
_PATH = r"(?=(?P<path>/[\w/.-]{0,40})?)"
_URLS = [
    re.compile(pattern + _PATH, re.ASCII | re.IGNORECASE)
    for pattern in (
        rf"(?<=\w)(?<!file)://{_AUTHORITY}",
        r"(?<![\w./@-])(?P<authority>www(?:\.[\w-]{1,63}){2,8}|(?:[\w-]{1,63}\.){1,8}(?:com|net|org|io|cn)(?=/|:\d))",
    )
]
_PLACEHOLDER = re.compile(r"|[A-Z_]+|host(?:name)?|\$\w+|%s|.*[{}>]")


def is_reserved(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return any(f".{host.lower()}".endswith(f".{name}") for name in _RESERVED)
    return address.is_loopback or address.is_unspecified or any(address in network for network in _FOR_DOCUMENTS)


def production_urls_in(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for match in (match for pattern in _URLS for match in pattern.finditer(text)):
        host = re.sub(r":[^:\]]*$", "", match["authority"].rpartition("@")[2]).rstrip(".!_~")
        if not (_PLACEHOLDER.fullmatch(host) or is_reserved(host) or _is_public(host, match["path"] or "")):
            yield match, "a URL whose host is not reserved for examples"


def _is_public(host: str, path: str) -> bool:
    places = (place.partition("/") for place in PUBLIC)
    return any(
        f".{host.lower()}".endswith(f".{name}") and path.lower().startswith(slash + start)
        for name, slash, start in places
    )
