"""Adds columns of times to the `Reader` of a table that stays in Spark."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input import cells, times
from moocrec_spark.io.input.reader import Outcome, Reader, Verdict


def add_timestamp(reader: Reader, place: int, advice: str) -> None:
    """Add the field `time`, and leave out the rows from `as_of` on. `advice` is for a cell that is not a time."""
    settings = reader.settings
    reader.field("time", _seconds(reader, place))
    if reader.typed_time(place):
        reader.meanings[place] = "timestamp"
    else:
        cell = reader.cell(place, "timestamp")
        _refuse_serial_dates(reader, place, "time")
        unread = f"time IS NULL AND {cells.has_value(cell)}"
        if not (settings.date_order or settings.time_format):  # `ask_date_order` catches these
            unread += f" AND NOT {cells.matches(cell, times.YEAR_LAST)}"
        reader.refuse(place, unread, "is not a time", advice)
    if (as_of := settings.as_of_seconds()) is not None:
        reader.rule(Outcome(Verdict.LATE, f"time >= {as_of}D", f"the time is not before {settings.as_of}"))


def add_flag_or_time(reader: Reader, name: str, as_of: float | None) -> None:
    """Add a column that holds yes or no, or the time from which it is yes, as the fields `name` and `name_at`.

    A time from `as_of` on means no. Both fields are null if the table has no such column.
    """
    reader.field(name, "CAST(NULL AS BOOLEAN)")
    reader.field(f"{name}_at", "CAST(NULL AS DOUBLE)")
    if (place := reader.find(name)) is None:
        return
    if name in reader.role.settings.true_values or reader.is_boolean(place):
        reader.flag(name, blank=False)
        return
    cell, time = reader.cell(place), _seconds(reader, place)
    before = "" if as_of is None else f" AND {time} < {as_of}D"
    _refuse_serial_dates(reader, place, name)
    reader.flag(name, blank=False, otherwise=f"{time} >= {times.DAY}{before}")
    # No spelling of yes or no has over 5 characters, and `0` must not be taken for a time.
    reader.field(f"{name}_at", f"IF({cells.has_value(cell)} AND length({cell}) > 5, {time}, NULL)")


def is_blank(reader: Reader, place: int) -> str:
    """SQL for whether a column of times has none in this row."""
    if time := reader.typed_time(place):
        return f"{time} IS NULL"
    return f"NOT coalesce({cells.has_value(reader.cell(place))}, false)"


def ask_date_order(reader: Reader) -> dict[int, str | None]:
    """Add rules that catch dates such as 03/04/2024 while the order of day and month is unknown.

    Returns each rule's code with the order that a date of its kind proves, or None if it could be either.
    """
    place = reader.require("timestamp")
    if reader.settings.date_order or reader.settings.time_format or reader.typed_time(place):
        return {}
    forms = {times.DAY_FIRST: "day-first", times.MONTH_FIRST: "month-first", times.YEAR_LAST: None}
    return {
        reader.refuse(place, f"time IS NULL AND {cells.matches(reader.cell(place), form)}", "has no date order"): order
        for form, order in forms.items()
    }


def date_order(reader: Reader, rows: DataFrame, shown: list[str | None], codes: list[int]) -> str:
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


def _seconds(reader: Reader, place: int) -> str:
    return reader.typed_time(place) or times.seconds(reader.cell(place), reader.settings)


def _refuse_serial_dates(reader: Reader, place: int, field: str) -> None:
    reader.refuse(
        place,
        f"{field} IS NULL AND {cells.matches(reader.cell(place), times.SERIAL_DATE)}",
        "is an Excel serial date (days since 30 December 1899)",
        "Format the column as dates, like 2024-03-14, and export it again. If it is only an order, map it to position.",
    )
