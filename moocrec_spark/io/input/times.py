"""Reads times as Unix seconds, whatever the session's time zone, and finds those that are far in the future."""

from dataclasses import dataclass

from moocrec_spark.config.inputs import Input
from moocrec_spark.io.input.cells import literal, matches, replaced
from moocrec_spark.io.tables import DAY

PERIOD = 30 * DAY  # events are counted in stretches of this length, which is under the least stray_gap_days

_ISO = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?"
_YEAR_FIRST = r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_CLOCK = r"(,? +|T)\d\d?:\d\d(:\d\d([.,]\d+)?)?"
_ZONE = r" ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)"
_HALF_DAY = r"[ \u00a0\u202f]?[AaPp][Mm]"
_ABOVE_TWELVE = r"(1[3-9]|2\d|3[01])"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905

MONTH = f"(?i:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)\\.?"
_WEEKDAY = r"(?:(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]*\.?,? )?"
_DAY_OF_MONTH = r"(\d\d?)(?:st|nd|rd|th|\.)?"
_DAY_THEN_NAME = rf"{_WEEKDAY}{_DAY_OF_MONTH}[-/ ]({MONTH}),?[-/ ](\d{{4}})(?:,? at)?"
_NAME_THEN_DAY = rf"{_WEEKDAY}({MONTH})[-/ ]{_DAY_OF_MONTH},?[-/ ](\d{{4}})(?:,? at)?"

SERIAL_DATE = r"[2-6]\d{4}([.,]\d+)?"  # a spreadsheet's count of days, from 1954 to 2091
YEAR_LAST = rf"{_YEAR_LAST}(\D.*)?"
DAY_FIRST = rf"{_ABOVE_TWELVE}[-/.](0?[1-9]|1[0-2])[-/.]\d{{4}}(\D.*)?"
MONTH_FIRST = rf"(0?[1-9]|1[0-2])[-/.]{_ABOVE_TWELVE}[-/.]\d{{4}}(\D.*)?"

# Unix times by their number of digits. The gaps keep 202001 and 202001311200 from being taken for the 1970s.
_UNITS = {r"\d{9,10}": "1", r"[3-9]\d{11}|\d{13}": "1e3", r"[3-9]\d{14}|\d{16}": "1e6", r"[3-9]\d{17}|\d{19}": "1e9"}


def seconds(cell: str, settings: Input) -> str:
    """SQL for the cell's time; null when it has none of the known forms."""
    zone = literal(" " + settings.time_zone)
    if settings.time_format:
        pattern = literal(settings.time_format + " VV")
        return f"unix_micros(try_to_timestamp(concat({cell}, {zone}), {pattern})) / 1e6"
    dates = "|".join([_YEAR_FIRST, *[_YEAR_LAST] * bool(settings.date_order), _DAY_THEN_NAME, _NAME_THEN_DAY])
    forms = {
        r"0(\.0+)?|0000-00-00.*": "0",
        # The two usual forms skip the rewriting that the last one needs.
        _ISO: _cast(f"concat({cell}, {zone})"),
        _ISO + _ZONE: _cast(cell),
        **{rf"({digits})(\.\d+)?": f"try_cast({cell} AS DOUBLE) / {unit}" for digits, unit in _UNITS.items()},
        rf"({dates})({_CLOCK}({_ZONE}|{_HALF_DAY})?)?": f"{_cast(_as_iso(cell, settings))} + {_half_day_shift(cell)}",
    }
    return f"CASE {' '.join(f'WHEN {matches(cell, form)} THEN {value}' for form, value in forms.items())} END"


def _cast(iso: str) -> str:
    return f"unix_micros(try_cast({iso} AS TIMESTAMP)) / 1e6"


def _as_iso(cell: str, settings: Input) -> str:
    """Rewrites to a date, a clock with seconds and a zone, so that the cast has nothing left to assume."""
    cell = f"IF({matches(cell, '.{0,6}[A-Za-z]{3}.*')}, {_without_month_name(cell)}, {cell})"
    for pattern, replacement in (
        (f"^{_YEAR_LAST}", "$3-$2-$1" if settings.date_order == "day-first" else "$3-$1-$2"),
        (f"^{_YEAR_FIRST}(,? +|T|$)", "$1-$2-$3T"),
        (f"{_HALF_DAY}$", ""),
        ("T$(?<!GMT)", "T00:00"),
        (r"(T\d\d?:\d\d)(?!:)", "$1:00"),
        (",", "."),
        (r"(T[\d:.]+)$", f"$1 {settings.time_zone}"),
    ):
        cell = replaced(cell, pattern, replacement)
    return cell


def _without_month_name(cell: str) -> str:
    """Rewrites `14 March 2024` and `Mar 14, 2024` to 2024-3-14, and keeps what follows."""
    year_first = replaced(replaced(cell, f"^{_DAY_THEN_NAME}", "$3-$2-$1"), f"^{_NAME_THEN_DAY}", "$3-$1-$2")
    # The pattern looks the name up in a list of the months, which is put after the text for that purpose.
    numbers = literal("#" + "".join(f"{name[:3]}{number}" for number, name in enumerate(_MONTHS, 1)))
    return replaced(f"concat({year_first}, {numbers})", r"(?i)^(\d+)-(\w{3})[^-]*(.*)#.*\2(\d+).*", "$1-$4$3")


def _half_day_shift(cell: str) -> str:
    """SQL for the seconds to add to a 12-hour clock that was read as a 24-hour one."""
    after_midnight, after_noon = matches(cell, r".*[ T]12:.*[Aa][Mm]"), matches(cell, r".*[ T](0?\d|1[01]):.*[Pp][Mm]")
    return f"CASE WHEN {after_midnight} THEN -43200 WHEN {after_noon} THEN 43200 ELSE 0 END"


@dataclass(frozen=True, order=True)
class Period:
    """The first and last time, in Unix seconds, and the number of events of one `PERIOD`."""

    first: float
    last: float
    events: int


def believable(periods: list[Period], gap_days: int) -> list[Period]:
    """The periods in order, without those whose dates are too far in the future to be real.

    Those are the last 1% of events after a silence of `gap_days`, or any minority after one of ten years.
    """
    periods = sorted(periods)
    total = later = sum(period.events for period in periods)
    for place, period in enumerate(periods[:-1]):
        later -= period.events
        days = (periods[place + 1].first - period.last) / DAY
        if (days >= gap_days and later <= total / 100) or (days >= max(gap_days, 3650) and later < total / 2):
            return periods[: place + 1]
    return periods
