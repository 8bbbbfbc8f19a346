import pytest

from disputes import FILES, table


@pytest.fixture
def tool_project(project):
    """A committed project with one capability, `tool`, which passes while value x factor is at most 10."""
    return project(FILES | {"assay.toml": table()})
