"""The Python API from pandas to a published table, with rule tables as DataFrames."""

import pandas as pd
import pytest

import moocrec_spark
from moocrec_spark.demo.generate import generate


def test_from_pandas_to_the_catalog(spark, tmp_path):
    log = generate(learners=150, courses=25).interactions[["learner_id", "course_id", "timestamp"]]
    gone, picky = log.learner_id.unique()[:2]
    opt_outs = pd.DataFrame({"learner_id": [gone]})
    trained = moocrec_spark.train(log, config={"model": "trending"}, opt_outs=opt_outs)
    moocrec_spark.write(trained, tmp_path / "models/monday")

    model = moocrec_spark.Model.load(spark, tmp_path)
    with pytest.raises(moocrec_spark.InputError, match="opt_outs table was a DataFrame"):
        model.score(log)
    with pytest.raises(moocrec_spark.InputError, match="'optouts' is not a rule table"):
        moocrec_spark.check(log, optouts=opt_outs)
    allowed, *others = sorted(set(log.course_id) - set(log.course_id[log.learner_id == picky]))
    exclusions = spark.createDataFrame([(picky, course) for course in others], "learner_id string, course_id string")
    scored = model.score(log, opt_outs=opt_outs, exclusions=exclusions)

    moocrec_spark.write(scored, tmp_path / "lists")
    assert f"1. {allowed}" in moocrec_spark.explain(picky, tmp_path / "lists")
    spark.sql(f"CREATE DATABASE api LOCATION '{tmp_path}/api'")
    moocrec_spark.publish(scored, "table:api", {"publish": {"tables": ["recommendations"]}})
    lists = spark.table("api.recommendations").drop("as_of").toPandas()
    spark.sql("DROP DATABASE api CASCADE")
    assert set(lists.learner_id) == set(log.learner_id) - {gone}
    assert lists.course_id[lists.learner_id == picky].tolist() == [allowed]
