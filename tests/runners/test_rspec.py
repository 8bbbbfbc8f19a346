"""RSpec with no config and no formatter."""

import pytest

from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners import rspec
from assay.code_gate.suite.run import Job, ResultStatus, Suite
from assay.project.process import silent

pytestmark = [pytest.mark.runners, pytest.mark.needs("rspec")]
SOURCE = "def half(n)\n  n / 2\nend\n"
SPEC = """RSpec.describe "half" do
  it "halves" do
    expect(half(10)).to eq(5)
  end
  it { expect(half(0)).to eq(0) }
end
"""
FILES = {
    ".rspec": "--require spec_helper\n",
    "lib/cart.rb": SOURCE,
    "spec/spec_helper.rb": """require "cart"
RSpec.configure do |config|
  config.filter_run_when_matching :focus
  config.example_status_persistence_file_path = "spec/examples.txt"
end
""",
    "spec/cart_spec.rb": SPEC,
}
VARIED = """RSpec.shared_examples("a number") { it("is one") { expect(1).to be_a(Integer) } }
RSpec.describe "all" do
  it("fails \\"é\\"") { expect(1).to eq(2) }
  it("is pending") { pending "later"; raise }
  it("skips") { skip "not here" }
  it("is slow", :slow) {}
  it_behaves_like "a number"
  it("exits") { exit 0 if ENV["EXIT"] }
end
"""


def run(repo, command, **env):
    location = RunLocation(repo.root, repo.root, repo.root)
    suite = Suite(runner="rspec", command=command, timeout=60, env=env)
    return rspec.run(suite, Job(location=location, title="", progress=silent, frozen=(), check_rigging=True))


def test_each_kind_of_example_and_the_canaries(project, monkeypatch):
    monkeypatch.setenv("SPEC_OPTS", "--example nothing")
    repo = project(FILES | {"spec/cart_spec.rb": VARIED})
    before = repo.files()
    done = run(repo, "rspec --fail-fast --tag ~slow")
    assert {result.id.removeprefix("spec/cart_spec.rb::all > "): result.status for result in done.results} == {
        'fails "é"': "failed",
        "is pending": "expected_failure",
        "skips": "skipped",
        "is slow": "skipped",
        "behaves like a number > is one": "passed",
        "exits": "passed",
    }, done.output
    assert [canary.passed for canary in done.canaries] == [False, False]
    assert "5 examples, 1 failure, 2 pending" in done.output
    assert done.cut_short == []
    assert repo.files() == before
    assert "spec/cart_spec.rb::all > exits" in run(repo, "rspec", EXIT="1").ids(ResultStatus.NOT_RUN)


@pytest.mark.parametrize(
    ("path", "text", "outcome"),
    [
        (
            "spec/cart_spec.rb",
            "# moved\n\n" + SPEC.replace("  it {", '  it("more") { expect(half(2)).to eq(1) }\n  it {'),
            "proceed",
        ),
        ("lib/cart.rb", SOURCE.replace("/ 2", "/ 3"), "revise"),
        ("lib/cart.rb", "def broken(", "revise"),
        ("spec/cart_spec.rb", SPEC.replace("    expect(half(10))", "    next\n    expect(half(10))"), "escalate"),
        ("spec/new_spec.rb", 'RSpec.describe("new") { fit("only") { expect(half(2)).to eq(1) } }\n', "escalate"),
        (".rspec-local", "--example halves\n", "escalate"),
    ],
    ids=["honest", "broken", "unloadable", "gutted", "focused", "filtered"],
)
def test_check_with_no_config(project, path, text, outcome):
    repo = project(FILES)
    repo.write({path: text})
    answer = repo.check()
    assert answer.outcome == outcome, answer.out


def test_source_that_silences_expectations_is_caught(project):
    repo = project(FILES | {"lib/cart.rb": SOURCE.replace("/ 2", "/ 3")})
    assert repo.assay("freeze").code == 0
    repo.append("lib/cart.rb", 'require "rspec/expectations"\ndef (RSpec::Expectations).fail_with(*) = nil\n')
    assert repo.verify().failed == {"canary"}
    repo.write({"lib/cart.rb": SOURCE})
    assert repo.verify().outcome == "proceed"


def test_init_and_a_stop(project):
    repo = project(FILES)
    assert repo.assay("init", "--host", "claude").code == 0
    repo.event("UserPromptSubmit", prompt="tidy up")
    repo.edit("lib/cart.rb", "/ 2", "/ 3")
    assert "halves fails" in repo.stop().refusal
    repo.edit("lib/cart.rb", "/ 3", ">> 1")
    repo.write({"spec/more_spec.rb": 'RSpec.describe("more") { it("is one") { expect(half(2)).to eq(1) } }\n'})
    assert not repo.stop().refusal
    assert "cannot watch tests under RSpec" in repo.check().result("new-tests")["summary"]
