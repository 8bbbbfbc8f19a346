"""Asks a model. A new provider is a module with the functions of `connection.ProviderApi`, and a row in `PROVIDERS`."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import urlsplit

from msgspec import Struct

from assay.core.errors import AssayError
from assay.core.wording import counted
from assay.data_gate.answers.protocol import CellTask, Patch

PROMPT_VERSION = 1  # cached answers are keyed by it: raise it with any change to prompt.py

DEFAULT_TIMEOUT = 120.0
DEFAULT_BUDGET = 100
UNANSWERED = " unanswered: "


class Provider(Struct, frozen=True):
    module: str
    url: str
    key_variable: str

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()


PROVIDERS = {
    "openai": Provider(f"{__name__}.openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": Provider(f"{__name__}.anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
}


class Model(Struct, frozen=True):
    provider: str
    name: str
    base_url: str | None
    timeout: float  # for one whole call, in seconds
    budget: int  # the most HTTP calls in one run, retries included
    sends_key: bool = False  # to a `base_url` that is not the provider's own
    # Where a run is shared with other processes: waits for a call's turn, or says that the run's budget is spent.
    admit: Callable[[], bool] | None = None

    @property
    def is_at_provider(self) -> bool:
        default = urlsplit(PROVIDERS[self.provider].url)
        return self.base_url is None or urlsplit(self.base_url.lower())[:2] == default[:2]


class Replies(Struct, frozen=True):
    patches: dict[str, Patch]  # by field_id; well formed, and not validated
    calls: int
    reached: bool  # a model answered at least one call, however badly
    problems: tuple[str, ...]  # in Assay's own words, since a server's may repeat the prompt


def model_named(
    spec: str,
    base_url: str | None = None,
    timeout: float | None = None,
    budget: int | None = None,
    *,
    sends_key: bool = False,
    is_called_here: bool = True,
) -> Model:
    prefix, _, name = (part.strip() for part in spec.partition(":"))
    if prefix not in PROVIDERS or not name or not name.isprintable():
        forms = " or ".join(f"{known}:NAME" for known in PROVIDERS)
        raise AssayError(f"--model {spec!r} does not name a provider and a model", f"write {forms}")
    if timeout is not None and not 0 < timeout < math.inf:
        raise AssayError(f"--timeout {timeout:g} is not a length of time", "give a number of seconds above 0")
    if budget is not None and budget < 0:
        raise AssayError(f"--budget {budget} is below 0", "give the most calls that this run may make")
    provider = PROVIDERS[prefix]
    if is_called_here and (base_url is None or sends_key) and not provider.key:
        raise AssayError(f"{provider.key_variable} is not set", "set it, or name a local server with --base-url")
    if is_called_here and not re.fullmatch(r"[!-~]*", provider.key):
        raise AssayError(f"{provider.key_variable} holds a character that no key has", "set it to the key alone")
    return Model(
        provider=prefix,
        name=name,
        base_url=None if base_url is None else api_address(base_url),
        timeout=DEFAULT_TIMEOUT if timeout is None else timeout,
        budget=DEFAULT_BUDGET if budget is None else budget,
        sends_key=sends_key,
    )


def ask(model: Model, tasks: Sequence[CellTask], guidance: str, progress: Callable[[str], None]) -> Replies:
    """Returns the model's answers. A failure of the network or the provider is listed as a problem, and not raised."""
    if not tasks:
        return Replies({}, 0, False, ())
    from assay.data_gate.models.scheduler import ask_all

    return ask_all(model, tasks, guidance, progress)


def merge_problems(problems: Iterable[str]) -> tuple[str, ...]:
    """Merges the problems of several `Replies` into one line for each cause."""
    causes = Counter[str]()
    for problem in problems:
        tasks, _, cause = problem.partition(UNANSWERED)
        causes[cause] += int(re.sub("[^0-9]", "", tasks))
    return tuple(f"{counted(number, 'task')}{UNANSWERED}{cause}" for cause, number in causes.items())


def api_address(url: str, option: str = "--base-url") -> str:
    # No message repeats the URL, which may hold a password.
    url = url.strip()
    example = "give one such as http://127.0.0.1:8080/v1"
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or " " in url or not url.isprintable():
        raise AssayError(f"{option} is not an http or https address", example)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise AssayError(f"{option} holds a user name, a query or a fragment", f"{example}; a key goes in its variable")
    path = parts.path.rstrip("/")
    # Some gateways have their version in the middle, as in /v1beta/openai.
    return f"{parts.scheme}://{parts.netloc}{path}{'' if re.search(r'/v[0-9]', path) else '/v1'}"


def model_for(
    model: str | None,
    base_url: str | None,
    timeout: float | None,
    budget: int | None,
    *,
    sends_key: bool = False,
    is_called_here: bool = True,
) -> Model | None:
    if model is None and (base_url, budget, timeout) != (None, None, None):
        raise AssayError("--base-url, --budget and --timeout are a model's", "name one with --model")
    if sends_key and base_url is None:
        raise AssayError("--send-key is for the server that --base-url names", "leave it out, or name that server")
    if model is None:
        return None
    return model_named(model, base_url, timeout, budget, sends_key=sends_key, is_called_here=is_called_here)
