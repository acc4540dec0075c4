from dataclasses import replace

import numpy as np

from moocrec_spark.io.tables import DAY, Course, Promotion, Run
from moocrec_spark.recommend.lister import Tally
from moocrec_spark.report import Contents
from moocrec_spark.report.courses import new_courses, promoted_courses, rising
from tests.support import make_log


def took(course, day, learners):
    return [[(course, day)]] * learners


BUSY = [*took("a", 0, 1), *took("a", 90, 20), *took("a", 100, 24)]
"""Course a grows by no more than chance. The present is day 100."""


def test_a_rise_is_beyond_chance_and_rests_on_enough_learners():
    found = rising(
        make_log([*took("a", 80, 1), *BUSY[1:], *took("b", 90, 2), *took("b", 99, 15), *took("c", 99, 4)]), 5
    )
    assert found == (7, [(1, "15", "a few")])


def test_a_quiet_log_looks_further_back():
    assert rising(make_log([*took("a", 0, 1), *took("b", 80, 6), *took("a", 100, 1)]), 5) == (30, [(1, "6", "0")])


def test_nothing_rises_without_times_or_in_a_short_log():
    assert rising(make_log(BUSY[1:]), 5) is None
    assert rising(make_log(BUSY, clock="position"), 5) is None


def test_a_rise_in_a_sample_is_scaled_and_called_an_estimate(read):
    log = replace(make_log([*took("a", 0, 1), *took("b", 100, 9)]), sampled_share=0.07)
    text = read(Contents(log, tally=Tally(np.array([0, 50]), 200)))
    assert "estimates from a sample of 7% of the learners" in text
    assert "Course id b 25% 0 130" in text


def test_new_courses_are_those_lately_opened_or_first_taken(read):
    opened = [Course(id_, runs=[Run(id_, day * DAY)]) for id_, day in (("old", 10), ("new", 95), ("soon", 105))]
    courses = [Course("a"), *opened, Course("seen"), Course("lone")]
    log = make_log(
        [*BUSY, *took("new", 96, 2), *took("old", 99, 9), *took("seen", 90, 6), *took("lone", 99, 1)], courses
    )
    exposure = np.array([60, 10, 30, 0, 0, 0])
    assert new_courses(log, exposure, 5) == [(2, "opened 1970-04-06", 30, "a few"), (4, "first taken lately", 0, "6")]
    text = read(Contents(log, tally=Tally(exposure, 60)))
    assert "Together they fill 30% of the places in today’s lists. 1 is in no list." in text
    assert "Course id new opened 1970-04-06 50%" in text


def test_a_promotion_counts_learners_since_it_began_and_names_no_company(read):
    promotions = [Promotion(2, "a", company="Solo Ltd", starts=95 * DAY), Promotion(1, "b", ends=99 * DAY)]
    log = replace(make_log([*BUSY, *took("b", 1, 1)]), promotions=[*promotions, Promotion(1, "unknown")])
    exposure = np.array([8, 2])
    assert promoted_courses(log, exposure, 5) == [(0, "place 2, since 1970-04-06, for some learners", 8, "24")]
    text = read(Contents(log, tally=Tally(exposure, 10)))
    assert "It fills 80% of the places" in text
    assert "Solo" not in text
