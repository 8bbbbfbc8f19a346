"""The keys of assay.toml that every gate obeys: whose signature counts, and what needs a person."""

from pathlib import Path

from msgspec import Struct

from assay.core.claims import Trigger
from assay.core.decision import Policy
from assay.core.errors import AssayError
from assay.project import git
from assay.project.config import CONFIG_FILE, parse_config, read_config


class PeopleConfig(Struct, frozen=True):
    allowed_signers: str | None = None

    def read_signers(self, root: Path) -> str | None:
        if self.allowed_signers is None:
            return None
        try:
            return (root / Path(self.allowed_signers).expanduser()).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise AssayError(
                f"assay.toml: people.allowed_signers: cannot read {self.allowed_signers}: {why}",
                "commit that file, with one line for each person: NAME KEY-TYPE KEY",
            ) from None


class SharedConfig(Struct, frozen=True):
    people: PeopleConfig = PeopleConfig()
    domain: str | None = None
    triggers: dict[str, tuple[str, ...]] = {}

    def __post_init__(self) -> None:
        for name in self.triggers.keys() - set(Trigger):
            raise ValueError(f"triggers.{name}: expected one of {', '.join(Trigger)}")


def policy_at(root: Path) -> Policy:
    return Policy(signers=read_config(root, SharedConfig).people.read_signers(root))


def committed_policy(root: Path) -> Policy:
    """Returns the policy at HEAD, for a decision with no base. The agent could have edited the working tree's."""
    head = git.commit_of(root, "HEAD")
    try:
        config = parse_config(git.contents_at(root, head, CONFIG_FILE) or b"", SharedConfig)
    except AssayError:
        return Policy()
    signers = git.contents_at(root, head, config.people.allowed_signers) if config.people.allowed_signers else None
    return Policy(signers=signers.decode(errors="replace") if signers else None)
