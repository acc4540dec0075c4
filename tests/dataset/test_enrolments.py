import pytest
from chispa import assert_df_equality

from moocrec_spark.config import Config
from moocrec_spark.dataset.catalogue import Catalogue, words
from moocrec_spark.dataset.enrolments import build_histories
from moocrec_spark.dataset.log import Ratings, prepare
from moocrec_spark.io.tables import EVENTS, LEARNERS, Course, Tables


def tables(spark, rows, learners=()):
    people = spark.createDataFrame([(id_,) + (None,) * 6 for id_ in learners], LEARNERS) if learners else None
    return Tables(spark.createDataFrame(rows, EVENTS), len(rows), "timestamp", learners=people)


REPEATS = [
    ("x", "a", 5.0, 2.0, False),
    ("x", "a", 1.0, 5.0, True),
    ("x", "a", 9.0, None, False),
    ("x", "b", 3.0, None, False),
    ("y", "b", 4.0, 4.0, None),
]


def test_repeats_count_once_with_the_first_time_and_the_latest_rating(spark):
    found = build_histories(tables(spark, REPEATS, ["y", "new"]), Config())
    assert_df_equality(
        found.selectExpr("learner_id", "history.course_id", "history.time", "history.rating", "history.completed"),
        spark.createDataFrame(
            [
                ("new", [], [], [], []),
                ("x", ["a", "b"], [1.0, 3.0], [2.0, None], [True, False]),
                ("y", ["b"], [4.0], [4.0], [True]),
            ],
            "learner_id string, course_id array<string>, time array<double>, "
            "rating array<double>, completed array<boolean>",
        ),
        ignore_row_order=True,
        ignore_nullable=True,
    )


def test_ties_follow_a_seeded_hash_and_not_ids_or_rows(spark):
    rows = [("x", f"c{i:02}", 0.0, None, None) for i in range(20)]

    def order(rows, seed):
        return build_histories(tables(spark, rows), Config(seed=seed)).select("history.course_id").first()[0]

    first = order(rows, 0)
    assert first == order(rows[::-1], 0)
    assert sorted(first) != first != order(rows, 1)


def test_the_summary_and_counts(spark):
    log = prepare(tables(spark, REPEATS, ["y", "new"]), Config())
    summary = log.summary
    assert (summary.learners, summary.new_learners, summary.enrolments, summary.now) == (3, 1, 3, 4)
    assert summary.ratings == Ratings(2, 4, 3)
    assert dict(zip(log.catalogue.ids.to_pylist(), log.counts.learners, strict=True)) == {"a": 1, "b": 2}
    assert "learner_id" not in log.sample.people.column_names


def test_the_sample_is_bounded_while_the_counts_are_whole(spark):
    rows = [(str(i), "a", 0.0, None, None) for i in range(2000)]
    log = prepare(tables(spark, rows), Config().changed({"sample": {"learners": 200}}))
    assert 150 < len(log.sample) < 250
    assert log.counts.learners.tolist() == [2000]


def test_a_models_courses_keep_their_numbers():
    catalogue = Catalogue.build([Course("new"), Course("b", "B")], ["logged"], 0, known=[Course("a"), Course("b")])
    assert catalogue.courses[:2] == [Course("a", active=False), Course("b", "B")]
    assert {course.id: course.active for course in catalogue.courses[2:]} == {"new": True, "logged": False}


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Intro to C, Été!", ["intro", "to", "c", "été"]),
        ("数据分析 AWS", ["数据", "据分", "分析", "aws"]),
        ("हिन्दी सीखें", ["हिन्दी", "सीखें"]),
    ],
)
def test_title_words(title, expected):
    assert words(title) == expected
