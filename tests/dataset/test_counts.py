"""Dated counts against their definition, and the log that a replayed night sees."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moocrec_spark.config import Config
from moocrec_spark.dataset import counts, enrolments, pairs
from moocrec_spark.dataset.log import prepare
from moocrec_spark.dataset.nights import RecentNights, Replay
from moocrec_spark.dataset.timeline import LEARNERS, TOTALS, Timeline, with_counts
from moocrec_spark.io.tables import DAY, EVENTS, Course, Tables
from moocrec_spark.models.blend.signals.lately import LATER_VISIT, SAME_VISIT
from moocrec_spark.models.blend.signals.sequence import STEPS
from moocrec_spark.models.links import IN_COMMON, SOON
from moocrec_spark.recommend.claims import AFTER
from tests import strategies
from tests.strategies import IDS
from tests.support import count_here, make_log

COURSES = [Course(id_) for id_ in IDS]


@given(strategies.histories(least=0), st.integers(0, 400), st.integers(0, 50), st.sampled_from([3, 60, np.inf]))
def test_a_count_as_of_a_night_is_the_decayed_sum_of_the_cells_before_it(histories, first, later, half_life):
    night, count = first + later, replace(IN_COMMON, half_life=half_life)
    expected = Counter()
    for events in histories:
        for place, (second, day, *_) in enumerate(events):
            for earlier, *_ in events[:place] if day < night else []:
                expected[earlier, second] += 0.5 ** ((night - day) / half_life)
    found = count_here([count], first, make_log(histories, COURSES).sample)[count].before(night, night * DAY)
    dense = np.array([[expected[a, b] + expected[b, a] for b in IDS] for a in IDS])
    assert found.matrix.toarray() == pytest.approx(dense, rel=1e-5, abs=1e-19)
    assert found.totals == pytest.approx(dense.sum(axis=1), rel=1e-5, abs=1e-19)


@given(strategies.histories(least=0), st.integers(1, 6))
def test_a_count_that_is_read_short_keeps_each_rows_heaviest_scaled_cells(histories, most):
    dated = count_here([IN_COMMON], 200, make_log(histories, COURSES).sample)[IN_COMMON]
    scale = np.float32(1 + np.arange(len(IDS)) % 3)
    whole, short = dated.before(500, 500 * DAY), dated.before(500, 500 * DAY, most=most, scale=scale)
    expected = whole.matrix.toarray() * scale
    np.put_along_axis(expected, np.argsort(-expected, axis=1, kind="stable")[:, most:], 0, axis=1)
    assert short.matrix.toarray().tolist() == expected.tolist() and short.totals.tolist() == whole.totals.tolist()


@given(strategies.histories(least=0), st.integers(0, 400), st.integers(0, 50), st.integers(1, 200))
def test_a_count_of_days_counts_each_recent_day_once(histories, first, later, days):
    night, count = first + later, replace(LEARNERS, half_life=30, days=days)
    taken = {event[:2] for events in histories for event in events if night - days <= event[1] < night}
    expected = [sum(0.5 ** ((night - day - 1) / 30) for course, day in taken if course == id_) for id_ in IDS]
    found = count_here([count], first, make_log(histories, COURSES).sample)[count].before(night, night * DAY)
    assert found.vector == pytest.approx(expected, rel=1e-5)


@given(strategies.histories(least=0), st.integers(1, 40))
def test_pairs_equal_their_definition_however_they_are_chunked(histories, chunk):
    def share(events, later):
        return 1 / sum(event[1] == events[later][1] for event in events)

    weights = {
        AFTER: lambda events, i, j: j - i <= SOON and events[i][1] < events[j][1],
        SAME_VISIT: lambda events, i, j: (events[i][1] == events[j][1]) * share(events, j) / (j - i),
        LATER_VISIT: lambda events, i, j: (events[i][1] < events[j][1]) * share(events, j) / j**0.5,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairs, "CACHED_PAIRS", chunk)
        dated = count_here(weights, 200, make_log(histories, COURSES).sample)
    for count, weight in weights.items():
        expected = np.zeros((len(IDS), len(IDS)))
        for events in histories:
            for i, j in combinations(range(len(events)), 2):
                expected[IDS.index(events[i][0]), IDS.index(events[j][0])] += weight(events, i, j)
        assert dated[count].before(500, 500 * DAY).matrix.toarray() == pytest.approx(expected, rel=1e-5)


def test_over_the_limit_a_count_keeps_its_heaviest_cells_and_its_totals(monkeypatch):
    monkeypatch.setattr(counts, "SHARDS", 1)
    monkeypatch.setattr(counts, "MAX_CELLS", 3)
    monkeypatch.setattr(counts, "CELLS_PER_COURSE", 0)
    log = make_log([["a", "b"]] * 5 + [["a", "c"]] * 3 + [["a", "d"], ["b", "d"]])
    found = count_here([STEPS[0]], 9, log.sample)[STEPS[0]].before(9, 9 * DAY)
    assert found.matrix.toarray()[:2].tolist() == [[0, 5, 3, 0], [0, 0, 0, 1]]
    assert found.totals.tolist() == [9, 1, 0, 0]


@pytest.mark.parametrize("events_per_task", [1_000_000, 400])
def test_counts_come_from_the_whole_log_however_small_the_sample(spark, monkeypatch, events_per_task):
    monkeypatch.setattr(enrolments, "EVENTS_PER_PARTITION", events_per_task)
    rows = [(f"l{i}", course, float(step), None, None) for i in range(300) for step, course in enumerate("ab")]
    config = Config().changed({"sample": {"learners": 20}})
    log = with_counts(
        prepare(Tables(spark.createDataFrame(rows, EVENTS), 600, "position"), config), [STEPS[0], LEARNERS]
    )
    assert len(log.sample) < 40
    assert log.counted[STEPS[0]].matrix[log.catalogue.numbers["a"], log.catalogue.numbers["b"]] == 300
    assert log.counted[LEARNERS].vector.tolist() == [300, 300]
    log.release()


@given(strategies.histories(least=0), st.integers(1, 400), st.integers(1, 30))
def test_a_replayed_night_sees_all_before_it_and_nothing_else(histories, night, days):
    log, plan = make_log(histories, COURSES), Replay.of([night], days)
    timeline = Timeline(log, count_here(TOTALS, night, log.sample))
    cases = list(plan.cases(timeline, ((group, log.sample.take(rows)) for group, rows in plan.groups(log.sample))))
    came = [events for events in histories if any(night <= event[1] < night + days for event in events)]
    assert len(cases) == bool(came)
    for case in cases:
        earlier = [event for events in histories for event in events if event[1] < night]
        assert case.log.counts.learners.tolist() == [sum(event[0] == id_ for event in earlier) for id_ in IDS]
        assert case.log.counts.rating_sum.sum() == sum(event[2] for event in earlier)
        assert len(case.log.sample.course) == len(earlier)
        assert case.learners.lengths.tolist() == [sum(event[1] < night for event in events) for events in came]
        assert [{IDS[c] for c in row if c >= 0} for row in case.truth.courses] == [
            {event[0] for event in events if night <= event[1] < night + days} for events in came
        ]


def daily(days, visits):
    """A log in which this many new learners take one course on each of these days."""
    return make_log([[("a", day + 0.5)] for day in days for _ in range(visits)])


@pytest.mark.parametrize(
    ("days", "visits", "horizon", "first", "checked"),
    [
        (range(1000), 20, 1, 700, range(970, 1000)),
        (range(1000), 20, 7, 700, range(972, 1000, 7)),
        (range(1000), 20, 60, 700, [940]),
        (range(100), 20, 1, 40, range(80, 100)),  # the first 40% of the log are not replayed
        (range(3, 1001, 3), 1, 1, 402, range(801, 1000, 3)),  # a quiet log looks further back
    ],
)
def test_the_nights_that_training_replays(days, visits, horizon, first, checked):
    log = daily(days, visits)
    nights = RecentNights.choose(log, horizon, Config().sample)
    fitted, measured = nights.folds(np.arange(len(nights.cuts)), None)[0]
    assert nights.cuts[0].night == first
    assert [(nights.cuts[i].night, nights.cuts[i].days) for i in measured] == [(night, horizon) for night in checked]
    assert max(nights.cuts[i].night + nights.cuts[i].days for i in fitted) <= checked[0]
    for cut in nights.cuts:  # what scores a night has seen none of it
        assert nights.stage_nights[cut.stage] <= cut.night and cut.sampled <= cut.night


def test_overlapping_cuts_share_out_the_learners_to_stay_within_the_limit():
    log = daily(range(1000), 20)
    nights = RecentNights.choose(log, 60, Config().changed({"sample": {"replayed": 8000}}).sample)
    rows = [rows for _, rows in nights.groups(log.sample)]
    assert sum(map(len, rows)) == pytest.approx(8000, rel=0.05)
    assert len(np.unique(np.concatenate(rows))) > 0.7 * 300 * 20


def test_a_log_of_one_day_has_no_night_to_replay():
    assert RecentNights.choose(daily([5], 30), 1, Config().sample).cuts == ()
