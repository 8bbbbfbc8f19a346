"""A project's profiles: its files, and those that people saved on a page.

A saved profile lives in the ledger's database, so every server and command that shares it has the profile at once.
"""

from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from assay.core.errors import AssayError
from assay.core.wording import listed
from assay.data_gate.answers.stored import AnswerStore, SavedProfile, Upload
from assay.data_gate.partners.renamings import with_answers
from assay.data_gate.profiles.plan import ProfilePlan, load_plans, plan_from_text
from assay.judge.caller import actor
from assay.judge.workspace import Workspace
from assay.ledger.entry import EntryKind
from assay.project.config import read_config
from assay.project.server_config import TeamConfig


class Catalog(Struct, frozen=True):
    plans: list[ProfilePlan]
    saved: dict[str, SavedProfile]  # by name, for the plans that have no file
    broken: list[AssayError]
    unused: tuple[str, ...] = ()  # the saved ones that are broken, or whose name a file has taken

    def named(self, name: str) -> ProfilePlan | None:
        return next((plan for plan in self.plans if plan.name == name), None)


def catalog_of(workspace: Workspace) -> Catalog:
    """A file goes before a saved profile of the same name."""
    store = AnswerStore(workspace)
    place = _home(workspace)
    plans, broken = load_plans(place) if place.exists() else ([], [])
    in_files = {plan.name: plan.files[0].name for plan in plans}
    saved = {}
    for name, record in store.every(SavedProfile):
        try:
            if name in in_files:
                raise AssayError(f"the file {in_files[name]} has that name too, and is used", "remove the saved one")
            plans.append(plan_from_text(record.text))
            saved[name] = record
        except AssayError as error:
            broken.append(AssayError(f"the saved profile {name}: {error.message}", error.remedy))
    unused = tuple(name for name in store.names(SavedProfile) if name not in saved)
    return Catalog(with_answers(plans, store), saved, broken, unused)


def catalog_at(workspace: Workspace, place: Path) -> Catalog:
    """Resolves `--profile`: a file, a folder, or a saved profile's name. The project's folder adds the saved ones."""
    store = AnswerStore(workspace)
    if not place.exists() and (record := store.get(SavedProfile, place.name)).text:
        return Catalog(with_answers([plan_from_text(record.text)], store), {place.name: record}, [])
    if store.names(SavedProfile) and not place.is_file() and place.resolve() == _home(workspace).resolve():
        catalog = catalog_of(workspace)
    elif not place.exists():
        raise AssayError(f"{place.name} does not exist", "check the name")
    else:
        plans, broken = load_plans(place)
        catalog = Catalog(with_answers(plans, store), {}, broken)
    if not catalog.plans:
        remedy = "assay recover SHEET --draft-profile proposes one"
        raise next(iter(catalog.broken), AssayError(f"{place} has no .toml profile in it", remedy))
    return catalog


def save(workspace: Workspace, plan: ProfilePlan, revision: int) -> None:
    """`revision` is the one that the person corrected, or 0 for a new profile."""
    store = AnswerStore(workspace)
    with workspace.transaction() as transaction:
        catalog = catalog_of(workspace)
        if revision == 0 and any(other.name.casefold() == plan.name.casefold() for other in catalog.plans):
            raise AssayError(f"there is already a profile called “{plan.name}”", "choose another name")
        if revision and plan.name not in catalog.saved:
            raise AssayError(f"“{plan.name}” is no longer a profile that can be changed here")
        if revision and (latest := catalog.saved[plan.name]).revision != revision:
            raise AssayError(
                f"{latest.by} changed this profile while you had it open", "open it in a new tab to see their changes"
            )
        record = SavedProfile(text=plan.text, revision=revision + 1, by=actor(), date=datetime.now(UTC))
        store.put(transaction, record, plan.name)
        body = {"profile": plan.name, "digest": plan.digest, "blobs": {"profile": transaction.put_blob(plan.text)}}
        transaction.append(EntryKind.REVIEW, f"profile {plan.name} saved, revision {record.revision}", body)


def remove(workspace: Workspace, name: str) -> None:
    """Its text stays in the ledger, and so do the answers that were remembered under its name."""
    store = AnswerStore(workspace)
    with workspace.transaction() as transaction:
        if not store.get(SavedProfile, name).text:
            raise AssayError(f"no profile called “{name}” is saved here", "someone may have removed it already")
        files = [upload.name for _, upload in store.every(Upload) if upload.profile == name and not upload.trouble]
        if files and name in catalog_of(workspace).saved:
            raise AssayError(f"“{name}” is still needed to read {listed(files, 5)}", "remove those files first")
        store.put(transaction, SavedProfile(), name)
        transaction.append(EntryKind.REVIEW, f"profile {name} removed", {"profile": name})


def _home(workspace: Workspace) -> Path:
    root = workspace.project.root
    return root / read_config(root, TeamConfig).server.profiles
