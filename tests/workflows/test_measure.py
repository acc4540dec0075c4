"""What `measure` counts, on a log that is small enough to count by hand."""

import json

import pandas as pd
import pytest

import moocrec_spark
from moocrec_spark.evaluation.outcomes import count_outcomes
from moocrec_spark.io.tables import EVENTS
from moocrec_spark.workflows.measure import published_outputs
from tests.outputs import seconds, write_output

CONTROL = {"control": {"share": 0.5}, "input": {"interactions": {"columns": {"learner_id": "who"}}}}
LOG = """who,course_id,timestamp,completed
ann,old,2025-02-01 00:00:00,1
ann,old,2025-03-01 10:00:00,1
ann,seen,2025-03-01 00:00:00,0
ann,a,2025-03-01 09:00:00,1
ann,c,2025-03-01 23:59:59,0
ann,b,2025-03-02 00:00:00,0
ann,d,2025-03-02 08:00:00,0
bob,t,2025-03-02 09:00:00,1
bob,late,2025-03-03 09:00:00,1
new,a,2025-03-01 12:00:00,1
new,b,2025-03-02 12:00:00,0
out,a,2025-03-01 12:00:00,1
"""


def test_each_enrolment_meets_the_list_in_force(moocrec, tmp_path):
    base, first = tmp_path / "lists", {"ann": ("model", "ab"), "bob": ("control", "t"), "out": ("model", "a")}
    write_output(base / "02-20", "2025-02-20", {"bob": ("model", "t")})  # before the control arm began
    write_output(base / "03-01", "2025-03-01", first | {"idle": ("control", "t")}, settings=CONTROL, seen=True)
    second = first | {"ann": ("model", "cd"), "new": ("model", "b")}
    write_output(base / "03-02", "2025-03-02", second, settings=CONTROL | {"format": "csv"})
    (tmp_path / "log.csv").write_text(LOG)
    (tmp_path / "out.csv").write_text("learner_id\nout\n")
    status, printed = moocrec(
        *("measure", "--interactions", tmp_path / "log.csv", "--set", f"input.opt_outs={tmp_path}/out.csv"),
        *("--from", base, "--from", base / "03-01", "--as-of", "2025-03-03", "--output", base / "measured"),
    )
    assert status == 0 and "Too early" in printed, printed
    record = json.loads((base / "measured/run.json").read_text())
    assert record["measurement"]["arms"] == {
        "model": {"learners": 2, "enrolments": 5, "on_list": 3, "completions": 1},
        "control": {"learners": 2, "enrolments": 1, "on_list": 1, "completions": 1},
    }
    assert record["measurement"]["not_counted"] == {"assigned": 0, "before_a_first_list": 1}
    assert record["warnings"] == ["Outputs with another control arm or none were left out: 1 of 3."]
    metrics = pd.read_csv(base / "measured/metrics.csv").set_index(["metric", "arm"]).value
    assert metrics["enrolments"].to_dict() == {"model": 2.5, "control": 0.5, "difference": 2, "lift": 4}
    assert "Too early" in (base / "measured/report.html").read_text()


def test_an_assigned_enrolment_is_no_effect(spark, tmp_path):
    write_output(tmp_path / "night", "2025-03-01", {"ann": ("model", "abc")})
    noon = seconds("2025-03-01 12:00")
    # She chose b before it was assigned to her.
    rows = [("a", noon, True), ("a", noon + 1, False), ("b", noon, False), ("b", noon + 1, True), ("c", noon, None)]
    events = spark.createDataFrame(
        [("ann", course, time, None, None, assigned) for course, time, assigned in rows], f"{EVENTS}, assigned boolean"
    )
    outcomes = count_outcomes(published_outputs(spark, [str(tmp_path)]), events, None, noon + 1, 1)
    assert (outcomes.assigned, outcomes.arms["model"].total("on_list")) == (1, 2)


def test_without_a_control_arm_it_gives_only_the_hit_rate(spark, tmp_path):
    write_output(tmp_path / "night", "2025-03-01", {"7": ("model", "a")}, settings={"model": "<b>"})
    log = pd.DataFrame({"learner_id": 7, "course_id": [*"abcd"], "timestamp": pd.date_range("2025-03-02", periods=4)})
    measured = moocrec_spark.measure(log, outputs=tmp_path)
    assert measured.verdict.startswith("25.0% of enrolments were on the learner's list. Without a control arm")
    assert measured.metrics[["metric", "arm"]].to_numpy().tolist() == [["enrolments", "model"], ["hit_rate", "model"]]
    assert "&lt;b&gt;" in moocrec_spark.report_html(measured)
    with pytest.raises(moocrec_spark.InputError, match="There is no finished output"):
        moocrec_spark.measure(log, outputs=[tmp_path / "nothing"])
