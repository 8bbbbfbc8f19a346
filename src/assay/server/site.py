"""What all requests to one server share."""

from urllib.parse import urlsplit

from assay.core.errors import AssayError
from assay.project.addresses import is_loopback
from assay.server.team import Team
from assay.server.tokens import Tokens
from assay.server.watch import Watcher

_USUAL_PORTS = {"http": 80, "https": 443}


class Site:
    def __init__(self, team: Team, host: str, port: int, public_url: str | None) -> None:
        self.team = team
        self.tokens = Tokens(team)
        self.watch = Watcher(team)
        names = (host if is_loopback(host) else "127.0.0.1", "127.0.0.1", "localhost", "::1")
        local = [_origin(f"http://{f'[{name}]' if ':' in name else name}:{port}") for name in names]
        self.url = _origin(public_url) if public_url else local[0]
        self.origins = {self.url, *local}
        self.hosts = {origin.partition("//")[2] for origin in self.origins}
        self.is_secure = self.url.startswith("https:")
        # Browsers share cookies between a host's ports, and would let two servers sign each other's people out.
        self.cookie = "__Host-assay" if self.is_secure else f"assay-{port}"


def _origin(url: str) -> str:
    """Returns the URL's origin, spelled as a browser sends it."""
    try:
        parts = urlsplit(url.strip().lower())
        if parts.scheme in _USUAL_PORTS and parts.hostname and not (parts.path.strip("/") or "@" in parts.netloc):
            host = (
                parts.netloc.removesuffix(f":{parts.port}")
                if parts.port == _USUAL_PORTS[parts.scheme]
                else parts.netloc
            )
            return f"{parts.scheme}://{host.encode('idna').decode()}"
    except ValueError:
        pass
    raise AssayError(f"--url {url}: not the address of a site", "write it as https://assay.example.com, with no path")
