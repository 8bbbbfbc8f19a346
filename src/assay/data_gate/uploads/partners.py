"""What the pages do to set up a partner: they look into an upload, and save a profile or its headings."""

from collections.abc import Sequence

from assay.core.errors import AssayError
from assay.data_gate.answers.stored import AnswerStore, Upload
from assay.data_gate.partners import encodings, renamings
from assay.data_gate.partners.catalog import Catalog, catalog_of, remove, save
from assay.data_gate.partners.sample import Sample, sample_of
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.profiles.profile import Renaming
from assay.data_gate.readers import tabs_of
from assay.data_gate.uploads import contents
from assay.data_gate.uploads.parse import encoding_of
from assay.guard.supervision import refuse_under_run
from assay.judge.workspace import workspace_at
from assay.project.root import Directory


def catalog(directory: Directory) -> Catalog:
    with workspace_at(directory) as workspace:
        return catalog_of(workspace)


def sample(upload: Upload, directory: Directory) -> Sample:
    with workspace_at(directory) as workspace, contents.as_a_file(workspace, upload) as file:
        try:
            return sample_of(tabs_of(file, upload.options.tab or None, encoding_of(file, upload)), "the file")
        except (AssayError, OSError):  # their words name a temporary file, and flags
            raise AssayError("Assay finds no headings in this file", "check that it is the right one") from None


def latest_upload(profile: str, directory: Directory) -> Upload | None:
    with workspace_at(directory) as workspace:
        store = AnswerStore(workspace)
        newest_first = (store.get(Upload, name) for name in reversed(store.names(Upload)))
        return next((upload for upload in newest_first if upload.profile == profile and not upload.trouble), None)


def previews(upload: Upload, directory: Directory) -> list[encodings.Preview]:
    with workspace_at(directory) as workspace, contents.as_a_file(workspace, upload) as file:
        return encodings.previews(file.read_bytes(), catalog_of(workspace).plans) if file.is_file() else []


def save_profile(plan: ProfilePlan, revision: int, directory: Directory) -> None:
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        save(workspace, plan, revision)


def remove_profile(name: str, directory: Directory) -> None:
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        remove(workspace, name)


def remember_headings(given: Sequence[Renaming], directory: Directory, *, is_confirmed: bool) -> None:
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        renamings.remember(workspace, given, is_confirmed=is_confirmed)
