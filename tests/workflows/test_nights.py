"""`evaluate` replays the nightly job: its lists are those of `train` and `score`, and never saw their night."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from moocrec_spark.cli import main

QUICK = ["--set", "network.epochs=1"]
DAYS, NIGHT = 20, pd.Timestamp("2025-04-22", tz="UTC")
VISIT = ["learner_id", "night"]


def evaluate(options, folder, models="blend,trending"):
    settings = ["--set", f"evaluate.days={DAYS}", "--set", "evaluate.lists=true", "--models", models, *QUICK]
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", *options, *settings, "--output", str(folder)])
    lists = pd.read_parquet(folder / "lists").sort_values(["model", *VISIT, "rank"], ignore_index=True)
    return lists.assign(night=pd.to_datetime(lists.night, utc=True))


@pytest.fixture(scope="module")
def replayed(spark, data, inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights") / "out"
    return folder, evaluate(inputs(**vars(data)), folder)


def test_the_figure_is_that_of_the_written_lists(replayed, data):
    (folder, lists), log = replayed, data.interactions[~data.interactions.assigned]
    in_bulk = log.course_id.isin(data.courses.course_id[data.courses.title == "Fire Safety at Work"])
    log = log[~in_bulk]
    folded = data.courses.set_index("course_id").rerun_of.dropna()
    log = log.assign(course_id=log.course_id.replace(folded), night=log.timestamp.dt.floor("D"))
    truth = log[log.night >= lists.night.min()].drop_duplicates(["learner_id", "course_id"])
    ranks = lists[lists.model == "blend"].set_index([*VISIT, "course_id"])["rank"].to_dict()
    expected = [
        sum(1 / math.log2(ranks.get((*visit, course), math.inf) + 1) for course in courses)
        / sum(1 / math.log2(rank + 2) for rank in range(min(len(courses), 10)))
        for visit, courses in truth.groupby(VISIT).course_id
    ]
    metrics = (
        pd.read_csv(folder / "metrics.csv")
        .query("k == 10 or k != k")
        .set_index(["model", "segment", "metric"])
        .sort_index()
    )
    assert lists.night.nunique() == DAYS and metrics.value["blend", "all", "lists"] == len(expected)
    assert metrics.value["blend", "all", "ndcg"] == pytest.approx(np.mean(expected))
    assert metrics.low["blend", "all", "ndcg_gain"] > 0.02 and metrics.low["blend", "new learners", "ndcg_gain"] > 0
    assert len(json.loads((folder / "run.json").read_text())["evaluation"]["by_night"]) == DAYS


def test_train_and_then_score_give_the_replayed_lists(replayed, data, inputs, moocrec, tmp_path):
    lists, tables = replayed[1].query("model == 'blend'"), inputs(**vars(data))
    assert (
        moocrec("train", *tables, "--as-of", f"{lists.night.min():%F}", *QUICK, "--output", tmp_path / "model")[0] == 0
    )
    assert (
        moocrec("score", *tables, "--as-of", f"{NIGHT:%F}", "--from", tmp_path / "model", "--output", tmp_path / "out")[
            0
        ]
        == 0
    )
    expected, columns = lists[lists.night == NIGHT], ["learner_id", "rank", "course_id"]
    found = pd.read_parquet(tmp_path / "out/recommendations").merge(expected[columns[:2]]).sort_values(columns)
    assert len(expected) >= 100 and found[columns].to_numpy().tolist() == expected[columns].to_numpy().tolist()


def test_changing_the_events_from_a_night_on_leaves_its_lists(replayed, data, inputs, tmp_path):
    log = data.interactions.copy()
    late = log.timestamp >= NIGHT
    log.loc[late, "course_id"] = log.course_id[late].sample(frac=1, random_state=0).to_numpy()
    log.loc[late, "rating"] = 1
    # Earlier courses are rated again, completed and dropped.
    again = log[~late & log.learner_id.isin(log.learner_id[late])].assign(
        timestamp=NIGHT, rating=1, completed=True, dropped=True
    )
    changed = evaluate(inputs(**vars(data) | {"interactions": pd.concat([log, again])}), tmp_path / "out")
    before, after = (
        lists.merge(other[VISIT].drop_duplicates()) for lists, other in ((replayed[1], changed), (changed, replayed[1]))
    )
    assert (before.night == NIGHT).sum() >= 150
    pd.testing.assert_frame_equal(before[before.night <= NIGHT], after[after.night <= NIGHT])
    assert not before[before.night > NIGHT].equals(after[after.night > NIGHT])
