import json
import math

import numpy as np
import pandas as pd
import pytest

import moocrec_spark
from moocrec_spark.config import Config, load_config


def metrics(folder):
    table = pd.read_csv(folder / "metrics.csv")
    assert list(table) == ["model", "segment", "metric", "k", "value", "low", "high"]
    return table[table.k.isna() | (table.k == 10)].set_index(["model", "segment", "metric"]).sort_index()


def test_truth_metrics_equal_those_of_the_written_lists(data, plain, inputs, moocrec, tmp_path):
    pairs = plain.drop_duplicates(["learner_id", "course_id"])
    held = pairs.sample(frac=0.2, random_state=0)
    unknown = held.head(2).assign(learner_id=["stranger", held.learner_id.iloc[1]], course_id="unheard of")
    truth, tables = pd.concat([held, unknown]), inputs(interactions=pairs.drop(held.index), learners=data.learners)
    assert moocrec("run", *tables, "--model", "cluster-cf", "--output", tmp_path / "run")[0] == 0
    options = [*inputs(truth=truth), "--models", "cluster-cf,als,popular", "--output", tmp_path / "scored"]
    status, text = moocrec("evaluate", *tables, *options)
    assert status == 0 and "cluster-cf beats popular" in text

    ranks = (
        pd.read_parquet(tmp_path / "run" / "recommendations").set_index(["learner_id", "course_id"])["rank"].to_dict()
    )
    expected = []
    for learner, courses in truth.groupby("learner_id").course_id:
        hits = [ranks[learner, course] for course in courses if (learner, course) in ranks]
        ideal = sum(1 / math.log2(rank + 2) for rank in range(min(len(courses), 10)))
        expected.append((sum(1 / math.log2(rank + 1) for rank in hits) / ideal, len(hits) / len(courses), bool(hits)))
    found = metrics(tmp_path / "scored").value
    assert found["cluster-cf", "all"][["ndcg", "recall", "hit_rate"]].tolist() == pytest.approx(
        np.mean(expected, axis=0)
    )
    assert found["cluster-cf", "all", "learners"] == len(expected)
    assert found["als", "2-4 courses", "ndcg"] > found["popular", "2-4 courses", "ndcg"]


def test_the_default_comparison(data, inputs, moocrec, tmp_path):
    status, text = moocrec(
        "evaluate",
        *inputs(**vars(data)),
        "--split",
        "time",
        "--horizon",
        "next",
        "--set",
        "evaluate.days=100",
        "--output",
        tmp_path / "out",
    )
    assert status == 0 and "Held out: the 100 days from" in text and " beats popular" in text
    assert text.count("network: ") == text.count("profiles: ") == 1
    found = metrics(tmp_path / "out")
    # Job decides taste in this data, so new learners clearly beat every baseline.
    assert found.low["blend", "new learners", "ndcg_gain"] > 0.05
    assert found.value["blend", "new learners", "ndcg"] > 1.5 * found.value["popular", "new learners", "ndcg"]
    assert found.value["blend", "all", "rmse"] < 1.01 * found.value["bias", "all", "rmse"]
    learners = found.value["popular"].xs("learners", level="metric")
    assert (
        learners.filter(like="course").sum()
        == learners.filter(like="cluster").sum()
        == learners["all"] - learners["new learners"]
    )
    assert found.value["cluster-cf", "all", "novelty"] > found.value["popular", "all", "novelty"]
    assert found.value["cluster-cf", "all", "coverage"] > found.value["popular", "all", "coverage"]


def test_tune_writes_a_config_and_the_sensitivity_studies(data, inputs, moocrec, tmp_path):
    options = ["--model", "cluster-cf", "--set", "tune.trials=3", "--set", "evaluate.days=10"]
    status, text = moocrec("tune", *inputs(**vars(data)), *options, "--output", tmp_path / "out")
    assert status == 0 and "On the test split, tuned " in text
    trials = json.loads((tmp_path / "out" / "run.json").read_text())["tuning"]["trials"]
    best = max(trials, key=lambda trial: trial["ndcg"])
    assert len({trial["ndcg"] for trial in trials}) == 3
    assert load_config(str(tmp_path / "out" / "tuned.toml")) == Config(model="cluster-cf").changed(best["changes"])
    assert metrics(tmp_path / "out").value["untuned", "all", "ndcg"] != trials[0]["ndcg"]
    assert set(pd.read_csv(tmp_path / "out" / "metrics.csv").k.dropna()) == {5, 10, 15, 20, 25, 30}
    errors = pd.read_csv(tmp_path / "out" / "sensitivity.csv").query("metric == 'mae'")
    assert len(errors) == 30 and errors.value.nunique() > 20


def test_the_python_api_evaluates_and_reports(spark, data):
    log = spark.createDataFrame(data.interactions[["learner_id", "course_id", "timestamp"]])
    evaluated = moocrec_spark.evaluate(
        log, config={"evaluate": {"models": ["cluster-cf", "popular"], "split": "last"}, "horizon": "next"}
    )
    ndcg = evaluated.metrics.query("segment == 'all' and metric == 'ndcg' and k == 10").set_index("model").value
    assert ndcg["cluster-cf"] > ndcg["popular"] and evaluated.verdict.startswith("cluster-cf beats popular")
    assert f"{ndcg['cluster-cf']:.3f}" in moocrec_spark.report_html(evaluated)
