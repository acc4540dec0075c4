"""The validated tables that every later stage reads, and their schemas."""

import math
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal

from pyspark.sql import DataFrame

DAY = 86_400
Clock = Literal["timestamp", "position", "none"]

# `time` is Unix seconds, the position, or 0 when the log has neither. A learner and course may repeat.
# A log that gives the times of completion also has `completed_at`, and one that says so has the booleans `assigned`
# and `dropped`. One that gives the times of leaving has `dropped_at`.
EVENTS = "learner_id string, course_id string, time double, rating double, completed boolean"

# `categories` and `numbers` follow the order of the settings that name them; a blank is null.
LEARNERS = (
    "learner_id string, job array<string>, company string, language array<string>, "
    "categories array<string>, numbers array<double>, excluded array<string>"
)

# `row` is JSON of the columns that are used, so that names and addresses are not copied into the output.
# For a row with the wrong number of cells, `value` is its place, such as `line 7`.
REJECTED = "table string, file string, reason string, value string, row string"


@dataclass(frozen=True)
class Run:
    """One active row of the courses table, before reruns are folded."""

    id: str
    """The id that the platform knows it by."""
    opens: float | None = None
    closes: float | None = None
    """It can be joined from `opens` until just before `closes`, in Unix seconds. None sets no limit."""


@dataclass(frozen=True, order=True)
class Promotion:
    """A row of the promotions table. It holds from `starts` until just before `ends`; None sets no limit."""

    rank: int
    course_id: str
    job: str | None = field(default=None, compare=False)
    company: str | None = field(default=None, compare=False)
    starts: float | None = field(default=None, compare=False)
    ends: float | None = field(default=None, compare=False)
    reason: str | None = field(default=None, compare=False)

    def holds_at(self, time: float) -> bool:
        return (self.starts or -math.inf) <= time < (self.ends or math.inf)


@dataclass(frozen=True)
class Course:
    """A row of the courses table. Blank traits and attributes are left out."""

    id: str
    title: str | None = None
    description: str | None = None
    """Never read from the input. Stored models have the field."""
    active: bool = True
    prerequisites: list[str] = field(default_factory=list)
    traits: dict[str, list[str]] = field(default_factory=dict)
    attributes: dict[str, float] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    """Its active runs. Empty if it has no dates and no id but its own."""


@dataclass(frozen=True)
class TableReport:
    """How one input table was understood."""

    table: str
    source: str
    rows: int
    columns: dict[str, str]
    """Each of the table's own column names, and what it was taken for."""
    dropped: dict[str, int]
    """Each reason for leaving rows out, and how many."""
    facts: list[str]
    """Short phrases for people, such as the number of courses."""


@dataclass(frozen=True)
class Tables:
    """The input after filters, opt-outs, the folding of reruns and `as_of`. `events` has the schema `EVENTS`."""

    events: DataFrame
    event_count: int
    clock: Clock
    """What the `time` of an event is."""
    as_of: float | None = None
    """Unix seconds, when the user set it."""
    blank: frozenset[str] = frozenset()
    """Which of `rating` and `completed` the log has no column for, so that they are null in every event."""
    courses: list[Course] | None = None
    learners: DataFrame | None = None
    """As `LEARNERS`, with at most one row for each learner."""
    visibility: dict[str, list[str]] = field(default_factory=dict)
    """The courses that each listed company may see."""
    promotions: list[Promotion] = field(default_factory=list)
    shown: DataFrame | None = None
    """`learner_id`, `course_id` and `time`: what learners were shown or sent."""
    undated: float | None = None
    """The time that events without one were given, if there are any."""
    warnings: list[str] = field(default_factory=list)
    """What is wrong with the data, in sentences for people."""
    removed: DataFrame | None = None
    """The `learner_id` of those who opted out or were filtered out, and so are in no other table here."""
    learners_table_removes: bool = False
    """Whether the learners table can opt learners out or filter them out."""
    learners_table_opts_out: bool = False
    """Whether the learners table has an `opted_out` column."""
    courses_table_folds: bool = False
    """Whether the courses table names reruns."""
    reports: list[TableReport] = field(default_factory=list)
    rejected: DataFrame | None = None
    """The unreadable rows that were tolerated, as `REJECTED`; None when there are none."""
    cached: list[DataFrame] = field(default_factory=list)

    def release(self) -> None:
        """Free the memory that holds the parsed rows."""
        for frame in self.cached:
            frame.unpersist()


def date_of(time: float) -> str:
    """A Unix time's date in UTC, such as 2024-03-01."""
    return (date(1970, 1, 1) + timedelta(seconds=float(time))).isoformat()
