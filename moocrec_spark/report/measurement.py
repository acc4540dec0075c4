"""The page of `moocrec measure`."""

from typing import Any

import numpy as np

from moocrec_spark.io.tables import DAY, date_of
from moocrec_spark.report.charts import Axis, Bar, Bars, Chart, Row, Series
from moocrec_spark.report.page import templates
from moocrec_spark.workflows.measure import Measurement

RATES = {
    "enrolments": ("Enrolments a learner", "The verdict rests on this alone.", ".3f"),
    "completions": ("Completions a learner", "Of those enrolments, as the log stands today.", ".3f"),
    "hit_rate": ("Enrolments that were on the list", "Not a lift: learners may have taken them anyway.", ".1%"),
}
"""Each rate's title, note and format."""


def render_measurement(record: dict[str, Any], measurement: Measurement) -> str:
    arms, settings = measurement.outcomes.arms, measurement.outputs[-1].record["settings"]
    models = {"model": settings["model"], "control": settings.get("control", {}).get("model", "")}
    panels = []
    for rate, estimates in measurement.estimates.items():
        title, note, style = RATES[rate]
        rows = [Row(arm, models[arm], [Bar(estimates[arm], arm == "control")]) for arm in arms if arm in estimates]
        if rate == "enrolments" and not measurement.experiment:
            note = "Counted from each learner's first list."
        panels.append((title, note, style, Bars(rows, style), estimates.get("difference")))
    return (
        templates()
        .get_template("measurement.html")
        .render(
            record=record,
            counts=record["measurement"],
            finding=measurement.finding,
            period=(date_of(measurement.start), date_of(measurement.end)),
            days=(measurement.end - measurement.start) / DAY,
            models=models,
            panels=panels,
            progress=_progress(measurement),
        )
    )


def _progress(measurement: Measurement) -> Chart:
    series = []
    for colour, (name, arm) in enumerate(measurement.outcomes.arms.items()):
        so_far = np.cumsum([0, *measurement.outcomes.daily[name]]) / arm.total("learners")
        series.append(Series(name, np.arange(len(so_far)), so_far, colour, "line"))
    across = Axis("days since the first lists", whole=True)
    return Chart("Enrolments a learner, day by day", across, Axis("in all so far", zero=True), series)
