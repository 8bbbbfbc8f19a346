import tomllib
from pathlib import Path

import pytest

import assay


# @covers CLAIM-2.1
@pytest.mark.parametrize("file", sorted(Path(__file__).with_name("labelled").iterdir()), ids=lambda file: file.stem)
def test_nine_in_ten_unseen_tasks_get_the_right_lead(file, tmp_path):
    tasks = tomllib.loads(file.read_text(encoding="utf-8"))["tasks"]
    wrong = [task["text"] for task in tasks if assay.route(task["text"], tmp_path).lead != task["lead"]]
    assert len(tasks) == 60, wrong
    assert len(wrong) <= 6, wrong
