"""The roster holds the built-in agents, with a project's [agents.NAME] tables laid over them."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from assay.core.errors import AssayError
from assay.project.config import CONFIG_FILE

Tool = Literal["read", "edit", "shell", "web", "mcp"]
Tier = Literal["cheap", "strong"]
Phrase = Annotated[str, Meta(pattern=r"\w", max_length=100)]
Weights = dict[Phrase, Annotated[float, Meta(ge=0, le=10)]]

DEFAULT_BUDGET = 8000
LISTED_WEIGHT = 4.0  # for a phrase that a project lists without a weight
MAX_AGENTS = 100
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")  # it becomes the name of a file


class Tiers(Struct, frozen=True, forbid_unknown_fields=True):
    cheap: str | None = None
    strong: str | None = None


ModelConfig = str | Tiers


class AgentConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """[agents.NAME]. Vocabulary adds to the built-in agent's; any other key takes the place of its value."""

    enabled: bool = True
    replace: bool = False  # keep nothing of the built-in agent
    takes: str | None = None
    must_not: str | None = None
    families: tuple[str, ...] | None = None
    tier: Tier | None = None
    tools: tuple[Tool, ...] | None = None
    paths: tuple[str, ...] | None = None
    budget: Annotated[int, Meta(ge=200, le=200_000)] | None = None
    domain: str | None = None
    files: tuple[str, ...] | None = None
    keywords: Weights | tuple[Phrase, ...] = ()
    actions: Weights | tuple[Phrase, ...] = ()
    bring_in: dict[str, tuple[Phrase, ...]] = {}


class Agent(Struct, frozen=True, kw_only=True):
    name: str
    takes: str = ""
    must_not: str = ""
    families: tuple[str, ...] = ()  # of models, the preferred one first
    tier: Tier = "strong"  # used when the task's words do not choose one
    tools: tuple[Tool, ...] = ("read",)
    paths: tuple[str, ...] = ()  # what it may write, as in .gitignore; empty with "edit" means anywhere
    budget: int = DEFAULT_BUDGET  # tokens in a context pack
    domain: str = ""  # if it has one, it takes part only there
    files: tuple[str, ...] = ()  # globs; a task on such a file concerns it
    keywords: dict[str, float] = {}  # its subjects
    actions: dict[str, float] = {}  # what it is asked to do; these count most at the start of a request
    bring_in: dict[str, tuple[str, ...]] = {}  # why it joins another's task, and the phrases that show it


def roster(overrides: Mapping[str, AgentConfig]) -> dict[str, Agent]:
    """Returns the agents in the order that breaks a tie: a project's new ones, then the built-in ones."""
    if len(overrides) > MAX_AGENTS:
        raise AssayError(f"{CONFIG_FILE} has more than {MAX_AGENTS} agents", "remove some")
    built_in = _built_in()
    agents = {name: Agent(name=name) for name in overrides if name not in built_in} | built_in
    for name, config in overrides.items():
        if not _NAME.fullmatch(name):
            raise AssayError(
                f"{CONFIG_FILE}: agents.{name[:70]}: that cannot be an agent's name",
                "start with a letter, and use up to 64 of a-z, 0-9, - and _",
            )
        if config.enabled:
            agents[name] = _with_overrides(Agent(name=name) if config.replace else agents[name], config)
        elif name in built_in or config != AgentConfig(enabled=False):
            del agents[name]
        else:  # a misspelt name would leave the agent at work
            raise AssayError(
                f"{CONFIG_FILE}: agents.{name}: there is no such agent to remove", f"built in: {', '.join(built_in)}"
            )
    return agents


def read_words(name: str) -> dict[str, dict[str, list[str]]]:
    """Reads a file of words/, whose values are phrases separated by commas or line ends."""
    file = Path(__file__).with_name("words") / f"{name}.toml"
    tables = _read(file) if file.exists() else {}
    return {
        title: {key: re.findall(r"[^,\s][^,\n]*", phrases) for key, phrases in table.items()}
        for title, table in tables.items()
    }


@cache
def _built_in() -> dict[str, Agent]:
    agents = {}
    for name, table in _read(Path(__file__).with_name("roster.toml")).items():
        words = read_words(name)
        for kind in ("keywords", "actions"):
            table[kind] = {
                phrase: float(weight) for weight, phrases in words.get(kind, {}).items() for phrase in phrases
            }
        agents[name] = msgspec.convert(table | {"name": name, "bring_in": words.get("bring_in", {})}, Agent)
    return agents


def _read(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text(encoding="utf-8"))


def _with_overrides(agent: Agent, config: AgentConfig) -> Agent:
    given = {key: value for key, value in structs.asdict(config).items() if value is not None}
    del given["enabled"], given["replace"]
    for kind in ("keywords", "actions"):
        added = given[kind] if isinstance(given[kind], dict) else dict.fromkeys(given[kind], LISTED_WEIGHT)
        given[kind] = getattr(agent, kind) | {phrase.lower(): weight for phrase, weight in added.items()}
    given["bring_in"] = agent.bring_in | config.bring_in
    return structs.replace(agent, **given)
