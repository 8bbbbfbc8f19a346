"""Drafts, renamed headers and encodings."""

import random
import tomllib

import pytest

from assay.data_gate.parsing.table import tables_in
from assay.data_gate.partners.draft import draft_from_sheet
from assay.data_gate.partners.encodings import previews
from assay.data_gate.profiles.plan import plan_from_text
from assay.data_gate.readers import tabs_of
from data_gate.sheet_project import PROFILE, as_csv, bookings, column, flagged
from data_gate.workbooks import workbook


def drafted(sheet_project, cells, title="Status"):
    sheet_project.write({"a.csv": as_csv([["Id", title], *enumerate(cells)])})
    return [*tomllib.loads(sheet_project.run("recover", "a.csv", "--draft-profile").out)["fields"].values()][1]


@pytest.mark.parametrize(
    "people",
    [
        ["Anna Meyer", "John King", "Rose Green"],
        ["anna", "bob", "oluwaseun"],
        ["Brown", "King", "White"],
        ["Meyer family", "Okafor group"],
        ["Anna Meyer (paid)", "Johnny Cash Jr"],
        ["SMITH/JOHN MR", "LEE/KIM MS"],
        ["张伟", "李娜", "欧阳明"],
        ["Иван Петров", "Ольга Смирнова"],
        ["محمد علي", "فاطمة حسن"],
        ["राहुल शर्मा", "प्रिया"],
        ["김민수", "佐藤 花子", "สมชาย"],
        ["sales@example.org", "office@example.org"],
        ["+491701234567", "+441632960123"],
        ["13812345678", "13987654321"],
        ["030 1234567", "(202) 555-0142"],
    ],
)
def test_people_are_never_choices_and_go_to_no_model(sheet_project, people):
    field = drafted(sheet_project, people * 20)
    assert field == {"column": "Status", "type": "text", "permission": "locked", "share_choices": False}


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["€12.50", "€7", "€1,200.00"], {"type": "decimal", "currency": "EUR"}),
        (["12,50 CHF", "7 CHF"], {"type": "decimal", "currency": "CHF"}),
        (["2 kg", "500 g", "3.5 kg"], {"type": "decimal", "unit": "kg"}),
        (["15%", "7.5%"], {"type": "percent"}),
        (["14:30", "2:30 pm"], {"type": "time"}),
        (["13/08/26 14:30", "14/08/26 09:00"], {"type": "datetime"}),
        (["3", "4", "5", "6", "2 boxes"], {"type": "integer"}),
        (["大床房", "双床房"] * 3, {"type": "choice", "choices": ["双床房", "大床房"]}),
        (["Red", "Green", "Blue"] * 3, {"type": "choice", "choices": ["Blue", "Green", "Red"]}),
    ],
)
def test_a_draft_proposes_the_type(sheet_project, cells, wanted):
    assert drafted(sheet_project, cells) == {"column": "Status"} | wanted


def test_typos_and_remarks_are_no_choices_however_often_they_come(sheet_project):
    cells = ["Deluxe King", "Delux King", "Standard Twin", "Standrad Twin", "Deluxe King (late)", "TBA"] * 4
    for seed in range(3):
        random.Random(seed).shuffle(cells)
        assert drafted(sheet_project, cells)["choices"] == ["Deluxe King", "Standard Twin"]


def test_a_draft_looks_at_every_tab_and_skips_titles_and_totals(sheet_project):
    def month(*states):
        rows = [[state, f"{13 + at}/08/2026", 10] for at, state in enumerate(states)]
        return [["Orders"], [], ["State", "Day", "Count"], *rows, ["Total", "", 10 * len(rows)]]

    tabs = {"Cover": [["Sent by", "our", "own", "office"]], "A": month("Open", "Open"), "B": month("Paid", "Paid")}
    sheet_project.write({"a.xlsx": workbook("xlsx", tabs)})
    written = tomllib.loads(sheet_project.run("recover", "a.xlsx", "--draft-profile").out)
    assert written["fields"]["state"]["choices"] == ["Open", "Paid"]
    assert written["date_order"] == "DMY"


def test_a_record_that_is_fuller_than_the_header_is_not_taken_for_it(sheet_project):
    sheet_project.write({"a.csv": "Guest,,Arrival,Rooms\nAnna,vip,10AUG26,2\nBen,,11AUG26,1\n"})
    written = tomllib.loads(sheet_project.run("recover", "a.csv", "--draft-profile").out)
    assert [*written["fields"]] == ["guest", "arrival", "rooms"]


def test_any_draft_is_a_profile_that_finds_its_table(tmp_path):
    titles = [
        "Name",
        "name",
        "A",
        "F",
        "Tel",
        "class",
        "2026",
        "Price (EUR)",
        "Mass [kg]",
        "#",
        "",
        "日期",
        "a\nb",
        "-",
    ]
    cells = [
        "Open",
        "Paid",
        "Anna",
        "",
        "n/a",
        "1,5",
        "€3",
        "2 kg",
        "5%",
        "9:30",
        "1/2/26",
        "007",
        "Total",
        "#N/A",
        "?",
    ]
    chance = random.Random(18)
    for _ in range(40):
        header = ["Item", *chance.sample(titles, 4)]
        pools = [chance.sample(cells, 2) for _ in header[1:]]
        rows = [[f"{at} x", *map(chance.choice, pools)] for at in range(6)]
        (file := tmp_path / "a.csv").write_text(as_csv([header, *rows]), "utf-8", newline="")
        (table,) = tables_in(
            tabs_of(file, None, None), [plan_from_text(draft_from_sheet(file, None, None))], "a.csv", is_chosen=False
        )
        assert len(table.numbers) == len(rows), header


def test_a_renamed_header_waits_for_one_confirmation(sheet_project):
    renamed = bookings({"guest": "Unconfirmed", "notes": "hush"}).replace("Guest", "Lead pax")
    answer = sheet_project.read_as(PROFILE, renamed)
    assert answer.code == 3
    assert flagged(answer) == [("A1", "RENAMED_HEADER")]
    assert not answer.json["rows"]
    assert sheet_project.request() is None
    assert b"Unconfirmed" not in sheet_project.everything_stored()
    assert "Lead pax" in sheet_project.run("review", "--list").out
    assert sheet_project.run("review", "--accept-suggestions").code == 0
    assert column(sheet_project.recover(), "guest") == ["Unconfirmed"]
    assert sheet_project.read_as(PROFILE, renamed.replace("Unconfirmed", "B"), "b.csv").code == 0
    assert b"hush" not in sheet_project.everything_stored()

    both = bookings({"guest": "Own"}).replace("Notes", "Notes,Lead pax")
    assert column(sheet_project.read_as(PROFILE, both), "guest") == ["Own"]
    assert sheet_project.read_as(PROFILE.replace('"bookings"', '"other"'), renamed).code == 3
    sheet_project.run("review", "--revoke", answer.json["review_flags"][0]["group"])
    assert sheet_project.read_as(PROFILE, renamed).code == 3


def test_each_header_of_a_folder_is_confirmed_for_the_profile(sheet_project):
    files = {"in/a.csv": bookings({}).replace("Rooms", "Count"), "in/b.csv": bookings({}).replace("Guest", "Pax")}
    sheet_project.write(files | {"in/c.csv": files["in/a.csv"], "p.toml": PROFILE})
    sheet_project.sheet = "in"
    assert len({flag["group"] for flag in sheet_project.recover().json["review_flags"]}) == 2
    sheet_project.run("review", "--accept-suggestions")
    assert sheet_project.recover().code == 0


def test_a_refused_header_is_not_suggested_again(sheet_project):
    answer = sheet_project.read_as(PROFILE, bookings({}).replace("Rooms", "Count"))
    assert sheet_project.run("review", answer.json["review_flags"][0]["group"], "--value", "no").code == 0
    assert "missing column 'Rooms'" in sheet_project.recover().err


@pytest.mark.parametrize(
    "text",
    [
        "Guest,Check in,Check out,Room,Count,Notes\nA,10/08/26,14/08/26,Deluxe King,blue,\n",
        "Guest,Check in,Check out,Room,,Room count\nA,10/08/26,14/08/26,Deluxe King,,1\n",
        "Remarks,Check in,Check out,Room,Rooms\nhush,10/08/26,14/08/26,Deluxe King,1\n",
    ],
)
def test_a_column_that_does_not_fit_is_ignored_or_is_private_is_not_suggested(sheet_project, text):
    assert "missing column" in sheet_project.read_as(PROFILE, text).err


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gb18030", "豪华大床房,张伟"),
        ("big5hkscs", "豪華大床房,陳大文"),
        ("cp932", "シングル,佐藤花子"),
        ("cp949", "김민수,서울특별시,스탠다드 트윈"),
        ("cp1251", "Иван Петров,Москва"),
        ("cp1252", "Müller,Genève,12 €"),
        ("cp1250", "Michał Wałęsa,Poznań"),
    ],
)
def test_the_likeliest_encoding_is_first(encoding, text):
    assert previews(f"a,b,c\n{text}\n".encode(encoding), [])[0].encoding == encoding
