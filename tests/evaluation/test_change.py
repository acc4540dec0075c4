import pytest

from moocrec_spark.evaluation.change import Change, measure_change

COLUMNS = "learner_id string, rank string, course_id string"


def test_the_change_worked(spark):
    def table(**lists):
        rows = [(id_, str(rank), course) for id_, own in lists.items() for rank, course in enumerate(own, start=9)]
        return spark.createDataFrame(rows, COLUMNS)

    found = measure_change(
        table(x="ab", y="ab", new="ab"), table(x="ba", y="ac"), 3, {"earlier": [0.1], "replaced": 0.2}
    )
    assert found == Change(learners=2, replaced=0.25, first_changed=0.5, earlier=[0.1, 0.2])


@pytest.mark.parametrize(
    ("replaced", "earlier", "warns"),
    [
        (0.4, [], False),
        (0.7, [], True),
        (0.4, [0.1, 0.12, 0.08], True),
        (0.25, [0.1, 0.12, 0.08], False),
        (0.7, [0.6, 0.7, 0.65], False),
    ],
)
def test_the_alarm_follows_what_is_usual(replaced, earlier, warns):
    assert bool(Change(100, replaced, 0.5, earlier).warning) == warns
