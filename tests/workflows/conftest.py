import pytest

from moocrec_spark.cli import main
from moocrec_spark.demo.generate import generate


@pytest.fixture
def moocrec(spark, capsys):
    """Runs the command line in this process, on the shared session. Returns its status and what it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return stop.value.code, printed.out + printed.err

    return run


@pytest.fixture(scope="session")
def data():
    return generate(learners=1500, courses=80, seed=1)


@pytest.fixture(scope="session")
def plain(data):
    """The log without the generated bulk enrolment and assigned course."""
    special = data.courses.course_id[data.courses.title.str.endswith("at Work")]
    return data.interactions[~data.interactions.course_id.isin(special)].drop(columns="assigned")


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """Writes tables as CSV files, and returns the options that name them."""

    def write(**tables):
        folder = tmp_path_factory.mktemp("input")
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.csv", index=False)
        return [part for name in tables for part in (f"--{name}", str(folder / f"{name}.csv"))]

    return write
