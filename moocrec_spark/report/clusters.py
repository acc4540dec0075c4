"""A card for each cluster: its size, its typical courses, and a name made from what sets it apart."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moocrec_spark.core.arrays import ratio
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.profiles.clusters import ProfileModel
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import shares
from moocrec_spark.report.words import capital, percent, plain

MOST_LEARNERS = 20_000
"""Clusters are described from at most this many learners, and about `MOST_ENROLMENTS` enrolments."""
MOST_ENROLMENTS = 200_000
NOTABLE = 0.4
"""A feature sets a cluster apart if its mean is at least this many standard deviations from the overall mean."""
LEAST_EXCESS = 0.1
"""A trait's share must also exceed its overall share by this much, or rare traits would name every cluster."""
MARKS, NAMING_MARKS, TYPICAL_COURSES = 3, 2, 4
"""How many marks a card shows, how many of those go into its name, and how many courses it lists."""


class Mark(NamedTuple):
    """A trait or attribute that sets a cluster apart, with its formatted mean `here` and `overall`."""

    strength: float
    name: str
    here: str
    overall: str


@dataclass(frozen=True)
class Card:
    """What the report shows of one cluster. `share` and `learners` count only learners with a history."""

    number: int
    name: str
    share: float
    learners: int
    median_courses: float
    marks: list[Mark]
    courses: list[tuple[str, float]]
    """Typical courses' names, each with the share of the cluster's learners who took it."""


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


def cluster_cards(population: Population) -> list[Card]:
    """A card for each cluster that has members in `population`."""
    features, catalogue, learners = population.profiles.features, population.log.catalogue, population.learners
    traits = _Spread((population.weights @ features.capabilities(catalogue)).toarray())
    attributes = _Spread(population.weights @ features.attributes(catalogue))
    everyone_took = np.bincount(learners.course, minlength=len(catalogue)) / len(learners)
    cards = []
    for number in np.unique(population.cluster[population.cluster < len(population.profiles.centres)]).tolist():
        members = population.cluster == number
        took = np.bincount(learners.course[members[learners.row]], minlength=len(catalogue)) / members.sum()
        # Typical courses are the most over-represented here. Ties, as with a single cluster, go to the most taken.
        typical = [course for course in np.lexsort((-took, everyone_took - took))[:TYPICAL_COURSES] if took[course]]
        courses = [(catalogue.names[course], float(took[course])) for course in sorted(typical, key=lambda c: -took[c])]
        # Traits come first, since "Finance" says more than "more videos".
        marks = [
            *sorted(_trait_marks(traits, members, features.capability_names), reverse=True),
            *sorted(_attribute_marks(attributes, members, features.attribute_names), reverse=True),
        ][:MARKS]
        cards.append(
            Card(
                number=number,
                name="All learners" if members.all() else _name(marks, courses),
                share=float(members.mean()),
                learners=population.scaled(members),
                median_courses=float(np.median(learners.lengths[members])),
                marks=marks,
                courses=courses,
            )
        )
    return cards


class _Spread:
    """A (learners, features) matrix, with each feature's mean and standard deviation."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.mean, deviation = values, values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
        self.deviation = np.where(deviation > 1e-6 * np.abs(self.mean), deviation, 0)

    def notable(self, members: np.ndarray, names: list[str]) -> list[tuple[str, float, float, float]]:
        """(name, z-score, members' mean, overall mean) for each feature on which the members stand out."""
        here = self.values[members].mean(axis=0, dtype=float)
        distance = ratio(here - self.mean, self.deviation)
        return [(names[i], distance[i], here[i], self.mean[i]) for i in np.flatnonzero(np.abs(distance) >= NOTABLE)]


def _trait_marks(traits: _Spread, members: np.ndarray, terms: list[str]) -> list[Mark]:
    return [
        Mark(here - overall, _trait_name(term), percent(here), percent(overall))
        for term, _, here, overall in traits.notable(members, terms)
        if not term.removeprefix("subject: ").isdigit()  # a category's number would mean nothing to the reader
        if here - overall >= LEAST_EXCESS
    ]


def _attribute_marks(attributes: _Spread, members: np.ndarray, names: list[str]) -> list[Mark]:
    return [
        Mark(abs(distance), _attribute_name(name, distance > 0), _amount(here), _amount(overall))
        for name, distance, here, overall in attributes.notable(members, names)
    ]


def _trait_name(term: str) -> str:
    """A label for a term: "subject: Finance" gives "Finance", but "certified: yes" gives "certified yes"."""
    trait, _, value = term.partition(": ")
    in_words = any(character.isalpha() for character in value)
    return value if trait in ("subject", "level") and in_words else f"{plain(trait)} {value}"


def _attribute_name(column: str, above: bool) -> str:
    """A label for an attribute. A plural is taken for a count: "more videos", but "higher difficulty"."""
    plural = column.endswith("s") and not column.endswith("ss")
    more, less = ("more", "fewer") if plural else ("higher", "lower")
    return f"{more if above else less} {plain(column)}"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _name(marks: list[Mark], courses: list[tuple[str, float]]) -> str:
    if marks:
        return capital(" · ".join(mark.name for mark in marks[:NAMING_MARKS]))
    course, share = courses[0]
    return f"Around “{course}”" if share >= 0.5 else f"Mixed, led by “{course}”"
