"""Reads the interactions: parsed and cached in one pass, and validated by one aggregation."""

from dataclasses import dataclass, replace

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from moocrec_spark.core.errors import InputError
from moocrec_spark.core.plurals import counted
from moocrec_spark.io.input import order, time_columns, times
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.lookup import Keys
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.input.reader import KEPT, Outcome, Reader, Verdict
from moocrec_spark.io.input.reruns import Reruns, translate
from moocrec_spark.io.tables import Clock

_FIELDS = (
    "learner_id",
    "course_id",
    "time",
    "rating",
    "completed",
    "completed_at",
    "assigned",
    "dropped",
    "dropped_at",
)
_MAX_PERIODS = 500_000  # room in the summary for every 30-day period up to the year 9999, several times over


@dataclass(frozen=True)
class LogRows:
    """The interactions as read. `events` are the kept rows, as `tables.EVENTS`, and `count` is their number."""

    rows: DataFrame
    """Every row, whatever its outcome."""
    events: DataFrame
    count: int
    clock: Clock
    courses: set[str]
    """The ids of the courses, including those whose events were all left out."""
    has_times: bool
    """Whether any event has a time, even if the times give no order."""
    undated: float | None
    """The time that events without one were given, if there are any."""
    blank: frozenset[str]
    """As in `Tables`."""


@dataclass(frozen=True)
class Translation:
    """What the other tables say about the log's rows."""

    reruns: Reruns
    lookup: Keys | None
    removed: DataFrame | None
    """The `learner_id` of those who opted out or were filtered out."""


def read_log(spark: SparkSession, table: str | DataFrame, translation: Translation, audit: Audit) -> LogRows:
    """Read the interactions from a path or DataFrame, with `translation` applied, and report them to `audit`."""
    settings = audit.settings
    role = Role("interactions", ("learner_id", "course_id"), settings.interactions)
    while True:
        reader = audit.open(spark, table, role)
        clock = _add_fields(reader)
        unordered = time_columns.ask_date_order(reader) if clock == "timestamp" else {}
        rows = audit.persist(_judge(reader, translation))
        by_period, courses = _summarise(reader, rows, clock)
        seen = {row.outcome for row in by_period}
        kept = [row for row in by_period if row.outcome == KEPT]
        # Only the whole column shows the order of day and month, or that no times differ. Such a log is parsed again.
        if shown := [proved for code, proved in unordered.items() if code in seen]:
            date_order = time_columns.date_order(reader, rows, shown, list(unordered))
            audit.settings = settings.model_copy(update={"date_order": date_order})
        elif clock == "timestamp" and not order.has_order(kept) and _can_use_positions(reader, seen):
            audit.warnings.append(f"{order.NO_ORDER} Its positions are used.")
            columns = role.settings.columns | {"timestamp": ""}
            role = replace(role, settings=role.settings.model_copy(update={"columns": columns}))
        else:
            break
        rows.unpersist()
    audit.settle(reader, rows, [(row.outcome, row.signs, row.events) for row in by_period])
    audit.require_rows("interactions")
    has_times = clock == "timestamp" and any((row.period or 0) > 0 for row in kept)
    clock, time, undated = order.settle_times(kept, audit) if clock == "timestamp" else (clock, "time", None)
    events = rows.where(f"outcome = {KEPT}").selectExpr(*_FIELDS[:2], f"{time} AS time", *_FIELDS[3:])
    present = {
        "completed_at": any(row.completions for row in kept),
        "assigned": reader.find("assigned") is not None or bool(translation.lookup and translation.lookup.assigned),
        "dropped": reader.find("dropped") is not None,
        "dropped_at": clock == "timestamp" and any(row.departures for row in kept),
    }
    events = events.drop(*(name for name, there in present.items() if not there))
    audit.report("interactions").facts.append(counted(len(courses), "course"))
    blank = frozenset(name for name in ("rating", "completed") if reader.find(name) is None)
    return LogRows(rows, events, sum(row.events for row in kept), clock, courses, has_times, undated, blank)


def _can_use_positions(reader: Reader, seen: set[int]) -> bool:
    """Not if that would hide unreadable times, or bring back the events after `as_of`. `seen` are the outcomes."""
    verdicts = {reader.outcomes[code].verdict for code in seen - {KEPT}}
    return not verdicts & {Verdict.UNREADABLE, Verdict.LATE} and reader.find("position") is not None


def _add_fields(reader: Reader) -> Clock:
    """Add the log's columns to the reader, and return what orders its events."""
    reader.allow_only("learner_id", "course_id", "timestamp", "position", "rating", "completed", "assigned", "dropped")
    reader.id("learner_id")
    reader.id("course_id", "key" if reader.settings.lookup.path else None)
    if (rating := reader.find("rating")) is None:
        reader.field("rating", "CAST(NULL AS DOUBLE)")
    else:
        reader.number("rating", rating, "rating")
    reader.optional_flag("assigned", blank=False)
    # A column that is named `position` comes before one that is only an alias of `timestamp`.
    timestamp = reader.find("timestamp", aliases=reader.find("position", aliases=False) is None)
    for name in ("completed", "dropped"):
        time_columns.add_flag_or_time(reader, name, None if timestamp is None else reader.settings.as_of_seconds())

    if timestamp is not None:
        advice = "Give its form in input.time_format; or, if it is only an order, map it to position."
        time_columns.add_timestamp(reader, timestamp, advice)
        return "timestamp"
    if (position := reader.find("position")) is not None:
        reader.number("time", position, "position")
        reader.refuse(position, "time IS NULL", "is blank")
        return "position"
    order.require_no_dates(reader)
    reader.field("time", "0D")
    return "none"


def _judge(reader: Reader, translation: Translation) -> DataFrame:
    rows = reader.typed()
    if translation.lookup is not None:
        if assigned := translation.lookup.assigned:
            rows = translate(rows, dict.fromkeys(assigned)).drop("translated")
            rows = rows.withColumn("assigned", F.expr("assigned OR listed IS NOT NULL"))
        rows = translate(rows, translation.lookup.courses).withColumns(
            {"course_id": F.col("translated"), "looked_up": F.expr("listed IS NOT NULL")}
        )
        rows = rows.drop("translated")
        reader.rule(Outcome(Verdict.FILTERED, "looked_up AND course_id IS NULL", "its lookup row is left out"))
        reader.refuse(reader.require("course_id"), "NOT looked_up", "is not in the lookup table")
    if translation.removed is not None:
        rows = rows.join(translation.removed.distinct().selectExpr("*", "true AS removed"), "learner_id", "left")
        reader.rule(Outcome(Verdict.REMOVED, "removed", "the learner opted out or is filtered out"))
    return reader.judge(translation.reruns.fold_column(rows), *_FIELDS)


def _summarise(reader: Reader, rows: DataFrame, clock: Clock) -> tuple[list[Row], set[str]]:
    """The counts and time ranges of the rows by outcome and period, and the set of course ids.

    `stack` puts each row under both keys, so that one aggregation gives both.
    """
    settings = reader.settings
    period = f"floor(time / {times.PERIOD})" if clock == "timestamp" else "0L"
    keys = f"outcome, signs, IF(outcome = {KEPT}, {period}, NULL), NULL, NULL, NULL, NULL, course_id"
    summary = (
        rows.selectExpr(
            "time", "completed_at", "dropped_at", f"stack(2, {keys}) AS (outcome, signs, period, course_id)"
        )
        .groupBy("outcome", "signs", "period", "course_id")
        .agg(
            F.expr("count(*) AS events"),
            F.expr("min(time) AS first"),
            F.expr("max(time) AS last"),
            F.expr("count(completed_at) AS completions"),
            F.expr("count(dropped_at) AS departures"),
        )
        .coalesce(1)
        .take(settings.max_courses + _MAX_PERIODS)
    )
    courses = {row.course_id for row in summary} - {None}
    if len(courses) > settings.max_courses:
        raise InputError(
            f"{reader.source.name} has more than {settings.max_courses:,} distinct values in column "
            f"{reader.label(reader.require('course_id'))!r}. Check that it names courses, or raise input.max_courses."
        )
    return [row for row in summary if row.outcome is not None], courses
