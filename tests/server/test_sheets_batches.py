import io
import json

import pytest
from arro3.io import read_parquet

from assay.data_gate.uploads.parse import MAX_SIZE
from data_gate.test_bad_files import BAD
from server import reviewer as fixtures
from server.reviewer import files_on, stock, text_of

reviewer = fixtures.reviewer
shared_server = fixtures.shared_server
started = fixtures.started
pytestmark = pytest.mark.team
GOOD = stock("007,Red,1,0")


def test_bad_files_are_named_and_the_good_one_downloads_as_parquet(reviewer):
    bad = BAD | {"large.csv": (b"x" * (MAX_SIZE + 1), "is larger than 100 MB")}
    batch = reviewer.upload(*((name, contents) for name, (contents, _) in bad.items()), ("good.csv", GOOD))
    for path, (_, cause) in zip(files_on(batch), bad.values(), strict=False):
        assert cause in text_of(reviewer.get(path))
    assert f"{batch.url.path}/result.parquet" in batch.text
    table = read_parquet(io.BytesIO(reviewer.get(f"{batch.url.path}/result.parquet").content)).read_all()
    assert table["item"].to_pylist() == ["007"]
    assert table["count"].to_pylist() == [1]


@pytest.mark.needs("chromium")
def test_a_browser_sends_the_good_files_without_the_one_that_is_too_large(shared_server, page):
    page.goto(shared_server.link)
    page.goto(f"{shared_server.url}/sheets")
    files = page.evaluate_handle(f"""() => {{
        const files = new DataTransfer();
        files.items.add(new File(Array(300).fill(new Blob([new Uint8Array(1 << 20)])), "large.csv"));
        files.items.add(new File([{json.dumps(GOOD)}], "good.csv"));
        return files;
    }}""")
    with page.expect_navigation():
        page.dispatch_event("#drop", "drop", {"dataTransfer": files})
    assert page.locator(".files .pill").all_inner_texts()[1] == "Ready"
    assert "larger than 100 MB" in page.inner_text(".files")
