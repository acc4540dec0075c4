"""Bulk enrolments, rotation, the control arm and the alarm, through the commands and with the quick models."""

import gc
import json
import time
from pathlib import Path

import pandas as pd

from moocrec_spark import train
from moocrec_spark.dataset.broadcasts import broadcast

ROW = ["learner_id", "rank", "course_id", "reason"]


def lists(folder):
    return pd.read_parquet(folder / "recommendations").sort_values(ROW[:2], ignore_index=True)


def record(folder):
    return json.loads((folder / "run.json").read_text())


def test_a_bulk_enrolment_is_named_and_changes_no_list(plain, data, inputs, moocrec, tmp_path):
    drill = pd.DataFrame(
        {"learner_id": plain.learner_id.unique()[:700], "course_id": "drill", "timestamp": plain.timestamp.iloc[-300]}
    )
    for name, log in (("plain", plain), ("bulk", pd.concat([plain, drill]))):
        assert moocrec("run", *inputs(interactions=log), "--model", "cluster-cf", "--output", tmp_path / name)[0] == 0
    pd.testing.assert_frame_equal(lists(tmp_path / "bulk")[ROW], lists(tmp_path / "plain")[ROW])
    assert record(tmp_path / "bulk")["check"] == record(tmp_path / "plain")["check"]
    assert any("700 learners on 'drill'" in warning for warning in record(tmp_path / "bulk")["warnings"])
    assert not any("bulk" in warning for warning in record(tmp_path / "plain")["warnings"])


def test_the_control_arm_rotation_and_the_alarm(plain, inputs, moocrec, tmp_path):
    tables, first, second = inputs(interactions=plain), tmp_path / "first", tmp_path / "second"
    assert moocrec("run", *tables, "--model", "trending", "--output", first)[0] == 0
    before = lists(first)
    assert set(before.arm) == {"model"} and set(before.model_id) == {record(first)["model_id"]}
    assert set(before.as_of.dt.tz_localize("UTC")) == {plain.timestamp.max()}
    assert (before.reason == "Trending now").mean() > 0.9

    often = before.learner_id < before.learner_id.iloc[-1000]
    days = [
        before[often | (back < 3)].assign(timestamp=plain.timestamp.max() - pd.Timedelta(days=back))
        for back in (1, 2, 3)
    ]
    shown = inputs(shown=pd.concat(days)[["learner_id", "course_id", "timestamp"]])[1]
    settings = ["--set", f"input.shown={shown}", "--set", "control.share=0.25", "--set", "control.model=popular"]
    assert moocrec("score", *tables, *settings, "--from", first, "--previous", first, "--output", second)[0] == 0
    after = lists(second)
    assert after.merge(before[often], on=["learner_id", "course_id"]).empty and len(after) == len(before)
    assert after.course_id[~often & (after.arm == "model")].equals(before.course_id[~often & (after.arm == "model")])
    assert 0.2 < (after.arm == "control").mean() < 0.3 and after.groupby("learner_id").arm.nunique().max() == 1
    assert (after.reason[after.arm == "control"] == "Popular on the platform").mean() > 0.9
    assert record(second)["change"]["replaced"] > 0.9 and any(
        "changed unusually" in text for text in record(second)["warnings"]
    )


def test_recommend_reads_a_file_that_has_changed_and_leaves_no_broadcast(spark, tmp_path):
    path, scratch = tmp_path / "log.csv", Path(spark.sparkContext._temp_dir)

    def log(last):
        path.write_text("learner_id,course_id,position\nx,a,1\ny,b,1\nz,c,1\n" + f"x,{last},2\n")
        return spark.read.csv(str(path), header=True)

    before = set(scratch.iterdir())
    model = train(log("b"), config={"model": "popular"})
    held = model.recommend(log("b"))
    assert [row.course_id for row in held.where("learner_id = 'x'").collect()] == ["c"]
    assert [row.course_id for row in model.recommend(log("c")).where("learner_id = 'x'").collect()] == ["b"]
    derived, left = held.where("learner_id = 'x'"), set(scratch.iterdir()) - before
    del held
    for _ in range(50):  # Spark's cleaner works in the background, once both runtimes have collected their garbage
        gc.collect()
        spark._jvm.System.gc()
        broadcast(spark.sparkContext, b"").destroy()
        if sum(file.exists() for file in left) < len(left):
            break
        time.sleep(0.1)
    assert (len(left), sum(file.exists() for file in left)) == (2, 1)
    assert derived.count() == 1
