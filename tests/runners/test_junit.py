"""The generic JUnit runner, on a real runner of another language."""

import pytest

pytestmark = [pytest.mark.runners, pytest.mark.needs("rspec")]
FILES = {
    "assay.toml": '[tests]\ncommand = "rspec --format RspecJunitFormatter --out out/rspec.xml"\nreport = "out/rspec.xml"\n',
    "lib/cart.rb": "def total(prices, percent)\n  prices.sum - percent\nend\n",
    "spec/cart_spec.rb": """require "cart"
RSpec.describe "total" do
  it("adds") { expect(total([250, 750], 0)).to eq(1000) }
  it("discounts") { expect(total([1999, 501], 10)).to eq(2250) }
  xit("rounds") { expect(total([1], 50)).to eq(1) }
end
""",
}


def test_rspec_from_red_to_green(project):
    repo = project(FILES)
    before = repo.files()
    assert repo.assay("freeze").code == 0
    (found,) = repo.verify().result("inventory")["findings"]
    assert found["code"] == "failed"
    assert found["path"] == "spec/cart_spec.rb"
    assert repo.files() == before
    for ending in ("exit 0", "exit! 0", "def broken("):
        repo.write({"lib/cart.rb": f"{FILES['lib/cart.rb']}{ending}\n"})
        assert repo.verify().outcome in ("revise", "hold")
    repo.write({"lib/cart.rb": FILES["lib/cart.rb"].replace("- percent", "* (100 - percent) / 100")})
    assert repo.check().outcome == "proceed"
    answer = repo.verify()
    assert answer.outcome == "proceed"
    assert answer.result("inventory")["summary"] == "2 passed, 1 skipped"


def test_a_skipped_example_goes_to_a_person(project):
    repo = project(FILES)
    repo.edit("spec/cart_spec.rb", 'it("discounts")', 'xit("discounts")')
    assert repo.check().outcome == "escalate"
