"""What needs a person with no configuration."""

import pytest

import assay
from claim_gate.probes import LEAKY, quoted
from disputes import claim, settle

WORKFLOWS = ".github/workflows/"
BASE = {
    "adr.md": LEAKY["adr.md"],
    "shop/migrations/0001_initial.py": "",
    f"{WORKFLOWS}main.yml": "jobs: {ship: {steps: [{run: twine upload dist/*}]}}",
    f"{WORKFLOWS}ci.yml": "# runs before a release\njobs: {test: {steps: [{run: pytest}]}}",
}


@pytest.mark.parametrize(
    ("path", "trigger"),
    [
        ("shop/migrations/0001_initial.py", "production_data_migration"),
        ("db/migrate/20270101_drop.rb", "production_data_migration"),
        ("alembic/versions/3f9c_drop.py", "production_data_migration"),
        ("src/main/resources/V2__drop.sql", "production_data_migration"),
        (f"{WORKFLOWS}deploy-prod.yaml", "production_release"),
        (f"{WORKFLOWS}main.yml", "production_release"),
        (f"{WORKFLOWS}ci.yml", None),
        ("docs/migrations/guide.md", None),
        ("shop/release.py", None),
    ],
)
def test_migrations_and_release_workflows_wait_for_a_person(project, path, trigger):
    repo = project(BASE)
    repo.write({path: "changed\n"})
    decision = settle(repo, quoted())
    assert decision.decision == ("escalate" if trigger else "proceed")
    assert (trigger or "best evidence") in decision.grounds[0].reason


def test_a_migration_that_a_tool_only_reads_needs_nobody(project):
    assert settle(project(BASE), claim({"call": "repo.lint"}, type="delivery")).decision == "proceed"


def test_an_approval_binds_the_migration_that_it_saw(project):
    repo = project(BASE)
    repo.write({"migrations/2.sql": "CREATE TABLE a (id integer);"})
    assay.approve(settle(repo, quoted()).id, repo.root, reason="harmless")
    assert settle(repo, quoted()).decision == "proceed"
    repo.write({"migrations/2.sql": "DROP TABLE customers;"})
    assert settle(repo, quoted()).decision == "escalate"


@pytest.mark.parametrize(("is_committed", "outcome"), [(True, "proceed"), (False, "escalate")])
def test_only_the_bases_own_rule_takes_the_defaults_place(project, is_committed, outcome):
    rule = {"assay.toml": "triggers.production_data_migration = []"}
    repo = project(BASE | rule if is_committed else BASE)
    repo.write(rule | {"migrations/2.sql": "DROP TABLE customers;"})
    assert settle(repo, quoted()).decision == outcome


@pytest.mark.parametrize(
    ("domain", "type_", "statement", "outcome"),
    [
        ("construction", "domain_semantics", "It is fine.", "escalate"),
        ("construction", "structural", "It is fine.", "escalate"),
        ("construction", "architecture", "Stair S-2 complies with the fire code.", "escalate"),
        (None, "architecture", "The steel beam is safe without its support.", "escalate"),
        (None, "architecture", "该楼梯符合防火规范。", "escalate"),
        ("construction", "architecture", "The cache is safe, and complies with our design.", "proceed"),
    ],
)
def test_a_construction_verdict_waits_for_a_person(project, domain, type_, statement, outcome):
    repo = project(BASE | ({"assay.toml": f"domain = '{domain}'"} if domain else {}))
    repo.write({"assay.toml": ""})
    assert settle(repo, quoted(type=type_, statement=statement)).decision == outcome
