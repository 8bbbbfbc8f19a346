"""The triggers that a case gets with no configuration."""

import re
from collections.abc import Collection, Iterator

from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.capabilities.capability import CONSTRUCTION
from assay.claim_gate.case_file import CaseFile
from assay.core.claims import ClaimType, Trigger

_MIGRATION = re.compile(
    r"(?:^|/)(?:(?:\w+[_-])?migrations|(?:db|database|sql)/(?:migrat(?:e|ion)|changelog)|alembic/versions)/"
    r"|(?:^|/)(?:migrat(?:e|ion)|drizzle)/.*\.sql$|(?:^|/)V[\d._]+__[^/]*\.sql$|\.(?:up|down)\.sql$|\.migration\.\w+$",
    re.IGNORECASE,
)
_NO_MIGRATION = re.compile(r"^(?:docs?|tests?)/|\.(?:md|rst|txt|pyc)$|(?:^|/)(?:__init__\.py|README|\.gitkeep)$")
_WORKFLOW = re.compile(
    r"(?:^|/)(?:\.(?:github|gitea|forgejo)/(?:workflows|actions)/.*\.ya?ml|\.(?:circleci|buildkite|gitlab)/.*\.ya?ml"
    r"|(?:\.gitlab-ci|azure-pipelines|bitbucket-pipelines|cloudbuild|\.travis|\.drone|\.goreleaser)[^/]*\.ya?ml"
    r"|Jenkinsfile[^/]*)$"
)
_RELEASE_NAME = re.compile(r"releas|deploy|publish|rollout|(?<![a-z])(?:cd|prod|production|ship)(?![a-z])", re.I)
_RELEASE_STEP = re.compile(
    rb"^[^#\n]*?(?:deploy|publish|(?<!-)\breleases?\b|goreleaser|\benvironment: *(?:name: *)?[\"']?prod|twine upload"
    rb"|(?:docker|gem|nuget) push|\bpush: *true|kubectl (?:apply|set|rollout)|helm (?:upgrade|install)"
    rb"|terraform apply|pulumi up|s3 sync)",
    re.IGNORECASE | re.MULTILINE,
)
_VERDICTS = {
    Trigger.COMPLIANCE_VERDICT: re.compile(
        r"\bcompl(?:y|ies|ian)|\bconform|\b(?:meets?|satisf\w+)\b.{0,60}\b(?:code|regulation|standard)|合规|符合|满足.{0,30}规范",
        re.IGNORECASE,
    ),
    Trigger.STRUCTURAL_SAFETY_CONCLUSION: re.compile(r"(?<!-)\bsafe(?:ly|ty)?\b|\bstructurally\b|安全", re.IGNORECASE),
}
_BY_TYPE = {
    ClaimType.DOMAIN_SEMANTICS: Trigger.COMPLIANCE_VERDICT,
    ClaimType.STRUCTURAL: Trigger.STRUCTURAL_SAFETY_CONCLUSION,
}


def by_path(paths: Collection[str], baseline: CaseBaseline) -> dict[Trigger, list[str]]:
    """Returns the migrations among these files, and the workflows that release or deploy, now or at the base."""
    return {
        Trigger.PRODUCTION_DATA_MIGRATION: [
            path for path in paths if _MIGRATION.search(path) and not _NO_MIGRATION.search(path)
        ],
        Trigger.PRODUCTION_RELEASE: [path for path in paths if _WORKFLOW.search(path) and _releases(path, baseline)],
    }


def by_verdict(case: CaseFile, domains: Collection[str | None]) -> Iterator[Trigger]:
    """`domains` are those of the project and of the capabilities that the case cites."""
    for claim in (claim for claim in case.claims if claim.asks_to_proceed):
        if CONSTRUCTION in domains and claim.type in _BY_TYPE:
            yield _BY_TYPE[claim.type]
            continue
        # Another type, or a project with no domain, does not change what the claim concludes.
        text = f"{case.conflict} {claim.statement}"
        verdicts = [trigger for trigger, words in _VERDICTS.items() if words.search(text)]
        if verdicts and _is_about_construction(text):
            yield from verdicts


def _releases(path: str, baseline: CaseBaseline) -> bool:
    versions = (read(path) for read in (baseline.now, baseline.before))
    return bool(_RELEASE_NAME.search(path.rpartition("/")[2])) or any(map(_RELEASE_STEP.search, versions))


def _is_about_construction(text: str) -> bool:
    from assay.claim_gate.agents.matching import construction_phrases

    return bool(construction_phrases(text))
