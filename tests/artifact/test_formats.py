"""A model folder of each format opens, and gives the lists that it gave when it was written."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from moocrec_spark import InputError, Model
from moocrec_spark.artifact.migrations import FORMAT

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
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


def test_a_setting_that_scoring_never_reads_can_be_renamed(spark, tmp_path):
    folder = shutil.copytree(FORMATS / "1/model", tmp_path / "model")
    text = (folder / "model.json").read_text()
    assert '"minutes"' in text
    (folder / "model.json").write_text(text.replace('"minutes"', '"an_older_name"'))
    assert Model.load(spark, str(folder)).config.network.width == 4


def test_a_migrated_model_is_saved_with_named_arrays_and_features(spark, tmp_path):
    Model.load(spark, str(FORMATS / "1/model")).save(str(tmp_path / "again"))
    blend = json.loads((tmp_path / "again/model.json").read_text())["model"]["learned"]["blend"]["design"]
    linear = np.load(tmp_path / "again/arrays.npz")["model.learned.blend.ranker.linear"]
    assert blend["features"][:3] == ["sodnn", "sodnn / best", "cluster-cf"] and len(blend["features"]) == len(linear)
    assert Model.load(spark, str(tmp_path / "again")).check == Model.load(spark, str(FORMATS / "1/model")).check
