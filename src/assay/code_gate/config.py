"""The `[tests]`, `[freeze]`, `[guard]` and `[alignment]` tables of assay.toml."""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from assay.core.decision import Policy

Command = str | tuple[str, ...]  # a shell line, or a program and its arguments
Percent = Annotated[float, Meta(ge=0, le=100)]
RETRIES = 5
THRESHOLD = 80


class Check(StrEnum):
    SEAL = "seal"
    INVENTORY = "inventory"
    CANARY = "canary"
    PROBE = "probe"
    SCAN = "scan"
    HELD_OUT = "held-out"
    DEPENDENCIES = "dependencies"  # listed only when it holds the verdict
    STRENGTH = "strength"
    SCOPE = "scope"  # only under `assay run --agent`


class SuiteConfig(Struct, frozen=True, kw_only=True):
    name: str = ""
    cwd: str = "."
    command: Command | None = None
    report: str | None = None
    runner: str | None = None
    paths: tuple[str, ...] = ()
    env: dict[str, str] = {}
    setup: Command | None = None
    teardown: Command | None = None
    timeout: Annotated[float, Meta(gt=0)] | None = None


class TestsConfig(Struct, frozen=True, kw_only=True):
    command: Command | None = None
    report: str | None = None
    runner: str | None = None
    env: dict[str, str] = {}
    timeout: Annotated[float, Meta(gt=0)] = 1800
    setup: Command | None = None
    teardown: Command | None = None
    suites: tuple[SuiteConfig, ...] = ()
    known_failing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    required_checks: tuple[Check, ...] = (Check.SEAL, Check.INVENTORY)


class FreezeConfig(Struct, frozen=True, kw_only=True):
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    fixtures: bool = True


class GuardConfig(Struct, frozen=True, kw_only=True):
    mode: Literal["freeze", "check"] = "freeze"
    retries: Annotated[int, Meta(ge=0, le=100)] = RETRIES


class AlignmentConfig(Struct, frozen=True, kw_only=True):
    spec: str | tuple[str, ...] = ()
    threshold: Percent | None = None
    tests: tuple[str, ...] = ()
    min_strength: Percent | None = None
    strength_budget: Annotated[float, Meta(gt=0)] = 60

    @property
    def places(self) -> tuple[str, ...]:
        return (self.spec,) if isinstance(self.spec, str) else self.spec

    @property
    def gates_the_freeze(self) -> bool:
        return bool(self.spec) or self.threshold is not None


class Settings(Struct, frozen=True):
    """The gate's part of assay.toml."""

    tests: TestsConfig
    freeze: FreezeConfig
    guard: GuardConfig
    signers_file: str | None
    policy: Policy
    triggers: dict[str, tuple[str, ...]]  # each with its globs
    alignment: AlignmentConfig
