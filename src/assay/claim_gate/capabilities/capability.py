"""A capability: a source of evidence that agents may call, as `[capabilities."ID"]` describes it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from assay.core.claims import ClaimType
from assay.core.digest import digest_of
from assay.core.outcome import Outcome

Command = str | tuple[str, ...]  # a shell line, or a program and its arguments
ADAPTERS = ("command", "python", "run", "mcp")
DECLARED = "declared-interface"
CONSTRUCTION = "construction"  # a domain
# Stored receipts and approvals know the built-in functions by these names, which are part of a capability's digest.
_STORED_NAMES = {
    "assay.tasks.tests_capability:tests": "assay.api.built_in:tests",
    "assay.builtins.functions:fact": "assay.api.built_in:fact",
    "assay.builtins.functions:validate": "assay.api.built_in:validate",
    "assay.builtins.functions:lookup": "assay.api.built_in:lookup",
}


class KnowledgeConfig(Struct, frozen=True):
    paths: tuple[str, ...] = ("/knowledge/",)


class McpTool(Struct, frozen=True, kw_only=True, omit_defaults=True):
    tool: str
    command: tuple[str, ...] = ()
    url: str | None = None
    cwd_env: str | None = None  # the variable that names the server's folder
    token_env: str | None = None  # the variable that holds its bearer token

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("expected either a command or a url")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("expected a url that starts with http:// or https://")


class BlockingRule(Struct, frozen=True):
    when: str
    action: Literal["hold", "escalate", "reduce", "revise", "stop"]


class Capability(Struct, frozen=True, kw_only=True, omit_defaults=True):
    description: str = ""
    level: Literal["L1", "L2", "L3"] = "L1"
    version: str = "1"
    claim_types: tuple[ClaimType, ...] = ()
    domain: str | None = None
    owner_agents: tuple[str, ...] = ()  # empty: any, as for the next
    allowed_skills: tuple[str, ...] = ()
    # The adapter
    command: Command | None = None
    python: str | None = None
    run: Command | None = None
    junit: str | None = None
    sarif: str | None = None
    mcp: McpTool | None = None
    env: dict[str, str] = {}
    timeout: Annotated[float, Meta(gt=0)] = 120
    extra: str | None = None  # Assay's own, which brings the modules that it needs
    needs: tuple[str, ...] = ()
    # What it examines
    watch: tuple[str, ...] | None = None  # None: the whole project
    watch_input: tuple[str, ...] = ()
    watch_base: bool = False
    with_files: tuple[str, ...] = ()  # globs; the watched files that match are added to `run`
    # For a scanner: it must read the change, and only new findings fail. False turns that off in a built-in one.
    against_base: bool | None = None
    # What it is made of, besides the scripts that its command names
    tool_files: tuple[str, ...] = ()  # globs
    tool_input: tuple[str, ...] = ()  # keys of the input that give the standard to meet, such as a schema
    # Its contract
    input_schema: dict[str, Any] | None = None
    applies_when: str | None = None
    extract: dict[str, str] = {}
    output_schema: dict[str, Any] | None = None
    required_fields: tuple[str, ...] = ()
    blocking_rules: tuple[BlockingRule, ...] = ()
    pass_when: str | None = None
    on_fail: Outcome | None = None
    human_escalation: bool | str | tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(given := [name for name in ADAPTERS if getattr(self, name)]) > 1:
            raise ValueError(f"expected one adapter, and got {' and '.join(given)}")
        if (self.junit and self.sarif) or ((self.junit or self.sarif) and not self.run):
            raise ValueError("expected at most one report, junit or sarif, with the `run` command that writes it")
        if self.with_files and not isinstance(self.run, tuple):
            raise ValueError("with_files needs `run` as a list")
        if any("=" in name or "\0" in name + value for name, value in self.env.items()):
            raise ValueError("env: expected names and values that a variable can have")
        if self.on_fail is Outcome.PROCEED:
            raise ValueError("on_fail cannot be proceed")
        if self.python and ":" not in self.python:
            raise ValueError('expected python = "module:function"')

    @property
    def adapter(self) -> str:
        return next((name for name in ADAPTERS if getattr(self, name)), DECLARED)

    @property
    def triggers(self) -> tuple[str, ...]:
        given = self.human_escalation
        return (
            ("engineering_sign_off",) * given
            if isinstance(given, bool)
            else (given,)
            if isinstance(given, str)
            else given
        )

    @property
    def digest(self) -> str:
        """Defaults are left out of it, so that a new key in a later release voids no receipt.

        So are the keys that only say how far to trust a run: stored receipts and approvals name this digest.
        """
        python = _STORED_NAMES.get(self.python or "", self.python)
        return digest_of(
            structs.replace(self, python=python, description="", against_base=None, tool_files=(), tool_input=())
        )

    def is_defined_like(self, other: "Capability") -> bool:
        return structs.replace(self, description=other.description) == other
