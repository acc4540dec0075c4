"""The chart of accuracy over the replayed nights, beside the simple baselines."""

from typing import NamedTuple

import numpy as np

from moocrec_spark.report.charts import Axis, Chart, Series
from moocrec_spark.report.verdict import Verdict
from moocrec_spark.report.words import model_name

SPANS = (1, 2, 3, 7, 14, 30, 60, 90, 180)
"""How many days a point may pool. The shortest that gives a typical point `STEADY_LISTS` lists is used."""
STEADY_LISTS = 15
FEWEST_POINTS = 3


class Nightly(NamedTuple):
    chart: Chart
    days: int
    """How many days each point pools."""
    points: int
    ahead: int
    """At how many points the model scored higher than its rival."""


def nightly(verdict: Verdict, fewest: int) -> Nightly | None:
    """A point of under `fewest` lists is left out. None if too few are left to draw."""
    if not verdict.by_night:
        return None
    nights = list(verdict.by_night.values())
    day = np.array(list(verdict.by_night), "datetime64[D]").astype(int)
    lists = np.array([night["lists"] for night in nights])
    days = _span(day, lists)
    point = (day - day.min()) // days
    sizes = np.bincount(point, lists)
    if len(kept := np.flatnonzero(sizes >= fewest)) < FEWEST_POINTS:
        return None
    names = [name for name in dict.fromkeys((verdict.model, verdict.rival, "trending")) if name and name in nights[0]]
    means = {name: np.bincount(point, lists * [night[name] for night in nights])[kept] / sizes[kept] for name in names}
    dates, looks = day.min() + kept * days, [(0, "marked"), (8, "dashed"), (1, "dashed")]
    series = [Series(model_name(name), dates, means[name], *look) for name, look in zip(names, looks, strict=False)]
    title = "Night by night" if days == 1 else f"Over time, {days} days to a point"
    period = f"{min(verdict.by_night)} to {max(verdict.by_night)}"
    chart = Chart(title, Axis(period, dates=True), Axis(f"NDCG@{verdict.k}", zero=True), series)
    return Nightly(chart, days, len(kept), int((means[verdict.model] > means[verdict.rival or verdict.model]).sum()))


def _span(day: np.ndarray, lists: np.ndarray) -> int:
    possible = [days for days in SPANS if days == 1 or np.ptp(day) // days + 1 >= FEWEST_POINTS]
    for days in possible:
        sizes = np.bincount((day - day.min()) // days, lists)
        if np.median(sizes[sizes > 0]) >= STEADY_LISTS:
            return days
    return possible[-1]
