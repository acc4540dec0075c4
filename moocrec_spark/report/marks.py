"""What sets a cluster apart: the traits and attributes of its courses, in words."""

from typing import NamedTuple

import numpy as np

from moocrec_spark.core.arrays import ratio
from moocrec_spark.report.words import capital, percent, plain

NOTABLE = 0.4
"""A feature sets a cluster apart if its mean is at least this many standard deviations from the overall mean."""
LEAST_EXCESS = 0.1
"""A trait's share must also exceed its overall share by this much, or rare traits would mark every cluster."""
NAMING_SHARE = 0.3
"""A trait can name a cluster only if at least this share of its learners' courses have it."""
SAYS_NOTHING = frozenset({"yes", "no", "true", "false", "other", "others", "none", "unknown", "n/a", "all"})


class Mark(NamedTuple):
    """A trait or attribute that sets a cluster apart, with its formatted mean `here` and `overall`."""

    label: str
    here: str
    overall: str
    name: str = ""
    """What it would call the cluster. Empty for numbers and codes, which nobody could repeat in a meeting."""


class Spread:
    """A (learners, features) matrix, with each feature's name, mean and standard deviation."""

    def __init__(self, values: np.ndarray, names: list[str]) -> None:
        self.values, self.mean, deviation = values, values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
        self.names, self.deviation = names, np.where(deviation > 1e-6 * np.abs(self.mean), deviation, 0)

    def notable(self, members: np.ndarray) -> list[tuple[str, float, float]]:
        """(name, members' mean, overall mean) for each feature on which the members stand out, the furthest first."""
        here = self.values[members].mean(axis=0, dtype=float)
        distance = np.abs(ratio(here - self.mean, self.deviation))
        order = np.argsort(-distance, kind="stable")
        return [(self.names[i], here[i], self.mean[i]) for i in order if distance[i] >= NOTABLE]


def trait_marks(traits: Spread, members: np.ndarray, fewest: int) -> list[Mark]:
    """The traits that are commoner among the members, and that at least `fewest` of them have. Subjects come first."""
    holders = dict(zip(traits.names, np.count_nonzero(traits.values[members], axis=0), strict=True))
    marks = []
    for term, here, overall in sorted(
        traits.notable(members), key=lambda each: (not each[0].startswith("subject: "), each[2] - each[1])
    ):
        if here - overall >= LEAST_EXCESS and holders[term] >= fewest:
            trait, _, value = term.partition(": ")
            value = plain(value)
            coded = all(any(map(str.isdigit, word)) for word in value.split())
            names = not (coded or trait == "language" or value.casefold() in SAYS_NOTHING or here < NAMING_SHARE)
            label = f"{plain(trait)} code {value}" if coded else f"{plain(trait)}: {value}"
            name = f"{value} level" if trait in ("level", "difficulty") and "level" not in value.lower() else value
            marks.append(Mark(capital(label), percent(here), percent(overall), name if names else ""))
    return marks


def attribute_marks(attributes: Spread, members: np.ndarray) -> list[Mark]:
    return [
        Mark(f"{capital(plain(name))}, on average", *(_amount(value, overall) for value in (here, overall)))
        for name, here, overall in attributes.notable(members)
    ]


def _amount(value: float, overall: float) -> str:
    if abs(value) < 100:
        return f"{value:.3g}"
    return f"{value:.0f}" if 1900 <= overall <= 2100 else f"{value:,.0f}"  # a year has no comma
