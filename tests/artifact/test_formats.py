"""A model folder of each format opens, and gives the lists that it gave when it was written."""

import json
from pathlib import Path

import pytest

from moocrec_spark import InputError, Model
from moocrec_spark.artifact import folder as stored

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize("number", range(1, stored.FORMAT + 1))
def test_every_format_opens(spark, number):
    folder = FORMATS / str(number)
    tables = [spark.read.parquet(str(folder / f"{name}.parquet")) for name in ("interactions", "courses", "learners")]
    model = Model.load(spark, str(folder / "model"))
    found = {row.learner_id: row.course_id for row in model.recommend(*tables).where("rank = 1").collect()}
    expected = json.loads((folder / "first_courses.json").read_text())
    assert found.keys() == expected.keys()
    assert sum(found[learner] == course for learner, course in expected.items()) > 0.98 * len(expected)  # near ties
    with pytest.raises(InputError, match="already exists"):
        model.save(str(folder / "model"))
