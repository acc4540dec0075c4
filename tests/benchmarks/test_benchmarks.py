"""The harness. The peers need their own environments, so only `python -m benchmarks` runs them."""

import json
import math
import sys

import pandas as pd
import psutil
import pytest

from benchmarks.__main__ import judge
from benchmarks.accuracy import ndcg, nightly_ndcg
from benchmarks.cases import PAIR, Case, generated_case
from benchmarks.contenders import arguments, running_order
from benchmarks.results import Result, ratios, save
from benchmarks.timing import Timing, time_process


def result(contender, seconds, status=0, case="small", projected=None):
    return Result(case, True, contender, Timing(seconds, status, 1, 1), projected)


def test_ndcg_matches_a_worked_example(tmp_path):
    (tmp_path / "truth.csv").write_text("learner_id,course_id\n007,a\n007,b\n7,a\nNA,a\n")
    lists = [("007", 1, "x"), ("007", 2, "a"), ("007", 11, "b"), ("7", 1, "a"), ("unscored", 1, "a")]
    pd.DataFrame(lists, columns=["learner_id", "rank", "course_id"]).to_parquet(tmp_path / "lists")
    second = 1 / math.log2(3)
    assert ndcg(tmp_path / "lists", tmp_path / "truth.csv") == pytest.approx((second / (1 + second) + 1 + 0) / 3)


def test_a_nightly_list_is_judged_only_on_its_own_day(tmp_path):
    rows = "ann,a,2024-03-01 23:59:00\nann,b,2024-03-02 00:00:00\nbob,a,2024-03-02 09:00:00\n"
    (tmp_path / "truth.csv").write_text(f"learner_id,course_id,timestamp\n{rows}")
    lists = [("early", "2024-03-01", "ann", 1, "b"), ("early", "2024-03-01", "ann", 2, "a")]
    lists += [("right", "2024-03-02", "ann", 1, "b"), ("right", "2024-03-02", "bob", 1, "a")]
    pd.DataFrame(lists, columns=["model", "night", "learner_id", "rank", "course_id"]).to_parquet(tmp_path / "lists")
    expected = {"early": 1 / math.log2(3) / 3, "right": 2 / 3}
    assert nightly_ndcg(tmp_path / "lists", tmp_path / "truth.csv") == pytest.approx(expected)
    assert Case(tmp_path).has_nights()


def test_generated_truth_is_hidden_from_the_contenders(tmp_path):
    case = generated_case(200, 40, tmp_path)
    log, truth = (pd.read_parquet(case.table(name)) for name in ["interactions", "truth"])
    assert len(truth) == truth.learner_id.nunique() > 100
    assert truth.learner_id.isin(log.learner_id).all()
    assert truth.merge(log, on=PAIR).empty


def test_scoring_follows_the_run_that_trains_its_model(tmp_path):
    (tmp_path / "interactions.csv").touch()
    assert running_order(["als-score", "score"]) == ["moocrec", "score", "als-train", "als-score"]
    expected = ["score", f"--interactions={tmp_path}/interactions.csv", f"--output={tmp_path}/score"]
    assert arguments("score", Case(tmp_path), tmp_path, 0) == [*expected, "--from", f"{tmp_path}/moocrec"]


def test_memory_counts_children_and_the_time_limit_ends_them(tmp_path):
    child = "import os, time; held = b'x' * 100_000_000; print(os.getpid(), flush=True); time.sleep(60)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    timing = time_process([sys.executable, "-c", parent], tmp_path / "log", limit_seconds=2)
    assert timing.status is None
    assert timing.peak_gb > 0.1 > timing.driver_peak_gb
    pid = int((tmp_path / "log").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_failure_keeps_its_status(tmp_path):
    assert time_process([sys.executable, "-c", "exit(3)"], tmp_path / "log", math.inf).status == 3


def test_partial_training_is_labelled_as_projected(tmp_path):
    (tmp_path / "projection.json").write_text('{"seconds_left": 90}')
    judged = judge(Case(tmp_path), "sasrec", Timing(10, 0, 1, 1), tmp_path)
    assert (judged.seconds, judged.ndcg) == (100, None)
    assert "projected" in str(judged)


def test_ratios_say_what_they_rest_on(tmp_path):
    results = [
        result("moocrec", 10),
        result("cluster-cf", 4),
        result("als", 1, status=1),
        result("item-knn", 20, status=None),
        result("sasrec", 5, projected=120),
        result("moocrec", 95, case="large"),
    ]
    assert [str(ratio) for ratio in ratios(results)] == [
        "sasrec on small takes 12.00 times as long as moocrec on small (projected)",
        "item-knn on small takes 5.00 times as long as cluster-cf on small (at least)",
        "moocrec on large takes 9.50 times as long as moocrec on small (measured)",
    ]
    save(results, tmp_path / "results.json")
    assert [ratio["times"] for ratio in json.loads((tmp_path / "results.json").read_text())["ratios"]] == [12, 5, 9.5]
