"""Writes a profile as TOML."""

from typing import Any

import tomlkit


def as_toml(profile: dict[str, Any], remark: str) -> str:
    return f"# {remark}\n{tomlkit.dumps({key: value for key, value in profile.items() if value})}"
