import json
import shutil

import numpy as np
import pandas as pd
import pytest

from moocrec_spark import Model, report_html
from moocrec_spark.cli import main

PAIR = ["learner_id", "course_id"]


def lists(folder):
    return pd.read_parquet(folder / "recommendations").sort_values(["learner_id", "rank"], ignore_index=True)


@pytest.fixture(scope="module")
def out(spark, data, inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "out"
    with pytest.raises(SystemExit, match="0"):
        main(["run", *inputs(**vars(data)), "--output", str(folder)])
    return folder


def test_everyone_gets_ten_open_courses_with_reasons(out, data):
    found = lists(out)
    assert found.groupby("learner_id").size().to_dict() == dict.fromkeys(data.learners.learner_id, 10)
    assert found.merge(data.interactions, on=PAIR).empty and not found.duplicated(PAIR).any()
    assert set(found.course_id) <= set(data.courses.course_id[data.courses.active])
    assert found.predicted_rating.between(1, 5).all()
    for start in ("Often taken after", "Popular with learners in", "Trending now", "New in"):
        assert found.reason.str.startswith(start).any()
    record = json.loads((out / "run.json").read_text())
    assert record["lists"]["learners"] == 1500 and record["check"]["gain_over_trending"]["low"] > 0.02
    assert len(record["check"]["by_night"]) >= 30 and record["check"]["new_lists"] > 100
    assert [loss["validation"] is not None for loss in record["losses"]].count(True) > 1


def test_a_course_that_is_only_ever_imposed_is_not_pushed(out, data, plain):
    imposed = set(data.interactions.course_id) - set(plain.course_id)
    assert len(imposed) == 2 and lists(out).query("rank <= 3").course_id.isin(imposed).mean() < 0.002


def test_similar_courses_are_mostly_of_the_same_subject(out, data):
    nearest = pd.read_parquet(out / "similar_courses").query("rank == 1")
    subject = data.courses.set_index("course_id").subject
    assert len(nearest) == data.courses.rerun_of.isna().sum() and (nearest.course_id != nearest.similar_course_id).all()
    assert (subject[nearest.course_id].to_numpy() == subject[nearest.similar_course_id].to_numpy()).mean() > 0.8


def test_next_courses_lead_on_through_a_series(out, data):
    title = data.courses.set_index("course_id").title
    first = pd.read_parquet(out / "next_courses").query("rank == 1")
    following = dict(zip(title[first.course_id], title[first.next_course_id], strict=True))
    hands_on = [name for name in following if name.startswith("Hands-on")]
    assert len(first) == first.course_id.nunique() > 70
    assert np.mean([following[name] == name.replace("Hands-on", "Intermediate") for name in hands_on]) > 0.7


def test_default_lists_are_those_of_newcomers(out, data):
    found = pd.read_parquet(out / "default_lists")
    assert set(found.job.dropna()) == set(data.learners.job.str.split("|").explode())
    assert set(found.company.dropna()) == set(data.learners.company)
    assert (found.fillna("").groupby(["job", "company"]).size() == 10).all() and found.job.isna().sum() == 130
    subject = data.courses.set_index("course_id").subject
    own, anyone = (
        subject[rows.course_id]
        for rows in (found[found.job == "accounting"], found[found.job.isna() & found.company.isna()])
    )
    assert (own == "Finance").sum() > (anyone == "Finance").sum()


def test_the_model_holds_no_learner_and_no_pickle(out, data):
    text = (out / "model" / "model.json").read_text() + (out / "report.html").read_text()
    assert not [id_ for id_ in data.learners.learner_id if id_ in text]
    arrays = np.load(out / "model" / "arrays.npz", allow_pickle=False)
    assert max(max(array.shape, default=0) for array in arrays.values()) < 1000


def test_shuffled_rows_change_no_list(out, data, inputs, moocrec, tmp_path):
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in vars(data).items()}
    assert moocrec("run", *inputs(**shuffled), "--output", tmp_path / "again")[0] == 0
    pd.testing.assert_frame_equal(lists(tmp_path / "again"), lists(out), check_exact=True)


def test_score_gives_the_same_lists_as_run_and_explain_reads_them(out, data, inputs, moocrec, tmp_path):
    assert (
        moocrec("score", *inputs(**vars(data)), "--from", out, "--output", tmp_path / "csv", "--format", "csv")[0] == 0
    )
    found = pd.read_csv(tmp_path / "csv" / "recommendations.csv").sort_values(["learner_id", "rank"], ignore_index=True)
    pd.testing.assert_frame_equal(found[[*PAIR, "reason"]], lists(out)[[*PAIR, "reason"]])
    assert not (tmp_path / "csv" / "model").exists()

    taken = data.interactions.iloc[0]
    status, text = moocrec("explain", taken.learner_id, "--from", out)
    best = found[found.learner_id == taken.learner_id].iloc[0]
    assert status == 0 and f"({taken.course_id})" in text
    assert f" 1. {best.title} ({best.course_id})\n      {best.reason}" in text
    for source in (tmp_path / "csv", out.as_uri(), (tmp_path / "csv").as_uri()):
        assert moocrec("explain", taken.learner_id, "--from", source) == (0, text)
    assert moocrec("explain", "nobody", "--from", out) == (2, f"moocrec: There is no learner 'nobody' in {out}.\n")


def test_score_reaches_learners_and_courses_that_came_after_training(out, data, inputs, moocrec, tmp_path):
    largest = data.interactions.course_id.value_counts().index[:10]
    model = data.courses[data.courses.course_id.isin(largest) & data.courses.active].head(1)
    opens = data.interactions.timestamp.max().date()
    sequel = model.assign(course_id="sequel", title=model.title + " II", prerequisites="", opens=opens)
    courses = pd.concat([data.courses, sequel])
    jobs = data.learners.job.value_counts().index[:2]
    learners = pd.concat([data.learners, pd.DataFrame({"learner_id": ["first", "second"], "job": jobs})])
    tables = inputs(interactions=data.interactions, courses=courses, learners=learners)
    assert moocrec("score", *tables, "--from", out, "--output", tmp_path / "out")[0] == 0
    found = lists(tmp_path / "out")
    assert f"New in {model.subject.iloc[0]}" in set(found.reason[found.course_id == "sequel"])
    for learner, job in zip(("first", "second"), jobs, strict=True):
        assert f"Popular with learners in {job}" in set(found.reason[found.learner_id == learner])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (slice(2000), [], "and the model was trained on"),
        (slice(-100), [], "The log ends on"),
        (slice(None), ["--set", "network.width=8"], "Train again"),
        (slice(None), ["--set", "neighbours.count=1"], "Train again"),
        (slice(None), ["--horizon", "7"], "Train again"),
    ],
)
def test_score_refuses(out, data, inputs, moocrec, tmp_path, rows, options, message):
    tables = inputs(**vars(data) | {"interactions": data.interactions.sort_values("timestamp")[rows]})
    status, text = moocrec("score", *tables, "--from", out, "--output", tmp_path / "out", *options)
    assert status == 2 and message in text and not list(tmp_path.iterdir())


def test_a_setting_allows_a_smaller_log(out, data, inputs, moocrec, tmp_path):
    tables = inputs(**vars(data) | {"interactions": data.interactions[:2000]})
    options = ["--set", "gate.allow_stale_log=true", "--model", "cluster-cf", "--top", 3]
    assert moocrec("score", *tables, "--from", out, "--output", tmp_path / "out", *options)[0] == 0
    assert len(lists(tmp_path / "out")) == 3 * 1500


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("arrays.npz", lambda data: data[:-9], "truncated or damaged"),
        ("model.json", lambda data: data[:-9], "truncated or damaged"),
        ("model.json", lambda data: data.replace(b'"format": ', b'"format": 9', 1), "has format 9"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(out, moocrec, tmp_path, file, damage, message):
    model = shutil.copytree(out / "model", tmp_path / "model")
    (model / file).write_bytes(damage((model / file).read_bytes()))
    status, text = moocrec("score", "--interactions", "log.csv", "--from", model, "--output", tmp_path / "out")
    assert status == 2 and message in text


def test_an_earlier_output_survives_a_refusal_and_the_gate(out, data, inputs, moocrec):
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    command = ["train", *inputs(interactions=data.interactions), "--output", out, "--model", "cluster-cf"]
    status, text = moocrec(*command)
    assert status == 2 and "--overwrite" in text and "read" not in text.replace("already", "")
    status, text = moocrec(*command, "--overwrite", "--set", "gate.floor=0.99")
    assert status == 3 and "under gate.floor" in text
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == before


def test_the_papers_settings_run(data, inputs, moocrec, tmp_path):
    options = ["--config", "paper", "--set", "network.epochs=2", "--set", "network.bpr_epochs=1", "--model", "sodnn"]
    assert moocrec("run", *inputs(**vars(data)), "--output", tmp_path / "out", *options)[0] == 0
    assert len(lists(tmp_path / "out")) == 15000
    assert {loss["network"] for loss in json.loads((tmp_path / "out" / "run.json").read_text())["losses"]} == set(
        range(9)
    )


def test_as_of_hides_later_events_from_everything(data, inputs, moocrec, tmp_path):
    log = data.interactions
    earlier = log[pd.to_datetime(log.timestamp, utc=True) < "2025-01-01"]
    assert 0 < len(earlier) < len(log)
    for name, rows in (("all", log), ("earlier", earlier)):
        options = ["--model", "cluster-cf", "--as-of", "2025-01-01", "--output", tmp_path / name]
        assert moocrec("run", *inputs(interactions=rows, learners=data.learners), *options)[0] == 0
    pd.testing.assert_frame_equal(lists(tmp_path / "all"), lists(tmp_path / "earlier"))


def test_opted_out_learners_are_nowhere(data, inputs, moocrec, tmp_path):
    learners = data.learners.assign(opted_out=np.arange(1500) < 500)
    options = ["--model", "cluster-cf", "--output", tmp_path / "out"]
    assert moocrec("run", *inputs(interactions=data.interactions, learners=learners), *options)[0] == 0
    for table in ("recommendations", "learners"):
        assert set(pd.read_parquet(tmp_path / "out" / table).learner_id) == set(learners.learner_id[500:])
    status, text = moocrec(
        "score", *inputs(interactions=data.interactions), "--from", tmp_path / "out", "--output", tmp_path / "b"
    )
    assert status == 2 and "--learners" in text


def test_check_trains_nothing_and_says_what_applies(data, inputs, moocrec):
    status, text = moocrec("check", *inputs(interactions=data.interactions.drop(columns="rating")))
    assert status == 0 and "No ratings:" in text and "profiles" not in text
    assert f"{data.interactions.learner_id.nunique():,} learners would get a list" in text


def test_the_python_api_gives_the_other_tables_and_the_report(spark, out, data, inputs):
    tables = [spark.read.csv(path, header=True) for path in inputs(**vars(data))[1::2]]
    scored = Model.load(spark, str(out)).score(*tables)
    found, written = scored.table("similar_courses").toPandas(), pd.read_parquet(out / "similar_courses")
    pd.testing.assert_frame_equal(found, written)
    assert "1,500" in report_html(scored)
