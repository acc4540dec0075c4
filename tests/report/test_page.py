import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from moocrec_spark.io.tables import Course
from moocrec_spark.models.sodnn.loop import Loss
from moocrec_spark.recommend.examples import Example
from moocrec_spark.recommend.lister import Tally
from moocrec_spark.report import Contents
from moocrec_spark.report.lists import Concentration
from moocrec_spark.report.training import loss_curves
from tests.support import make_log, make_profiles

MARKUP = "<script>alert(1)</script><img src=x> {{ 7 * 7 }} & \"'"


def tally(**changes):
    return replace(Tally(np.array([0, 6, 2, 0]), 1200, 0, 0, Counter(after=6, popular=2, new=0)), **changes)


def table(**changes):
    columns = {"user_id": "learner_id"}
    usual = {"table": "interactions", "source": "log.csv", "rows": 20, "columns": columns, "dropped": {}, "facts": []}
    return usual | changes


@pytest.fixture
def listed(platform):
    pairs = [(2, "l1", 0.25), (1, "a2", 0.875)]
    similar = [{"course_id": "a1", "rank": r, "similar_course_id": id_, "similarity": s} for r, id_, s in pairs]
    return replace(
        platform,
        tally=tally(empty_lists=5),
        examples=[Example([0], False, [1, 2], ["Often taken after Drawing", "Popular on the platform"])],
        similar=similar,
    )


def test_a_run_shows_its_lists(read, listed):
    text = read(listed)
    assert "1,195 learners got a list" in text
    assert "2 courses recommended of 4 that are open" in text
    assert "Drawing Recommended Painting Often taken after Drawing Contracts Popular on the platform" in text
    assert "Often taken after … 75.0% Popular on the platform 25.0%" in text
    assert "New in" not in text
    assert "Drawing Painting 0.88 Contracts 0.25" in text
    assert "Seconds in each stage read 1.3" in text


def test_warnings_come_first(read, listed):
    text = read(listed, warnings=["Ratings look constant."], left_out=["No ratings."])
    assert "1 warning Ratings look constant. 1,195 learners got a list" in text
    assert "No ratings." in text
    assert "No problems" not in text


def test_the_counts_add_up(read, listed):
    courses = [*listed.log.catalogue.courses, Course("x"), Course("y", active=False)]
    log = make_log([["a1", "a2"]] * 4 + [["l1"], [], []], courses)
    log = replace(log, summary=replace(log.summary, assigned=2))
    inputs = [table(dropped={"the id is blank": 3}), table(table="opt_outs", rows=1)]
    text = read(Contents(log, tally=Tally(np.array([0, 6, 2, 0, 0, 0]), 7, 1, 1)), inputs=inputs)
    assert "9 enrolments to learn from in 3 courses; 6 repeats merged" in text
    assert (
        "Rows of interactions 20 Left out where the id is blank − 3 Repeats of a learner’s course, merged − 6 "
        "Assigned or enrolled in bulk, not chosen − 2 Enrolments to learn from = 9 "
        "Learners With a history 5 New, with no history yet + 2 With no course open to them − 1 Got a list = 6 "
        "Courses With an enrolment to learn from 3 With none + 3 Inactive or not open − 1 Open to learners = 5 "
        "In nobody’s list − 3 Recommended = 2"
    ) in text
    assert "Opt-outs: 1 row read." in text


def test_a_comparison_says_that_it_counts_the_training_side(read, platform, compared):
    contents = replace(platform, results=compared({"blend": 60, "popular": 20}))
    text = read(contents, inputs=[table()], evaluation={"held_out": "the last 60 days"})
    assert "Held out for the test, or merged repeats − 5 Enrolments to learn from = 15" in text


def test_a_new_learners_sample_says_how_many_lists_are_theirs(read, listed):
    text = read(replace(listed, examples=[Example([], False, [0], ["Trending now"])]))
    assert "A new learner No history, job or company 10% of today’s lists are for learners with no history." in text


def test_bare_ids_are_labelled(read):
    examples = [Example([0], False, [1], ["Often taken after 510"])]
    text = read(Contents(make_log([["510", "511"]]), examples=examples))
    assert "Course id 510 Recommended Course id 511 Often taken after course id 510" in text
    assert "The courses have no titles" in text


def test_the_change_since_the_previous_lists(read, listed):
    text = read(listed, change={"learners": 900, "replaced": 0.12, "first_changed": 0.3})
    assert "12% of a list is new since the last run the first course changed for 30% of learners" in text


def test_the_page_has_no_ids_scripts_or_outside_references(page, listed):
    markup = page(listed, warnings=["A warning."], example_learner="learner-3")
    assert not re.search(r"learner-\d|<script|<link|\bsrc=|url\(|@import|https?:", markup)
    links = re.findall('href="([^"]*)"', markup)
    assert links
    assert all(f'id="{link.removeprefix("#")}"' in markup for link in links)


@pytest.mark.parametrize("name", [MARKUP, "数据结构（上）", "مقدمة في البرمجة", "हिन्दी 🎓"])
def test_every_name_from_the_data_stays_text(page, read, name):
    courses = [Course(id_, name, traits={"subject": [id_ + name]}, attributes={name: ord(id_)}) for id_ in "abcd"]
    log = make_log([["a"], ["a"], ["b"], ["b"]], courses)
    similar = [{"course_id": "a", "rank": 1, "similar_course_id": "b", "similarity": 0.5}]
    contents = Contents(
        log,
        make_profiles(log, np.eye(4)[:2]),
        tally=tally(),
        examples=[Example([0], True, [1], [name])],
        similar=similar,
    )
    inputs = [table(source=name, columns={name: name}, dropped={name: 1}, facts=[name])]
    assert not re.search("<script|<img", page(contents, warnings=[name], inputs=inputs))
    assert f"{name} Recommended {name} {name}" in read(contents)
    assert f"Cluster 1 B{name}" in re.sub("[\u2068\u2069]", "", read(contents))


def test_empty_lists_and_no_profiles(read, platform):
    lists = Tally(np.zeros(4, int), 10, 10, 10, Counter())
    text = read(Contents(platform.log, tally=lists, examples=[Example([0, 1], False, [], [])]))
    assert "0 learners got a list" in text
    assert "No course is open to this learner." in text
    assert not re.search(r"Who the learners are|concentrate|Reasons given|Similar courses|Loss|\bnan\b|None", text)


def test_concentration_is_the_leading_courses_share():
    concentration = Concentration(np.array([1] * 10 + [0] + [9] * 10), np.ones(21) * 4)
    assert concentration.recommended == 20
    assert concentration.leading_shares == pytest.approx((0.9, 10 / 21))


def test_the_finish_goes_on_from_the_main_epochs_and_bpr_is_apart():
    passes = [("bpr", 0.6, None), ("main", 4, 3.5), ("main", 3, None), ("finish", 2, None)]
    main, bpr = loss_curves([Loss(0, *one) for one in passes])
    assert [points for _, points in main.series] == [["0 0", "50 50"], ["0 25"], ["100 100"]]
    assert "BPR" in bpr.title


def test_each_clusters_network_has_its_own_curve():
    charts = loss_curves([Loss(0, "main", 4, 3), Loss(1, "main", 5, None), Loss(2, "main", None, None)])
    assert {chart.title: [one.name for one, _ in chart.series] for chart in charts} == {
        "Training loss": ["network 0", "network 1"],
        "Loss on held-out courses": ["network 0"],
    }
