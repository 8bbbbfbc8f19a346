"""`assay freeze --rebase` gives an open task new terms, from what a pull has brought and from nothing else."""

from pathlib import Path

from msgspec import structs

from assay.code_gate.change import add_what_git_lacks
from assay.code_gate.config import Settings
from assay.code_gate.files import copies
from assay.code_gate.files.baseline import Baseline
from assay.code_gate.files.pack import Pack
from assay.code_gate.files.seal import Difference, differences, take_seal
from assay.code_gate.runners.choose import choose_suite
from assay.code_gate.trusted.boundary_rules import boundary_rules_for
from assay.code_gate.trusted.terms import Terms
from assay.code_gate.trusted.watch import build_terms, changes_since, run_baseline, seal_files
from assay.core.errors import AssayError, RefusedError
from assay.core.wording import listed
from assay.project import git
from assay.project.process import Progress
from assay.project.root import Project
from assay.project.tree import survey
from assay.tasks.freeze_terms import require_a_baseline


def rebased_terms(
    project: Project, settings: Settings, old: Terms, pack: Pack, progress: Progress
) -> tuple[Terms, list[Difference]]:
    upstream = _upstream(project.root, old.baseline.commit)
    tree = project.survey()
    now = seal_files(tree, old.boundary_rules.boundary(), Pack())
    changes = changes_since(old, now)
    with copies.empty_copy(project) as location:
        copies.check_out(project.worktree, upstream, location.top)
        roles = {change.path: change.role for change in changes}
        ours = {path: now.seal[path] for path in roles if path in now.seal}
        if own := differences(take_seal(location.root, roles, Pack())[0], ours):
            paths = listed([change.path for change in own], 10)
            raise RefusedError(
                f"these changes to frozen files are not upstream's ({upstream[:12]}): {paths}",
                "make them as upstream has them, or as they were frozen; then rebase",
            )
        suite = choose_suite(settings.tests, tree, project.root)
        limits = boundary_rules_for(settings, suite, tree).with_tests(old.boundary_rules.pinned)
        trusted = seal_files(tree, limits.boundary(), pack)
        # The agent has been at work in the project, so the baseline is run on upstream's source.
        add_what_git_lacks(project, [location])
        copy = seal_files(survey(location.root), limits.boundary(), Pack())
        copies.replace(location.root, project.root, [change.path for change in differences(copy.seal, trusted.seal)])
        copy = seal_files(survey(location.root), limits.boundary(), Pack())
        watched = run_baseline(project, suite, location, copy, "running the tests for a new baseline", progress)
    require_a_baseline(watched.run, suite)
    pulled = git.records(
        project.root, "diff", "--name-only", "--relative", "--no-renames", old.baseline.commit or upstream, upstream
    )
    overlay = {path: file for path, file in old.baseline.overlay.items() if path not in set(pulled)}
    terms = build_terms(settings, suite, limits, trusted, watched, Baseline(upstream, overlay))
    required = (*terms.policy.required_checks, *old.policy.required_checks)
    policy = structs.replace(terms.policy, required_checks=tuple(dict.fromkeys(required)))
    kept = {"held_out": old.held_out, "amendments": old.amendments, "first_seal": old.first_seal}
    return structs.replace(terms, policy=policy, **kept), changes


def _upstream(root: Path, frozen_at: str | None) -> str:
    """Returns the newest commit that the tracked or the default branch has too. With neither, HEAD is trusted."""
    head = git.commit_of(root, "HEAD") if frozen_at else None
    if head is None:
        raise AssayError(
            "the task was frozen with no git commit, so it has no upstream", "assay unfreeze, and freeze again"
        )
    tracked = git.ask(root, "merge-base", "@{upstream}", "HEAD")
    forks = [
        fork
        for fork in (tracked, git.default_base(root))
        if fork and git.ask(root, "merge-base", fork, frozen_at or "") != fork
    ]
    if forks:
        return (git.ask(root, "merge-base", "--independent", *forks) or forks[0]).split()[0]
    return (frozen_at or head) if tracked or git.ask(root, "remote") else head
