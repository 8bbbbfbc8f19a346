"""Finds what a tool is made of, as opposed to what it examines. A change that edits that writes its own evidence."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.capabilities.capability import Capability
from assay.claim_gate.capabilities.tooling import settings, suppressions
from assay.claim_gate.capabilities.tooling.scripts import Scripts
from assay.claim_gate.capabilities.watched import WatchedFiles
from assay.core.digest import digest_of
from assay.project import platforms
from assay.project.cached import cached_property


class Tooling:
    """The scripts and settings of one capability, for one input."""

    def __init__(self, capability: Capability, given: Mapping[str, Any], baseline: CaseBaseline) -> None:
        self.capability = capability
        self.baseline = baseline
        self._scripts = Scripts(capability, given, baseline)
        self.files = self._scripts.files | settings.files_of(self._scripts)

    @cached_property
    def digests(self) -> dict[str, str]:
        parts = {path: self._part(path, self.baseline.now(path)) for path in self.files}
        return {path: sha256(part).hexdigest() for path, part in parts.items() if part}

    @property
    def digest(self) -> str:
        return digest_of((self.capability.digest, sorted(map(ascii, self.digests.items()))))

    @cached_property
    def edited(self) -> list[str]:
        """The files in which the change adds or edits a part of the tool, or silences it."""
        edited = {path for path in self.files if self._is_edited(path)}
        edited |= settings.edited_tests(self._scripts)
        edited |= suppressions.silenced_files(self._scripts)
        return sorted(edited)

    def last_changed(self, watched: WatchedFiles) -> int:
        """Returns when the tool or what it examines last changed, in nanoseconds."""
        return max([watched.newest, *(platforms.stat(self.baseline.root / path).st_ctime_ns for path in self.digests)])

    def reads(self, path: str) -> bool:
        return settings.can_read(self._scripts, path)

    def _is_edited(self, path: str) -> bool:
        if not self.baseline.is_edited(path):
            return False
        if not settings.is_shared(path):
            return True
        return self._part(path, self.baseline.now(path)) != self._part(path, self.baseline.before(path))

    def _part(self, path: str, contents: bytes) -> bytes:
        return settings.sections(path, contents, self._scripts) if settings.is_shared(path) else contents
