import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from moocrec_spark.dataset.catalogue import Catalogue
from moocrec_spark.dataset.twins import distinct_learners
from moocrec_spark.io.tables import Course
from tests.support import make_histories

EVENTS = [("a", 1), ("b", 1), ("a", 2), ("a", 1, 5.0), ("a", 1, None, False), ("a", 1, None, True, True)]
BARRED = [{"course_id": id_, "start": 0.0, "end": end, "met_at": 9.0} for id_, end in (("a", 1), ("a", 2), ("b", 1))]
CHOICES = {
    "history": [[], *([event] for event in EVENTS), EVENTS[:2], EVENTS[1::-1]],
    "job": [[], ["x"], ["y"], ["x", "y"]],
    "company": [None, "x", "y"],
    "language": [[], ["x"]],
    "categories": [[], [None], ["x", None], [None, "x"]],
    "numbers": [[], [None], [0.0], [1.0]],
    "excluded": [[], ["a"]],
    "barred": [[], *([each] for each in BARRED)],
}


@given(st.fixed_dictionaries({name: st.sampled_from(values) for name, values in CHOICES.items()}))
def test_learners_are_twins_only_if_nothing_but_their_ids_differs(one):
    people = [one | {name: value} for name, values in CHOICES.items() for value in values] * 2
    columns = {name: [person[name] for person in people] for name in CHOICES}
    firsts, twin = distinct_learners(make_histories(columns.pop("history"), Catalogue([*map(Course, "ab")]), **columns))
    assert np.array_equal(firsts[twin], [people.index(person) for person in people])
