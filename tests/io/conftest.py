import pytest

from moocrec_spark.config.inputs import Input
from moocrec_spark.io.input.read import read_tables


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes, untouched, and gives the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture
def read(spark, save):
    """`read_tables`, where bytes or text with a line break stand for a file with that content."""
    opened = []

    def as_path(name, table):
        is_content = isinstance(table, bytes) or (isinstance(table, str) and "\n" in table)
        return save(f"{name}.csv", table) if is_content else table

    def read(log, courses=None, learners=None, settings=None):
        settings = Input.model_validate({key: as_path(key, value) for key, value in (settings or {}).items()})
        tables = as_path("log", log), as_path("courses", courses), as_path("learners", learners)
        opened.append(read_tables(spark, settings, *tables))
        return opened[-1]

    yield read
    for tables in opened:
        tables.release()
