"""Reads the interactions: parsed and cached in one pass, and validated by one aggregation."""

from dataclasses import dataclass, replace

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input import cells, order, times
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.input.reader import KEPT, Outcome, Reader, Verdict
from moocrec_spark.io.input.reruns import Reruns, translate
from moocrec_spark.io.tables import Clock

_FIELDS = ("learner_id", "course_id", "time", "rating", "completed", "completed_at")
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


@dataclass(frozen=True)
class Translation:
    """What the other tables say about the log's rows."""

    reruns: Reruns
    lookup: dict[str, str | None] | None
    """The course of each key, from `side_tables.read_lookup`."""
    removed: DataFrame | None
    """The `learner_id` of those who opted out or were filtered out."""


def read_log(spark: SparkSession, table: str | DataFrame, translation: Translation, audit: Audit) -> LogRows:
    """Read the interactions from a path or DataFrame, with `translation` applied, and report them to `audit`."""
    settings = audit.settings
    role = Role("interactions", ("learner_id", "course_id"), settings.interactions)
    while True:
        reader = audit.open(spark, table, role)
        clock = _add_fields(reader)
        unordered = _ask_date_order(reader) if clock == "timestamp" else {}
        rows = audit.persist(_judge(reader, translation))
        by_period, courses = _summarise(reader, rows, clock)
        seen = {row.outcome for row in by_period}
        kept = [row for row in by_period if row.outcome == KEPT]
        # Only the whole column shows the order of day and month, or that no times differ. Such a log is parsed again.
        if shown := [proved for code, proved in unordered.items() if code in seen]:
            date_order = _date_order(reader, rows, shown, list(unordered))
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
    if settings.as_of and not (clock == "timestamp" and any((row.period or 0) > 0 for row in kept)):
        raise InputError(f"as_of is set, but {reader.source.name} has no timestamps to compare with it.")
    clock, time = order.settle_times(kept, audit) if clock == "timestamp" else (clock, "time")
    events = rows.where(f"outcome = {KEPT}").selectExpr(*_FIELDS[:2], f"{time} AS time", *_FIELDS[3:])
    if not any(row.completions for row in kept):
        events = events.drop("completed_at")
    audit.report("interactions").facts.append(f"{len(courses):,} courses")
    return LogRows(rows, events, sum(row.events for row in kept), clock, courses)


def _can_use_positions(reader: Reader, seen: set[int]) -> bool:
    """Not if that would hide unreadable times, which are among the outcomes `seen`, or undo `as_of`."""
    unreadable = any(reader.outcomes[code].verdict == Verdict.UNREADABLE for code in seen - {KEPT})
    return not unreadable and not reader.settings.as_of and reader.find("position") is not None


def _refuse_serial_dates(reader: Reader, place: int, field: str) -> None:
    reader.refuse(
        place,
        f"{field} IS NULL AND {cells.matches(reader.cell(place), times.SERIAL_DATE)}",
        "is an Excel serial date (days since 30 December 1899)",
        "Format the column as dates, like 2024-03-14, and export it again. If it is only an order, map it to position.",
    )


def _add_fields(reader: Reader) -> Clock:
    """Add the log's columns to the reader, and return what orders its events."""
    reader.allow_only("learner_id", "course_id", "timestamp", "position", "rating", "completed")
    reader.id("learner_id")
    reader.id("course_id", "key" if reader.settings.lookup.path else None)
    if (rating := reader.find("rating")) is None:
        reader.field("rating", "CAST(NULL AS DOUBLE)")
    else:
        reader.number("rating", rating, "rating")
    as_of = reader.settings.as_of_seconds()
    if (completed := reader.find("completed")) is None:
        reader.field("completed", "CAST(NULL AS BOOLEAN)")
        reader.field("completed_at", "CAST(NULL AS DOUBLE)")
    else:
        finished = _seconds(reader, completed)
        before = "" if as_of is None else f" AND {finished} < {as_of}D"
        _refuse_serial_dates(reader, completed, "completed")
        reader.flag("completed", blank=False, otherwise=f"{finished} >= {times.DAY}{before}")
        cell = reader.cell(completed)
        # No spelling of yes or no has over 5 characters, and `0` must not be taken for a time.
        reader.field("completed_at", f"IF({cells.has_value(cell)} AND length({cell}) > 5, {finished}, NULL)")

    # A column that is named `position` comes before one that is only an alias of `timestamp`.
    if (timestamp := reader.find("timestamp", aliases=reader.find("position", aliases=False) is None)) is not None:
        cell = reader.cell(timestamp, "timestamp")
        reader.field("time", _seconds(reader, timestamp))
        _refuse_serial_dates(reader, timestamp, "time")
        advice = "Give its form in input.time_format; or, if it is only an order, map it to position."
        dated = "" if reader.settings.date_order or reader.settings.time_format else _not_year_last(cell)
        reader.refuse(timestamp, f"time IS NULL AND {cells.has_value(cell)}{dated}", "is not a time", advice)
        if as_of is not None:
            reader.rule(Outcome(Verdict.LATE, f"time >= {as_of}D", f"the time is not before {reader.settings.as_of}"))
        return "timestamp"
    if (position := reader.find("position")) is not None:
        reader.number("time", position, "position")
        reader.refuse(position, "time IS NULL", "is blank")
        return "position"
    order.require_no_dates(reader)
    reader.field("time", "0D")
    return "none"


def _not_year_last(cell: str) -> str:
    return f" AND NOT {cells.matches(cell, times.YEAR_LAST)}"


def _seconds(reader: Reader, place: int) -> str:
    cell = reader.cell(place)
    return (
        f"CAST({cell} AS DOUBLE)" if reader.source.kinds[place] == "seconds" else times.seconds(cell, reader.settings)
    )


def _ask_date_order(reader: Reader) -> dict[int, str | None]:
    """Add rules that catch dates such as 03/04/2024 while the order of day and month is unknown.

    Returns each rule's code with the order that a date of its kind proves, or None if it could be either.
    """
    if reader.settings.date_order or reader.settings.time_format:
        return {}
    place = reader.require("timestamp")
    forms = {times.DAY_FIRST: "day-first", times.MONTH_FIRST: "month-first", times.YEAR_LAST: None}
    return {
        reader.refuse(place, f"time IS NULL AND {cells.matches(reader.cell(place), form)}", "has no date order"): order
        for form, order in forms.items()
    }


def _date_order(reader: Reader, rows: DataFrame, shown: list[str | None], codes: list[int]) -> str:
    """The one order that the column's dates prove. Raises `InputError` if they prove neither or both."""
    proved = list(filter(None, shown))
    if len(proved) == 1:
        return proved[0]
    dates = rows.where(F.col("outcome").isin(codes)).groupBy("outcome").agg(F.min("fault.value")).collect()
    examples = " and ".join(repr(value) for _, value in sorted(dates)[:2])
    cause = "has both day-first and month-first dates" if proved else "does not show whether day or month comes first"
    raise InputError(
        f"{reader.source.name}: column {reader.label(reader.require('timestamp'))!r} {cause}, such as {examples}. "
        "Set input.date_order to day-first or month-first."
    )


def _judge(reader: Reader, translation: Translation) -> DataFrame:
    rows = reader.typed()
    if translation.lookup is not None:
        rows = translate(rows, translation.lookup).withColumns(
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
        rows.selectExpr("time", "completed_at", f"stack(2, {keys}) AS (outcome, signs, period, course_id)")
        .groupBy("outcome", "signs", "period", "course_id")
        .agg(
            F.expr("count(*) AS events"),
            F.expr("min(time) AS first"),
            F.expr("max(time) AS last"),
            F.expr("count(completed_at) AS completions"),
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
