"""The CSV export quotes its own cells, and must write what the csv module would."""

import csv
import io
from itertools import product

import assay

PROFILE = '{"fields": [{"name": "name", "type": "string"}, {"name": "size", "type": "integer"}]}'
PIECES = ("", ",", '"', "\n", "\r", "\r\n", " ", "'", ";", "\t", "é", "\u2028")


def test_an_export_is_byte_for_byte_what_the_csv_module_writes(tmp_path):
    rows = [[f"a{first}{second}z", f"{first}x{second}y"] for first, second in product(PIECES, repeat=2)]
    rows += [[f"b{number}", str(number)] for number in range(2000)]
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([["name", "size"], *rows])
    (tmp_path / "schema.json").write_text(PROFILE)
    assay.recover("in.csv", tmp_path, profile="schema.json", output="out.csv")
    written = (tmp_path / "out.csv").read_bytes().decode("utf-8-sig")
    header, *exported = csv.reader(io.StringIO(written, newline=""))
    assert [row[header.index("name")] for row in exported] == [name for name, _ in rows]
    csv.writer(expected := io.StringIO(newline="")).writerows([header, *exported])
    assert written == expected.getvalue()
