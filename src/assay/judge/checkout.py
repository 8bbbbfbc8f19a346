"""Where the work stood when it was decided. It tells one change from another, and is in no case key."""

import contextlib
from collections.abc import Collection

from msgspec import Struct

from assay.project import ci, git
from assay.project.root import Project

PATCH = "patch "  # with a digest, it stands in for the branch of a patch. No branch's name has a space


class Checkout(Struct, frozen=True, omit_defaults=True):
    branch: str = ""
    uncommitted_on: str = ""  # the commit at HEAD, if the files that were found at fault differed from it
    ci_user: str | None = None  # in CI, whoever pushed the change, or "" if that is not known

    def is_on_another_branch_than(self, branch: str) -> bool:
        return self.branch not in ("", branch) and not self.branch.startswith(PATCH)


def checkout_of(project: Project, faulty: Collection[str]) -> Checkout:
    if project.repository is None or not (project.repository.git_dir / "HEAD").is_file():  # a worker has no checkout
        return Checkout()
    branch = project.repository.branch()
    if ci.is_ci():
        return Checkout(branch=ci.branch_of_the_job() or branch, ci_user=ci.user_of_the_job())
    head = git.commit_of(project.root, "HEAD") if faulty and branch else None
    with contextlib.suppress(git.GitError):  # as for a file beyond the repository
        if head and git.count_uncommitted(project.root, faulty) >= len(faulty):
            return Checkout(branch=branch, uncommitted_on=head)
    return Checkout(branch=branch)
