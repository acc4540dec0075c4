"""Sums that lead from the input's rows, learners and courses to the figures on the first screen."""

from typing import Any, NamedTuple

import numpy as np

from moocrec_spark.dataset.log import Summary
from moocrec_spark.report.contents import Contents


class Line(NamedTuple):
    """A line of a sum. Its `sign` is a plus or a minus, "=" for a total, and empty on the first line."""

    sign: str
    number: int
    text: str


def ledgers(contents: Contents, inputs: list[dict[str, Any]]) -> dict[str, list[Line]]:
    """Each sum by its title, without the terms that are zero. `inputs` is that entry of run.json."""
    sums = {"Enrolments": _enrolments(contents, inputs), "Learners": _learners(contents), "Courses": _courses(contents)}
    return {
        title: [line for line in lines if line.number or line.sign in ("", "=")]
        for title, lines in sums.items()
        if lines
    }


def unused_rows(summary: Summary, inputs: list[dict[str, Any]]) -> int:
    """The rows that were kept but are no enrolment of their own: repeats, and in a comparison what was held out."""
    table = _interactions(inputs)
    return table["rows"] - sum(table["dropped"].values()) - summary.enrolments - summary.assigned if table else 0


def _interactions(inputs: list[dict[str, Any]]) -> dict[str, Any] | None:
    return next((each for each in inputs if each["table"] == "interactions"), None)


def _enrolments(contents: Contents, inputs: list[dict[str, Any]]) -> list[Line]:
    summary, table = contents.log.summary, _interactions(inputs)
    if table is None:
        return []
    why = "repeats of a learner’s course, merged" if contents.tally else "held out for the test, or merged repeats"
    return [
        Line("", table["rows"], "rows of interactions"),
        *(Line("−", count, f"left out where {reason}") for reason, count in table["dropped"].items()),
        Line("−", unused_rows(summary, inputs), why),
        Line("−", summary.assigned, "assigned or enrolled in bulk, not chosen"),
        Line("=", summary.enrolments, "enrolments to learn from"),
    ]


def _learners(contents: Contents) -> list[Line]:
    summary, tally = contents.log.summary, contents.tally
    known = [
        Line("", summary.learners - summary.new_learners, "with a history"),
        Line("+", summary.new_learners, "new, with no history yet"),
    ]
    if tally is None:
        return [*known, Line("=", summary.learners, "known in training")]
    return [
        *known,
        Line("−", tally.empty_lists, "with no course open to them"),
        Line("=", summary.learners - tally.empty_lists, "got a list"),
    ]


def _courses(contents: Contents) -> list[Line]:
    log, size = contents.log, len(contents.log.catalogue)
    taken, available = int(np.count_nonzero(log.counts.learners)), int(log.available.sum())
    lines = [
        Line("", taken, "with an enrolment to learn from"),
        Line("+", size - taken, "with none"),
        Line("−", size - available, "inactive or not open"),
        Line("=", available, "open to learners"),
    ]
    if contents.tally is None:
        return lines
    listed = int(np.count_nonzero(contents.tally.exposure))
    return [*lines, Line("−", available - listed, "in nobody’s list"), Line("=", listed, "recommended")]
