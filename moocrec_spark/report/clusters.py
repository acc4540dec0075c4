"""A card for each cluster: its size, its typical courses, and a name that a person could repeat."""

from dataclasses import dataclass, replace

import numpy as np

from moocrec_spark.dataset.log import Log
from moocrec_spark.models.profiles.clusters import ProfileModel
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import shares
from moocrec_spark.report.marks import Mark, Spread, attribute_marks, trait_marks
from moocrec_spark.report.words import capital, course_name, isolated

MOST_LEARNERS = 20_000
"""Clusters are described from at most this many learners, and about `MOST_ENROLMENTS` enrolments."""
MOST_ENROLMENTS = 200_000
MARKS, NAMING_MARKS, TYPICAL_COURSES = 3, 2, 4
"""How many marks a card shows, how many of those go into its name, and how many courses it lists."""


@dataclass(frozen=True)
class Card:
    """What the report shows of one cluster. `share` and `learners` count only learners with a history."""

    number: int
    name: str
    share: float
    learners: int
    median_courses: float
    marks: list[Mark]
    courses: list[tuple[int, float]]
    """Typical courses' numbers, each with the share of the cluster's learners who took it."""


class Population:
    """The learners from whom clusters are described, with their history `weights` and their `cluster`.

    They are the first learners of the log's sample that have a history. The sample is in hash order, so they are a
    random sample too.
    """

    def __init__(self, log: Log, profiles: ProfileModel, forgetting: bool) -> None:
        self.log, self.profiles, self.memory = log, profiles, Memory(log.summary, forgetting)
        rows = np.flatnonzero((log.sample.lengths > 0) & (log.sample.starts[:-1] < MOST_ENROLMENTS))
        self.learners = log.sample.take(rows[:MOST_LEARNERS])
        self.weights = shares(self.learners, self.memory)
        self.cluster = profiles.clusters(log.catalogue).assign(self.weights)
        self.total = log.summary.learners - log.summary.new_learners

    @property
    def is_sample(self) -> bool:
        return len(self.learners) < self.total

    def scaled(self, members: np.ndarray) -> int:
        """How many learners in the whole log the mask `members` stands for, to two significant digits if estimated."""
        return round(float(f"{members.mean() * self.total:.2g}")) if self.is_sample else int(members.sum())


def cluster_cards(population: Population, fewest: int) -> list[Card]:
    """A card for each cluster, the largest first. Nothing on a card rests on under `fewest` learners."""
    features, catalogue, learners = population.profiles.features, population.log.catalogue, population.learners
    traits = Spread((population.weights @ features.capabilities(catalogue)).toarray(), features.capability_names)
    attributes = Spread(population.weights @ features.attributes(catalogue), features.attribute_names)
    everyone_took = np.bincount(learners.course, minlength=len(catalogue)) / len(learners)
    sizes = np.bincount(population.cluster)[: len(population.profiles.centres)]
    cards: list[Card] = []
    for number in sorted(np.flatnonzero(sizes >= fewest).tolist(), key=lambda number: -sizes[number]):
        members = population.cluster == number
        takers = np.bincount(learners.course[members[learners.row]], minlength=len(catalogue))
        took = takers / members.sum()
        # Typical courses are the most over-represented here. Ties, as with a single cluster, go to the most taken.
        order = np.lexsort((-took, everyone_took - took))
        typical = order[(takers[order] >= fewest) & (took >= everyone_took)[order]][:TYPICAL_COURSES].tolist()
        card = Card(
            number=number,
            name="All learners",
            share=float(members.mean()),
            learners=population.scaled(members),
            median_courses=float(np.median(learners.lengths[members])),
            # Traits come first, since "Finance" says more than a number of videos.
            marks=[*trait_marks(traits, members, fewest), *attribute_marks(attributes, members)][:MARKS],
            courses=[(course, float(took[course])) for course in sorted(typical, key=lambda course: -took[course])],
        )
        taken = {other.name for other in cards}
        name = next(name for name in _names(card, population.log) if name not in taken)
        cards.append(card if members.all() else replace(card, name=name))
    return cards


def _names(card: Card, log: Log) -> list[str]:
    """What the cluster could be called, the best first: after its traits, and then after each typical course."""
    traits = list(dict.fromkeys(mark.name for mark in card.marks if mark.name))[:NAMING_MARKS]
    courses = [log.catalogue.courses[number] for number, _ in card.courses]
    return [
        *([" · ".join(map(isolated, map(capital, traits)))] if traits else []),
        *(
            f"Courses like “{isolated(each.title)}”" if each.title else f"Around {course_name(each)}"
            for each in courses
        ),
        f"Cluster {card.number}",
    ]
