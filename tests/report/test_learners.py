from dataclasses import replace

import numpy as np
import pytest

from moocrec_spark.io.tables import Course
from moocrec_spark.models.profiles.components import Components, Suitability
from moocrec_spark.report import Contents
from moocrec_spark.report.clusters import Population, cluster_cards
from tests.support import make_log, make_profiles


def with_components(profiles, centres):
    """The first two inputs, as they are, become the components."""
    inputs = len(profiles.features.pca_input_names)
    loadings, tests = np.eye(inputs)[:, :2], Suitability(0.734, 1234.4, 1e-9)
    components = Components(np.zeros(inputs), np.ones(inputs), loadings, np.array([0.6, 0.3]), ["size", "pace"], tests)
    return replace(profiles, components=components, centres=np.array(centres, float))


def test_a_card_is_named_by_what_sets_it_apart(read, platform):
    text = read(platform)
    assert "The 9 learners with a history form 2 clusters" in text
    assert "Cluster 0 Art · fewer hours 67% 6 learners" in text
    assert "Art 100% 67% Fewer hours 2 8 Typical courses Took it Drawing 100% Painting 50% Cluster 1" in text
    assert "Cluster 1 Law · more hours 33% 3 learners typically with 2 courses" in text
    assert "estimates" not in text


def test_sizes_from_a_sample_are_scaled_and_called_estimates(read, platform):
    log = replace(platform.log, summary=replace(platform.log.summary, learners=100_001), sampled_share=0.0001)
    text = read(replace(platform, log=log))
    assert "estimates from a sample of 9" in text
    assert "67% About 67,000 learners" in text


def test_a_coded_trait_keeps_its_columns_name():
    log = make_log([["a"], ["a"], ["b"]], [Course(id_, traits={"subject": [code]}) for id_, code in ("a1", "b2")])
    cards = cluster_cards(Population(log, make_profiles(log, [[1, 0], [0, 1]]), forgetting=True))
    assert [card.name for card in cards] == ["Subject 1", "Subject 2"]


def test_without_traits_or_titles_typical_courses_name_a_cluster():
    log = make_log([["a", "b"], ["a"], ["a"], ["c", "d"], ["c"]])
    profiles = make_profiles(log)
    centres = profiles.features.pca_inputs(log.catalogue)[[0, 2], :2]
    cards = cluster_cards(Population(log, with_components(profiles, centres), forgetting=True))
    assert [(card.name, card.learners) for card in cards] == [("Around “a”", 3), ("Around “c”", 2)]


def test_components_come_with_their_tests_a_map_and_the_elbow(page, read, platform):
    profiles = replace(with_components(platform.profiles, [[2, 0, 1, 0], [20, 0, 0, 1]]), elbow=[10, 2, 1])
    contents = replace(platform, profiles=profiles)
    text = read(contents)
    assert "They keep 90% of the variance" in text
    assert "KMO is 0.73, which meets the usual 0.6" in text
    assert "χ² = 1,234, p < 0.001" in text
    assert "1. size 2. pace hours 1.00 0.00" in text
    assert "A map of 9 learners" in text
    assert "2 chosen" in text
    assert 'chosen">\n<path class="dot" d="M50 80h.01"' in page(contents)


@pytest.mark.parametrize(("clock", "axis"), [("timestamp", "Age in days"), ("position", "Age in steps")])
def test_the_forgetting_curve_uses_the_logs_clock(read, clock, axis):
    log = make_log([["a", "b", "c"], ["b"]], clock=clock)
    assert axis in read(Contents(log, make_profiles(log)))


def test_nothing_forgotten_draws_no_curve(read, platform):
    log = make_log([["a", "b", "c"]], clock="none")
    assert "forgetting" not in read(Contents(log, make_profiles(log)))
    assert "forgetting" not in read(platform, ["profiles.forgetting=false"])


def test_one_learner_with_one_course(read):
    log = make_log([["a"]])
    text = read(Contents(log, make_profiles(log)))
    assert "The 1 learner with a history forms 1 cluster" in text
    assert "All learners 100% 1 learner typically with 1 course Typical courses Took it a 100%" in text
    assert "component" not in text.lower()
