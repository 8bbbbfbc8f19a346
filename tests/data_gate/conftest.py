import pytest

from data_gate.sheet_project import SheetProject


@pytest.fixture
def sheet_project(tmp_path):
    return SheetProject.create(tmp_path / "sheets", {}, git=False)


@pytest.fixture
def bookings_example(sheet_project):
    sheet_project.copy_example("bookings", "bookings")
    return sheet_project
