"""Reads the dates of the tables that are brought to the driver, which say from when until when something holds."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input import cells, times
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.reader import Reader
from moocrec_spark.io.literals import literal_rows

_YEAR_9999 = 253_370_764_800


class DateColumns:
    """The date columns of one table. Their text is collected with the rows, and `parse` then turns it into times.

    The two steps are apart so that a log which is read in between can show whether day or month comes first.
    """

    def __init__(self, reader: Reader, starts: Sequence[str], ends: Sequence[str]) -> None:
        """Add the fields named in `starts` and `ends` to the reader. A column that the table lacks is blank."""
        self.names, self._reader, self._ends = [*starts, *ends], reader, ends
        self.places = {name: place for name in self.names if (place := reader.find(name)) is not None}
        for name in self.names:
            cell = reader.cell(self.places[name], name) if name in self.places else "CAST(NULL AS STRING)"
            reader.field(name, f"IF({cells.has_value(cell)}, {cell}, NULL)")

    def parse(self, rows: list[dict], audit: Audit) -> None:
        """Replace each date's text in `rows` with Unix seconds, or with None where it sets no limit.

        An end that has no time of day becomes the following midnight, so that its day is included.
        """
        written = [name for name, place in self.places.items() if self._reader.source.kinds[place] != "seconds"]
        texts = sorted({row[name] for row in rows for name in written} - {None})
        found = self._read(texts, audit) if texts else {}
        for name in self.places:
            for row in rows:
                if (text := row[name]) is None:
                    continue
                time, whole_day = found[text] if name in written else (float(text), False)
                if time is None:
                    raise self._unreadable(name, min(text for text in _column(rows, name) if found[text][0] is None))
                if whole_day and name in self._ends and times.PERIOD <= time < _YEAR_9999:
                    time = (datetime.fromtimestamp(time, ZoneInfo(audit.settings.time_zone)) + timedelta(1)).timestamp()
                row[name] = time if time >= times.PERIOD else None

    def _read(self, texts: list[str], audit: Audit) -> dict[str, tuple[float | None, bool]]:
        """Each text's time, and whether it is a date without a time of day. Spark parses them, as it does the log's."""
        settings = audit.settings.model_copy(update={"date_order": self._date_order(texts, audit)})
        usual = times.seconds("text", settings.model_copy(update={"time_format": None}))
        formatted = times.seconds("text", settings) if settings.time_format else "NULL"
        table = literal_rows(self._reader.source.rows.sparkSession, [{"text": text} for text in texts], "text: string")
        format_has_hours = re.search("[HhKk]", re.sub("'[^']*'", "", settings.time_format or ""))
        return {
            text: (own, not format_has_hours) if own is not None else (time, not re.search(r"\d:\d\d|\d{9}", text))
            for text, own, time in table.selectExpr("text", f"CAST({formatted} AS DOUBLE)", usual).collect()
        }

    def _date_order(self, texts: list[str], audit: Audit) -> str | None:
        """The order of day and month: the setting, or else what these dates prove, or else what the log's did."""
        forms = {"day-first": times.DAY_FIRST, "month-first": times.MONTH_FIRST}
        proved = [order for order, form in forms.items() if any(re.fullmatch(form, text) for text in texts)]
        return self._reader.settings.date_order or (proved[0] if len(proved) == 1 else audit.settings.date_order)

    def _unreadable(self, name: str, text: str) -> InputError:
        advice = "Write it like 2024-03-14, or give its form in input.time_format."
        if re.fullmatch(times.YEAR_LAST, text):
            advice = "Check that it is a real date, and set input.date_order to day-first or month-first."
        elif re.fullmatch(times.SERIAL_DATE, text):
            advice = "It is an Excel serial date. Format the column as dates, like 2024-03-14, and export it again."
        where = f"{self._reader.source.name}: column {self._reader.label(self.places[name])!r}"
        return InputError(f"{where} has {text[:100]!r}, which cannot be read as a time. {advice}")


def _column(rows: list[dict], name: str) -> list[str]:
    """The texts of a column that are still to be parsed."""
    return [row[name] for row in rows if isinstance(row[name], str)]
