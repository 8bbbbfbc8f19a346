"""The `[server]` table of assay.toml. The data gate reads `profiles`, and the server reads `webhooks`."""

from typing import Literal

from msgspec import Struct


class Webhook(Struct, frozen=True):
    """A webhook's URL and secret are named by environment variable, because assay.toml is committed."""

    url_env: str
    format: Literal["json", "slack", "feishu"] = "json"
    secret_env: str | None = None
    projects: tuple[str, ...] = ()  # none: all

    def __post_init__(self) -> None:
        if self.format == "slack" and self.secret_env:
            raise ValueError("Slack checks no signature, so leave out secret_env: its address is the secret")


class ServerConfig(Struct, frozen=True):
    profiles: str = "profiles"  # the file or folder that the sheets page reads uploads by
    webhooks: tuple[Webhook, ...] = ()


class TeamConfig(Struct, frozen=True):
    server: ServerConfig = ServerConfig()
