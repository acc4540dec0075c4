"""Small and odd data works, through the Python API and with every part of the blend."""

import pandas as pd
import pytest

import moocrec_spark


def log(*histories, **columns):
    rows = [(f"l{i}", str(course), step) for i, courses in enumerate(histories) for step, course in enumerate(courses)]
    return pd.DataFrame(rows, columns=["learner_id", "course_id", "position"]).assign(**columns)


CATALOGUE = pd.DataFrame({"course_id": list("abcdef"), "hours": 3, "price": 7, "subject": "art"})
CASES = {
    "one learner with one course": (log("a"), CATALOGUE, {}, [5]),
    "everyone with one course": (log(*"aabbcc").drop(columns="position"), None, {}, [2] * 6),
    "equal ratings, constant attributes, and fewer kinds of learner than clusters": (
        log("ab", "ab", "cd", "abcdef", rating=4),
        CATALOGUE,
        {"profiles": {"clusters": 8}},
        [4, 4, 4, 0],
    ),
    "a crawler with 100,000 events": (log([i % 4000 for i in range(100_000)], [1, 2], [2, 3]), None, {}, [0, 10, 10]),
}


@pytest.mark.parametrize("name", CASES)
def test_odd_data(spark, name):
    interactions, courses, settings, lengths = CASES[name]
    tables = [None if table is None else spark.createDataFrame(table) for table in (interactions, courses)]
    model = moocrec_spark.train(*tables, config=settings | {"network": {"epochs": 1}})
    found = model.recommend(*tables).toPandas()
    assert [(found.learner_id == f"l{i}").sum() for i in range(len(lengths))] == lengths
    assert found.merge(interactions).empty and found.score.notna().all()
    assert "rating" not in interactions or (found.predicted_rating == 4).all()
