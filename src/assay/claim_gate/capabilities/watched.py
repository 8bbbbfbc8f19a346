"""Takes the digests of the files that a capability examines."""

import contextlib
import os
import re
from collections.abc import Collection
from typing import Any

from msgspec import Struct

from assay.claim_gate.baseline import CaseBaseline, is_case_file
from assay.claim_gate.capabilities.capability import Capability
from assay.core.digest import digest_of
from assay.project import git, platforms
from assay.project.files import relative_name, sha256_of
from assay.project.globs import matching
from assay.project.root import Project
from assay.project.tree import differing, files_below

CODE_SUFFIXES = (
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".jsx",
    ".tsx",
    ".sh",
    ".go",
    ".rs",
    ".rb",
    ".java",
    ".c",
    ".h",
    ".cpp",
)
_PROGRAM = re.compile(
    r"\.(?:pyw|pyx|ipynb|[cm]ts|vue|svelte|astro|php|pl|pm|lua|r|jl|cs|fs|vb|kts?|scala|groovy|clj|swift|mm?|dart|exs?"
    r"|erl|hs|cc|cxx|hpp|zig|sol|bash|zsh|ps1|bat|cmd|sql|tf|html?|jinja2?|j2|erb|jsp|ejs|hbs)$|(?:^|/)Dockerfile[^/]*$",
    re.IGNORECASE,
)


class WatchedFiles(Struct, frozen=True):
    digests: dict[str, str]
    newest: int  # when any of them last changed, in nanoseconds
    base: str | None = None  # the commit that the tool compares them with

    def digest(self, capability: Capability, wrote: Collection[str]) -> str:
        files = sorted((ascii(path), digest) for path, digest in self.digests.items() if path not in wrote)
        return digest_of((capability.digest, files, *filter(None, [self.base])))

    def allowing_output(self, after: "WatchedFiles", project: Project) -> tuple["WatchedFiles", tuple[str, ...]]:
        """A tool may leave logs and reports, which are not evidence, and save data that git tracks, which is.

        A change to code is never its own output, and so leaves the run stale.
        """
        changed = differing(self.digests, after.digests)
        written = {path for path in changed if not path.endswith(CODE_SUFFIXES) and path.isprintable()}
        saved = written.intersection(git.records(project.root, "ls-files")) if written and project.repository else set()
        digests = self.digests | {path: after.digests[path] for path in saved if path in after.digests}
        return WatchedFiles(digests, self.newest, self.base), tuple(sorted(written - saved))


def digest_watched(baseline: CaseBaseline, capability: Capability, given: dict[str, Any]) -> WatchedFiles:
    project = baseline.project
    named = [
        relative_name(project.root, name) for key in capability.watch_input if isinstance(name := given.get(key), str)
    ]
    # The change may reach into a folder that is otherwise left out, such as build/.
    if capability.against_base or capability.judges_the_change:
        named += capability.watched_among(baseline.changed)
    digests = {}
    newest = 0
    for path in {*named, *_watched_paths(project, capability.watch)} - {capability.junit, capability.sarif}:
        full = os.path.join(project.root, path)
        with contextlib.suppress(OSError):  # it is gone, or cannot be read by the tool either
            if os.path.isfile(full):
                digests[path] = sha256_of(full)
                newest = max(newest, platforms.stat(full).st_ctime_ns)
    if capability.judges_the_change:  # removing a file that its `watch` leaves out changes what it examined, too
        gone = baseline.changed - digests.keys()
        digests |= dict.fromkeys(gone.difference(matching(capability.watch or ["*"], gone, "watch")), "")
    return WatchedFiles(digests, newest, baseline.commit if capability.watch_base else None)


def is_code(path: str, baseline: CaseBaseline) -> bool:
    return path.endswith(CODE_SUFFIXES) or bool(_PROGRAM.search(path)) or baseline.now(path).startswith(b"#!")


def _watched_paths(project: Project, watch: tuple[str, ...] | None) -> list[str]:
    root = project.root
    if watch is not None and all(os.path.isfile(root / name) for name in watch):
        return list(watch)
    tree = project.survey()
    if watch is not None:
        wanted = [folder for folder in tree.builds if any(glob.lstrip("./").startswith(folder) for glob in watch)]
        built = (f"{folder}/{name}" for folder in wanted for name in files_below(root / folder))
        return matching(watch, (*tree.files, *built), "watch")
    return [path for path in tree.files if not is_case_file(root / path)]
