"""Reads a sheet of an Excel workbook on the driver, which suits the small tables."""

import io
import re
from datetime import datetime, time
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd
from pyspark.sql import SparkSession

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.storage import Folder

WORKBOOK = re.compile(r"(?P<path>.+?\.xls[xm])(#(?P<sheet>.+))?", re.IGNORECASE)
"""The address of a workbook's first sheet, or with `#` of the sheet of that name."""
_ROWS_TO_SEARCH = 50
_EXACT_BELOW = 1e15  # Excel keeps 15 digits of a number


def read_sheet(spark: SparkSession, address: re.Match[str], role: Role) -> pd.DataFrame:
    """The rows under the header, which is the first row that has the role's columns. `address` matches `WORKBOOK`."""
    file = Folder(spark, address["path"])
    if not file.is_file():
        raise InputError(f"{address['path']} does not exist.")
    content = io.BytesIO(file.parent.read_bytes(file.name))
    try:
        cells = pd.read_excel(
            content, address["sheet"] or 0, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
        )
    except (ValueError, KeyError, BadZipFile, ParseError) as error:
        raise InputError(f"{address[0]} cannot be read as an Excel sheet: {error}.") from None
    rows = [[_cell(value) for value in row] for row in cells.to_numpy()]
    if not (rows := [row for row in rows if any(value is not None for value in row)]):
        raise InputError(f"{address[0]} is empty.")
    headers = [["" if value is None else str(value).strip() for value in row] for row in rows[:_ROWS_TO_SEARCH]]
    header = min(headers, key=lambda labels: (len(role.lacking(labels)), -sum(map(bool, labels))))
    return pd.DataFrame(rows[headers.index(header) + 1 :], columns=header, dtype=object).apply(_of_one_type)


def _cell(value: object) -> object:
    if value == "" or value != value:  # an error such as #N/A comes as NaN
        return None
    if isinstance(value, datetime) and value.time() == time():  # Excel has no type for a bare date
        return value.date()
    if isinstance(value, int) and abs(value) >= _EXACT_BELOW:  # as an exponent, it shows an id that has lost digits
        return f"{value:.14E}"
    return value


def _of_one_type(column: pd.Series) -> pd.Series:
    """A column of mixed cells becomes text: Arrow would cut the clock off a time that comes after a date."""
    kinds = set(map(type, column.dropna()))
    return column if len(kinds) < 2 or kinds == {int, float} else column.map(str, na_action="ignore")
