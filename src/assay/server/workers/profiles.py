"""Packs a profile for a machine that has none of its files."""

from pathlib import Path, PurePath
from typing import Any

import tomlkit
from msgspec import Struct, structs

from assay.data_gate.profiles.plan import ProfilePlan, load_plan
from assay.data_gate.profiles.profile import Renaming
from assay.project.documents import contents_of


class PackedProfile(Struct, frozen=True):
    text: str  # TOML
    choices: dict[str, bytes]  # by `choices_file`
    digest: str
    renamed: tuple[Renaming, ...] = ()
    not_renamed: tuple[Renaming, ...] = ()


def pack_profile(plan: ProfilePlan) -> PackedProfile:
    names = (field.choices_file for field in plan.fields.values() if field.choices_file)
    choices = {name: contents_of(plan.files[0].parent / name) for name in names}
    return PackedProfile(plan.text, choices, plan.digest, plan.renamed, plan.not_renamed)


def unpack_profile(profile: PackedProfile, folder: Path) -> ProfilePlan:
    """Each choices file gets a new name, so that no profile can make a worker read or write a file of its own."""
    document: Any = tomlkit.parse(profile.text)
    for number, field in enumerate(document["fields"].values()):
        if name := field.get("choices_file"):
            field["choices_file"] = new_name = f"{number}.{'csv' if PurePath(name).suffix.lower() == '.csv' else 'txt'}"
            (folder / new_name).write_bytes(profile.choices[name])
    (file := folder / "profile.toml").write_bytes(tomlkit.dumps(document).encode())
    # Approvals bind the digest, which the new names must not change.
    return structs.replace(
        load_plan(file), digest=profile.digest, renamed=profile.renamed, not_renamed=profile.not_renamed
    )
