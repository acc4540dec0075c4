"""What orders the log's events: its times, where they are believable and differ, or else its positions."""

import re

from pyspark.sql import Row

from moocrec_spark.core.errors import InputError
from moocrec_spark.core.plurals import counted, verb
from moocrec_spark.io.input import times
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.names import ID_LABEL, plain
from moocrec_spark.io.input.reader import Reader
from moocrec_spark.io.tables import Clock, date_of

NO_ORDER = "The log's timestamps are all blank or all equal, so they give no order."
_ROWS_TO_SEARCH = 1000
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d{{4}}年\d\d?月\d\d?日)([\sT,].*)?"
    rf"|(\w+,? )?(\d\d?\w*[-./ ]+{times.MONTH}|{times.MONTH} \d\d?\w*),?[-/ ]\d\d.*"
)
_UNIX_TIME = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d+)?")  # from 2001 to 2033, in seconds or a finer unit
# These could be any number, so they count only under a label that speaks of time.
_BARE_DATE = re.compile(rf"{times.SERIAL_DATE}|20\d\d[01]\d[0-3]\d(\d{{4}}|\d{{6}})?")
_TIME_LABEL = re.compile(r"date|day|when|stamp|enrol|start|[\W_](at|on)$", re.IGNORECASE)


def require_no_dates(reader: Reader) -> None:
    """For a log with neither times nor positions: stop and ask if the first rows have dates in some other column."""
    if "timestamp" in reader.role.settings.columns:
        return
    # A `completed_at` was taken for `completed` only by its name, and may be the one time that the log has.
    guessed = "completed" not in reader.role.settings.columns
    places = [
        place
        for place, label in enumerate(reader.source.labels)
        if place not in reader.meanings
        or (guessed and reader.meanings[place] == "completed" and plain(label) != "completed")
    ]
    if not places:
        return
    cells = [f"left(trim(raw{place}), 100)" for place in places]
    rows = reader.source.rows.where("broken IS NULL").selectExpr(*cells).take(_ROWS_TO_SEARCH)
    dated = [
        reader.label(place)
        for place, values in zip(places, zip(*rows, strict=True), strict=False)
        if reader.source.kinds[place] == "seconds" or _are_dates(reader.label(place), values)
    ]
    if dated:
        raise InputError(
            f"{reader.source.name} has no time column by a known name, but has dates in "
            f"{' and '.join(map(repr, dated))}. If that is when the course was taken, name it in "
            'input.interactions.columns.timestamp. If the log has no order, set that to "".'
        )


def _are_dates(label: str, values: tuple[str | None, ...]) -> bool:
    forms = (
        [_DATE] if ID_LABEL.fullmatch(label) else [_DATE, _UNIX_TIME, *[_BARE_DATE] * bool(_TIME_LABEL.search(label))]
    )
    filled = [value for value in values if value and re.search("[1-9]", value)]  # NULL, N/A and 0 are blanks
    return sum(any(form.fullmatch(value) for form in forms) for value in filled) > len(filled) / 2


def has_order(kept: list[Row]) -> bool:
    """Whether times tell the events apart. `kept` has the `period`, `first`, `last` and `events` of each stretch."""
    periods = _dated(kept)
    return len({time for period in periods for time in (period.first, period.last)}) > 1 or (
        len(periods) == sum(row.events for row in kept) == 1
    )


def settle_times(kept: list[Row], audit: Audit) -> tuple[Clock, str, float | None]:
    """The log's clock, SQL for an event's time, and the time given to events that have none, if there are any.

    `kept` is as for `has_order`. An event with a blank or stray time still shows that the course was taken, so it moves
    to one end of the log.
    """
    if not has_order(kept):
        audit.warnings.append(NO_ORDER)
        return "none", "0D", None
    periods = _dated(kept)
    dated = sum(period.events for period in periods)
    # With as_of, the present is given, and no date can move it.
    trusted = sorted(periods) if audit.settings.as_of else times.believable(periods, audit.settings.stray_gap_days)
    first, last = trusted[0].first, max(period.last for period in trusted)
    if undated := sum(row.events for row in kept) - dated:
        audit.warnings.append(
            f"{counted(undated, 'event')} {verb(undated, 'has', 'have')} no time, and will count as the log's oldest."
        )
    if stray := dated - sum(period.events for period in trusted):
        audit.warnings.append(
            f"{counted(stray, 'event')} {verb(stray, 'is', 'are')} dated long after the rest, which end on "
            f"{date_of(last)}, and will count as of that day. If such dates are right, raise input.stray_gap_days."
        )
        if first == last:
            audit.warnings.append(NO_ORDER)
            return "none", "0D", None
    audit.report("interactions").facts.append(f"from {date_of(first)} to {date_of(last)}")
    return "timestamp", f"least(greatest(time, {first}D), {last}D)", first if undated else None


def _dated(kept: list[Row]) -> list[times.Period]:
    return [times.Period(row.first, row.last, row.events) for row in kept if (row.period or 0) > 0]
