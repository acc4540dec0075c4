import re
from dataclasses import replace

import numpy as np
import pytest

from moocrec_spark.io.tables import Course
from moocrec_spark.models.profiles.components import Components, Suitability
from moocrec_spark.report import Contents
from moocrec_spark.report.clusters import Population, cluster_cards
from moocrec_spark.report.profiles import learner_map
from tests.support import make_log, make_profiles


def with_components(profiles, centres):
    """The first two inputs, as they are, become the components."""
    inputs = len(profiles.features.pca_input_names)
    loadings, tests = np.eye(inputs)[:, :2], Suitability(0.734, 1234.4, 1e-9)
    components = Components(np.zeros(inputs), np.ones(inputs), loadings, np.array([0.6, 0.3]), ["size", "pace"], tests)
    return replace(profiles, components=components, centres=np.array(centres, float))


def test_a_card_is_named_by_what_sets_it_apart(read, platform):
    text = read(platform)
    assert "The 9 learners with a history in training form 2 clusters" in text
    assert "Cluster 0 Art 67% 6 learners" in text
    assert "Subject: Art 100% 67% Hours, on average 2 8 Typical courses Took it Drawing 100% Painting 50%" in text
    assert "Cluster 1 Law 33% 3 learners typically with 2 courses" in text
    assert "estimates" not in text


def test_sizes_from_a_sample_are_scaled_and_called_estimates(read, platform):
    log = replace(platform.log, summary=replace(platform.log.summary, learners=100_001), sampled_share=0.0001)
    text = read(replace(platform, log=log))
    assert "estimates from a sample of 9" in text
    assert "67% About 67,000 learners" in text


def two_clusters(traits, titles=("Drawing", "Torts"), attributes=({}, {})):
    courses = [
        Course(*each[:2], traits=each[2], attributes=each[3])
        for each in zip("ab", titles, traits, attributes, strict=True)
    ]
    log = make_log([["a"]] * 3 + [["b"]] * 2, courses)
    profiles = make_profiles(log)
    centres = profiles.features.capabilities(log.catalogue).toarray()
    return cluster_cards(Population(log, make_profiles(log, centres), forgetting=True), fewest=2)


@pytest.mark.parametrize(
    ("trait", "values", "names", "label"),
    [
        ("subject", ("7", "CS101"), ["Courses like “Drawing”", "Courses like “Torts”"], "Subject code 7"),
        ("certified", ("yes", "no"), ["Courses like “Drawing”", "Courses like “Torts”"], "Certified: yes"),
        ("level", ("beginner", "All levels"), ["Beginner level", "All levels"], "Level: beginner"),
        ("type", ("use_case", "Office 365"), ["Use case", "Office 365"], "Type: use case"),
    ],
)
def test_a_trait_names_a_cluster_only_if_it_is_in_words(trait, values, names, label):
    cards = two_clusters([{trait: [value]} for value in values])
    assert [card.name for card in cards] == names
    assert cards[0].marks[0].label == label


def test_a_year_has_no_comma_and_names_nothing():
    cards = two_clusters([{"subject": [code]} for code in "12"], attributes=[{"year": 2018}, {"year": 2008}])
    assert cards[0].marks[1] == ("Year, on average", "2018", "2014", "")


def test_without_titles_a_name_says_that_it_is_an_id():
    cards = two_clusters([{"subject": [code]} for code in "12"], titles=(None, None))
    assert [card.name for card in cards] == ["Around course id a", "Around course id b"]


def test_two_clusters_never_share_a_name():
    cards = two_clusters([{"subject": [code]} for code in "12"], titles=("Same", "Same"))
    assert [card.name for card in cards] == ["Courses like “Same”", "Cluster 1"]


def test_a_small_cluster_and_a_rare_course_are_not_described(read, platform):
    text = read(platform, ["reasons.min_learners=4"])
    assert "form 2 clusters" in text
    assert "Those with fewer than 4 learners are not shown." in text
    assert "Drawing 100%" in text
    assert not re.search("Painting|Law|Contracts", text)


def test_the_map_has_no_dot_for_a_lone_learner(platform):
    log = make_log([["a1"]] * 3 + [["l1"]] * 3 + [["a1", "l1"]], platform.log.catalogue.courses)
    population = Population(log, with_components(make_profiles(log), [[2, 0, 1, 0], [20, 0, 0, 1]]), forgetting=True)
    chart = learner_map(population, cluster_cards(population, 2), 2)
    assert [len(points) for _, points in chart.series] == [1, 1]


def test_components_come_with_their_tests_a_map_and_the_elbow(page, read, platform):
    profiles = replace(with_components(platform.profiles, [[2, 0, 1, 0], [20, 0, 0, 1]]), elbow=[10, 2, 1])
    contents = replace(platform, profiles=profiles)
    before, _, text = read(contents).partition("For data scientists")
    assert not re.search("KMO|Bartlett|Loading", before)
    assert "They keep 90% of the variance" in text
    assert "KMO is 0.73, which meets the usual 0.6" in text
    assert "χ² = 1,234, p < 0.001" in text
    assert "1. size 2. pace hours 1.00 0.00" in text
    assert "A map of the clusters" in text
    assert "2 chosen" in text
    assert re.search(r'chosen">\s*<path class="dot" d="M50 80h.01"', page(contents))


@pytest.mark.parametrize(("clock", "axis"), [("timestamp", "Age in days"), ("position", "Age in steps")])
def test_the_forgetting_curve_uses_the_logs_clock(read, clock, axis):
    log = make_log([["a", "b", "c"], ["b"]] * 2, clock=clock)
    assert axis in read(Contents(log, make_profiles(log)))


def test_nothing_forgotten_draws_no_curve(read, platform):
    log = make_log([["a", "b", "c"]] * 2, clock="none")
    assert "forgetting" not in read(Contents(log, make_profiles(log)))
    assert "forgetting" not in read(platform, ["profiles.forgetting=false"])


def test_one_learner_is_not_described(read):
    log = make_log([["a"]])
    text = read(Contents(log, make_profiles(log)))
    assert "1 enrolment to learn from in 1 course" in text
    assert not re.search("Who the learners are|Course id a|component", text)
