import numpy as np
import pytest

from moocrec_spark.dataset.bulk import find_bulk
from moocrec_spark.io.tables import DAY
from tests.support import make_log

RANDOM = np.random.default_rng(0)
ORDINARY = [
    [(f"c{course}", RANDOM.random() * 200) for course in RANDOM.choice(30, 3, replace=False)] for _ in range(2000)
]


def found(days, whole_days=False, undated=None, ordinary=ORDINARY):
    """The bulk enrolments, when the first learners also take the course "drill" on these days."""
    extra = [[("drill", day)] for day in days] + [[]] * len(ordinary)
    histories = [
        [(course, int(day) if whole_days else day) for course, day in [*own, *more]]
        for own, more in zip(ordinary, extra, strict=False)
    ]
    log = make_log([sorted(events, key=lambda event: event[1]) for events in histories])
    return [(each.course_id, each.learners) for each in find_bulk(log.sample, 1.0, log.catalogue, whole_days, undated)]


@pytest.mark.parametrize(
    ("days", "whole_days", "expected"),
    [
        ([100.5] * 40, False, [("drill", 40)]),
        (100.5 + np.arange(60) * 2 / DAY, False, [("drill", 60)]),  # an import of a row every two seconds
        (100 + np.arange(400) / 400, False, [("drill", 400)]),  # a fifth of all learners, over a day
        ([100.5] * 400, True, [("drill", 400)]),
        (100.3 + np.arange(60) * 20 / DAY, False, []),  # a campaign: 3% of learners, three a minute
        ([100.5] * 60, True, []),  # the same in a log with dates alone
    ],
)
def test_bulk_is_told_from_a_campaign(days, whole_days, expected):
    assert found(days, whole_days) == expected


def test_enrolments_without_a_time_are_no_burst():
    assert found([0.0] * 100, undated=0.0) == []


def test_a_platform_that_records_everything_in_batches_keeps_its_log():
    assert found([], ordinary=[[(course, 10.5 + 100 * (day > 100)) for course, day in own] for own in ORDINARY]) == []
