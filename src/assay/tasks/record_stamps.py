"""Once every file is accepted, this module records what `quick_turns.py` needs to answer the next hooks alone."""

import contextlib
import os
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from assay.code_gate.accepted.acceptance import Acceptance
from assay.code_gate.accepted.snapshot_format import LINK, OUTPUT
from assay.code_gate.accepted.snapshots import Survey
from assay.code_gate.accepted.stamps import Stamps, UnseenProse, load_stamps, stamp_of
from assay.code_gate.check_table import CHECKERS
from assay.code_gate.config import Settings, read_settings
from assay.code_gate.files.baseline import read_source_file
from assay.code_gate.files.languages import is_prose
from assay.code_gate.files.specification import specification_files
from assay.core.claims import ClaimType
from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.guard.state_folders import SEALS
from assay.judge.config import Requirement
from assay.judge.constraints import Constraint, constraints_in_force
from assay.judge.workspace import Workspace
from assay.ledger.entry import ERASED
from assay.project import git
from assay.project.globs import globs_as_regex
from assay.project.names import CONSTRAINED
from assay.project.root import Project
from assay.project.tree import Tree
from assay.project.trusted_base import Mark, mark_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.code_gate.accepted.stamps import FolderStamps

_REFS = ("refs/heads", "refs/remotes", "refs/tags", "reftable")


def record_stamps(acceptance: Acceptance, passed: Decision | None = None) -> None:
    """Call this after `acceptance.save()`. `passed` is the verdict that has just accepted the files, if one has."""
    if acceptance.has_unaccepted_changes:
        return
    project = acceptance.workspace.project
    survey = acceptance.survey
    taken = survey.tree.taken
    folder = str(acceptance.files.folder)
    with contextlib.suppress(AssayError, OSError):  # without stamps, the next hook takes longer
        index = str(_git_folders(project)[0] / "index")
        names = zlib.crc32(git.git(project.root, "ls-files", "-z"))
        if (index_stamp := stamp_of(index, taken)) is None:  # the snapshot may have been taken with other names
            return
        earlier = load_stamps(folder)
        in_use = earlier.prose if earlier and earlier.snapshot == acceptance.now else None
        Stamps(
            root=str(project.root),
            snapshot=acceptance.now,
            mark=str(mark_file(project, Mark.UNACCEPTED)),
            watched={path: stamp_of(path, taken) for path in map(str, _watched(project, survey.tree))},
            index=(index, index_stamp, names),
            folders=_folders(survey),
            ignored_output=[path for path in survey.tree.files if path.endswith(OUTPUT) and path not in survey.files],
            prose=_unseen_prose(acceptance.workspace, survey, passed, in_use),
        ).save(folder)


def _folders(survey: Survey) -> dict[str, "FolderStamps"]:
    tree = survey.tree
    folders = {}
    for prefix, listing in tree.folders.items():
        subfolders = (path[:-1] for path, _ in listing.subfolders)
        others = [path[len(prefix) :] for path in (*subfolders, *listing.dependencies, *listing.builds)]
        others += [".git"] if os.path.lexists(f"{tree.root}/{prefix}.git") else []
        names = [path[len(prefix) :] for path in listing.files]
        stamps = list(map(survey.stamps.get, listing.files))
        folders[prefix] = (stamp_of(f"{tree.root}/{prefix}"[:-1], tree.taken), names, stamps, others)
    return folders


def _watched(project: Project, tree: Tree) -> Iterator[Path]:
    """Yields the paths of which any change needs a full look."""
    own, common = _git_folders(project)
    yield from (project.state / SEALS, project.state / CONSTRAINED)
    yield from (own / name for name in ("HEAD", "logs/HEAD", "config.worktree", "info/sparse-checkout"))
    yield from (common / name for name in ("packed-refs", "config", "info/exclude"))
    yield from (path for folder in {own, common} for name in _REFS for path in _with_all_below(folder / name))
    yield from (folder / ".gitignore" for folder in project.root.parents if folder.is_relative_to(project.worktree))
    yield from (path for prefix in tree.folders if prefix and (path := tree.root / prefix / ".git").exists())
    # A survey does not enter these, for reasons that a file in one can undo.
    yield from (
        tree.root / folder / name for folder in tree.dependencies for name in ("pyvenv.cfg", "conda-meta", ".git")
    )
    yield from (tree.root / folder / "__init__.py" for folder in tree.builds)
    if tree.builds:  # a snapshot has those of their files that git does not ignore
        listed = git.records(project.root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        ignored = {path.removesuffix("/") for path in listed}
        for folder in tree.builds:
            if ignored.isdisjoint((folder, *map(Path.as_posix, Path(folder).parents))):
                yield from _with_all_below(tree.root / folder)


def _git_folders(project: Project) -> tuple[Path, Path]:
    if project.repository is None:
        raise AssayError("check mode needs a git repository")
    return project.repository.git_dir, project.repository.common_dir


def _with_all_below(folder: Path) -> Iterator[Path]:
    yield folder
    for parent, subfolders, names in os.walk(folder):
        yield from (Path(parent, name) for name in (*subfolders, *names))


def _unseen_prose(
    workspace: Workspace, survey: Survey, passed: Decision | None, earlier: UnseenProse | None
) -> UnseenProse | None:
    """What the tests use is learnt from a pass, and stands while the files do. The rules are read each time."""
    if passed is None and earlier is None:
        return None
    root = workspace.project.root
    settings = read_settings(root)
    if (rules := _rules(workspace, settings)) is None:
        return None
    if earlier:
        return UnseenProse(earlier.paths, earlier.folders, earlier.whole_folders, rules)
    from assay.code_gate.reuse.prose import prose_in_use

    if passed is None or _may_be_checked(root, settings, passed) or not (in_use := prose_in_use(workspace.project)):
        return None
    # A test may read a file through a link, whose own name is all that it shows.
    targets = {Path(os.path.realpath(root / path)) for path, entry in survey.files.items() if entry.startswith(LINK)}
    linked = {target.relative_to(root).as_posix() for target in targets if target.is_relative_to(root)}
    linked_folders = ("" if path == "." else f"{path}/" for path in linked if (root / path).is_dir())
    gates_the_freeze = settings.alignment.gates_the_freeze
    specification = specification_files(survey.tree, settings.alignment.places) if gates_the_freeze else []
    paths = (*in_use.paths, *linked, *specification, os.path.normpath(settings.people.allowed_signers or "."))
    return UnseenProse(paths, in_use.folders, (*in_use.whole_folders, *linked_folders), rules)


def _rules(workspace: Workspace, settings: Settings) -> list[str] | None:
    """Returns a regex for each rule that goes by paths, or None if some rule may apply to any change."""
    project = workspace.project
    constraints = constraints_in_force(workspace.ledger, project.folder, settings.policy, datetime.now(UTC))
    rules: list[Constraint | Requirement] = [*constraints, *settings.require]
    if any(
        ClaimType.DELIVERY in rule.types or not (rule.paths or rule.types) or ERASED in rule.paths for rule in rules
    ):
        return None
    globs = [settings.freeze.include, *settings.triggers.values(), *(rule.paths for rule in rules)]
    return [globs_as_regex(paths, "a rule's paths") for paths in globs if paths]


def _may_be_checked(root: Path, settings: Settings, passed: Decision) -> bool:
    """Says whether one of the project's checkers may read prose."""
    from assay.code_gate.checkers.discover import known_checkers

    ran = {receipt.capability for receipt in passed.tool_results} & CHECKERS.keys()
    suffixes = [known_checkers()[name].suffixes for name in ran]
    has_a_plugin = "eslint" in ran and any(
        word in read_source_file(root / "package.json") for word in (b"markdown", b"mdx")
    )
    return (
        bool(settings.check.commands) or has_a_plugin or any(not read or any(map(is_prose, read)) for read in suffixes)
    )
