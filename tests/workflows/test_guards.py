"""Input that would otherwise give wrong lists or figures without a word."""

import json

import pandas as pd
import pytest

import moocrec_spark
from moocrec_spark import Config, InputError
from moocrec_spark.dataset.splits import given, split
from moocrec_spark.io.input.read import read_tables
from moocrec_spark.workflows.explain import explain_local

LOG = pd.DataFrame({"learner_id": list("xxyyz"), "course_id": ["a", "b", "a", "b2", "c"]})
COURSES = pd.DataFrame({"course_id": ["a", "b", "b2", "c"], "rerun_of": ["", "", "b", ""]})


def read(spark, table):
    return read_tables(spark, Config().input, spark.createDataFrame(table))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rules": {"per_subject": 2}}, "needs a courses table with a subject"),
        ({"horizon": 7}, "A horizon of 7 days needs timestamps"),
        ({"model": "als"}, "is not one of blend"),
        ({"rules": {"match_language": True}}, "needs a language column"),
        ({"input": {"interactions": {"drop": {"learner_id": ["x"]}}}}, "input.opt_outs"),
    ],
)
def test_training_refuses(spark, settings, message):
    with pytest.raises(InputError, match=message):
        moocrec_spark.train(spark.createDataFrame(LOG), config=settings)


def test_scoring_refuses(spark):
    log, courses = spark.createDataFrame(LOG), spark.createDataFrame(COURSES)
    model = moocrec_spark.train(log, courses, config={"model": "cluster-cf"})
    with pytest.raises(InputError, match="named reruns"):
        model.recommend(log)
    with pytest.raises(InputError, match="barely overlap with the model's"):
        model.recommend(
            *(spark.createDataFrame(table.apply(lambda cells: cells.str.upper())) for table in (LOG, COURSES))
        )
    with pytest.raises(InputError, match="a dictionary or a config file"):
        model.recommend(log, courses, config=Config())


@pytest.mark.parametrize("column", ["learner_id", "course_id"])
def test_a_truth_with_other_ids_is_refused(spark, column):
    with pytest.raises(InputError, match=f"Only 0% of the truth's rows have a {column}"):
        given(read(spark, LOG), read(spark, LOG.assign(**{column: "0" + LOG[column]})), Config())


def test_the_split_by_time_hides_later_completions_and_ignores_a_stray_date(spark):
    days = pd.date_range("2024-01-01", "2024-06-30").strftime("%Y-%m-%d").tolist()
    log = pd.DataFrame({"learner_id": "x", "course_id": [*days, "stray"], "timestamp": [*days, "2025-03-01"]})
    log["completed"] = ["2024-02-01", "2024-06-20", "yes"] + [""] * (len(log) - 3)
    found = split(read(spark, log), Config().changed({"evaluate": {"split": "time"}}), seed=0)
    assert found.description == "the 60 days from 2024-05-01"
    assert sorted(row.course_id for row in found.training.events.where("completed").collect()) == [days[0], days[2]]


def test_explain_reads_a_csv_whose_first_rows_look_like_other_types(tmp_path):
    files = {"_SUCCESS": "", "titles.json": "{}", "run.json": json.dumps({"settings": {"format": "csv"}})}
    files["learners.csv"] = "learner_id,cluster,history,weights\n" + "1,0,12,1.0\n" * 150_000 + "007,1,12b|3,1.0|0.5\n"
    files["recommendations.csv"] = (
        "learner_id,rank,course_id,predicted_rating,reason,because_of\n"
        + "1,1,5,,Why,12\n" * 150_000
        + "007,1,5,4.5,Why,12b\n"
    )
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert explain_local("007", tmp_path)[-2:] == ["   1. 5", "      Why; predicted rating 4.5"]


def test_scoring_notices_that_opt_outs_are_gone_beside_a_row_filter(spark):
    log, learners = (
        spark.createDataFrame(LOG),
        spark.createDataFrame([(id_, "no", id_ == "z") for id_ in "xyz"], ["learner_id", "staff", "opted_out"]),
    )
    model = moocrec_spark.train(
        log, None, learners, {"model": "popular", "input": {"learners": {"drop": {"staff": ["yes"]}}}}
    )
    with pytest.raises(InputError, match="had an opted_out column"):
        model.recommend(log, None, learners.drop("opted_out"))


def test_a_personal_filter_is_not_stored_and_must_be_given_again(spark, tmp_path):
    log, learners = (
        spark.createDataFrame(LOG),
        spark.createDataFrame([(id_, f"{id_}@example.org") for id_ in "xyz"], ["learner_id", "email"]),
    )
    personal = {"input": {"learners": {"drop": {"email": ["z@example.org"]}}}}
    moocrec_spark.train(log, None, learners, personal | {"model": "popular"}).save(tmp_path / "model")
    assert "z@example.org" not in (tmp_path / "model/model.json").read_text()
    model = moocrec_spark.Model.load(spark, tmp_path / "model")
    with pytest.raises(InputError, match="email"):
        model.recommend(log, None, learners)
