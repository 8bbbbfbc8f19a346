"""What a CI job's variables say of the change that it judges."""

import os

_SIGNS = ("CI", "TF_BUILD", "TEAMCITY_VERSION", "JENKINS_URL")
# Of each service, the branch of a pull request comes before that of a push.
_BRANCHES = """GITHUB_HEAD_REF GITHUB_REF_NAME CI_MERGE_REQUEST_SOURCE_BRANCH_NAME CI_COMMIT_REF_NAME BUILDKITE_BRANCH
    CIRCLE_BRANCH SYSTEM_PULLREQUEST_SOURCEBRANCH BUILD_SOURCEBRANCHNAME CHANGE_BRANCH BRANCH_NAME""".split()  # noqa: SIM905
_USERS = ("GITHUB_ACTOR", "GITLAB_USER_LOGIN", "CIRCLE_USERNAME", "CHANGE_AUTHOR")


def is_ci() -> bool:
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in _SIGNS)


def branch_of_the_job() -> str:
    return next(filter(None, map(os.environ.get, _BRANCHES)), "")


def user_of_the_job() -> str:
    """Returns the login of whoever pushed the change, or "" if the service does not say."""
    return next(filter(None, map(os.environ.get, _USERS)), "")
