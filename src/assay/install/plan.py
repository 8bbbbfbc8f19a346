"""A plan changes several files only once all changes are known to be possible, and records how to undo them."""

import contextlib
import os
import shutil
from pathlib import Path

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError

_SKILLS = ("assay", "assay-claims", "assay-recover")


class WrittenFile(Struct, frozen=True):
    before: str | None  # the text before Assay first wrote here; None if there was no file
    after: str | None  # None once someone else's edits are mixed in


class InstallRecord(Struct):
    format: int = 1
    files: dict[str, WrittenFile] = {}
    folders: list[str] = []  # that Assay made


class InstallPlan:
    def __init__(self, base: Path, record_file: Path) -> None:
        self._base = base
        self._record_file = record_file
        self.changes: dict[Path, str | None] = {}
        try:
            self._record = msgspec.json.decode(record_file.read_bytes(), type=InstallRecord)
        except (FileNotFoundError, msgspec.DecodeError):
            self._record = InstallRecord()  # without it, removal goes by the files' contents alone

    def text(self, file: Path) -> str | None:
        """Returns the text as it will be, since one file may hold both the hooks and the server."""
        return self.changes[file] if file in self.changes else self._saved(file)

    def _saved(self, file: Path) -> str | None:
        try:
            return file.read_bytes().decode()
        except FileNotFoundError:
            return None
        except (OSError, UnicodeDecodeError) as error:
            why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise AssayError(f"cannot read {file}: {why}", "correct that; nothing was changed") from None

    def written(self, file: Path) -> WrittenFile | None:
        return self._record.files.get(self._name(file))

    def written_in(self, folder: Path) -> list[Path]:
        return [self._base / name for name in self._record.files if (self._base / name).parent == folder]

    def is_untouched(self, file: Path) -> bool:
        """Says whether the file is as Assay left it."""
        written = self.written(file)
        return written is not None and written.after is not None and written.after == self.text(file)

    def was_edited(self, file: Path) -> bool:
        return self.written(file) is not None and self.text(file) is not None and not self.is_untouched(file)

    def write(self, file: Path, text: str) -> None:
        if text != (old := self.text(file)):
            first = self.written(file)
            after = text if first is None or self.is_untouched(file) else None
            self._record.files[self._name(file)] = WrittenFile(first.before if first else old, after)
            self.changes[file] = text

    def take_back(self, file: Path, text: str | None) -> None:
        if text != self.text(file):
            self.changes[file] = text
        self._record.files.pop(self._name(file), None)

    def carry_out(self) -> None:
        try:
            for file, text in self.changes.items():
                if text is not None:
                    self._put(file, text.encode())
                    continue
                file.unlink(missing_ok=True)  # two folders of skills may be one, through a link
                for folder in file.parents:
                    if self._name(folder) in self._record.folders or folder.name in _SKILLS:
                        with contextlib.suppress(OSError):  # it holds other files
                            folder.rmdir()
        except OSError as error:
            raise AssayError(
                f"cannot write {error.filename}: {error.strerror}", "correct that, and run it again"
            ) from None
        finally:
            self._save_record()

    def _save_record(self) -> None:
        if self._record.files and self.changes:
            self._put(self._record_file, b"")
            self._record_file.chmod(0o600)  # settings may hold keys
            self._record_file.write_bytes(msgspec.json.encode(self._record))
        elif not self._record.files:
            self._record_file.unlink(missing_ok=True)
            for folder in self._record_file.parents:
                if self._name(folder) in self._record.folders:
                    with contextlib.suppress(OSError):
                        folder.rmdir()

    def _put(self, file: Path, contents: bytes) -> None:
        self._record.folders += [self._name(folder) for folder in file.parents if not folder.exists()]
        file.parent.mkdir(parents=True, exist_ok=True)
        real = file.resolve()  # settings are often links into a folder of dotfiles
        draft = real.with_name(f"{real.name}.{os.getpid()}.draft")
        draft.write_bytes(contents)
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)

    def _name(self, path: Path) -> str:
        return path.relative_to(self._base).as_posix() if path.is_relative_to(self._base) else path.as_posix()
