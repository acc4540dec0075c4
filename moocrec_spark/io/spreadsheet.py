"""CSV cells that are safe to open in a spreadsheet, with ids that still join back.

Text that a spreadsheet would take for a formula gets an apostrophe in front. An id is never changed, so an id that
could do harm as a formula is refused. Ids such as -17, +4420 or @name can call nothing, and pass.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructType

from moocrec_spark.core.errors import InputError

# Spark's defaults escape quotes with a backslash, trim spaces, and follow the machine's time zone.
CSV_OPTIONS = {
    "escape": '"',
    "emptyValue": "",
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
    "lineSep": "\n",
    "compression": "none",
    "timeZone": "UTC",
}
FORMULA_START = r"^(?=\s*[=+@-])"
# A formula needs one of these to call a function, start a program or read another file.
HARMFUL_FORMULA = FORMULA_START + r"[\s\S]*[(|!#\[]"
NESTED = (ArrayType, MapType, StructType)


def header(columns: list[str]) -> bytes:
    """The header line of a CSV file with these columns, in UTF-8."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(re.sub(FORMULA_START, "'", name) for name in columns)
    return line.getvalue().encode()


def cells(frame: DataFrame) -> DataFrame:
    """The frame with every column flat and safe for CSV. They are renamed by number, since a name may hold dots."""
    numbered = frame.toDF(*(f"_{index}" for index in range(len(frame.columns))))
    fields = zip(numbered.columns, frame.schema.fields, strict=True)
    return numbered.select([_cell(F.col(number), field.name, field.dataType).alias(number) for number, field in fields])


@contextmanager
def refusing_formula_ids() -> Iterator[None]:
    """Turn the failure that `cells` raises on a harmful id, while Spark writes, into an `InputError`.

    Looking for such ids beforehand would compute the table twice.
    """
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        found = re.search(r"formula id <<(.*?)>>", str(error), re.DOTALL)
        if not found:
            raise
        raise InputError(
            f"A spreadsheet would run the id {found[1]!r} as a formula, and ids are never altered. "
            "Use --format parquet, or remove that id from the input."
        ) from None


def _cell(column: Column, name: str, kind: DataType) -> Column:
    if isinstance(kind, ArrayType) and not isinstance(kind.elementType, NESTED):
        texts = column.cast("array<string>")
        joined = F.array_join(texts, "|", null_replacement="")
        if not isinstance(kind.elementType, StringType):
            return F.regexp_replace(joined, FORMULA_START, "'")
        # JSON keeps ids exact where the plain form would be ambiguous, or would need an apostrophe.
        unclear = F.exists(texts, lambda text: text.contains("|")) | joined.rlike(rf"^\[|{FORMULA_START}")
        return F.when(unclear, F.to_json(texts)).otherwise(joined)
    if isinstance(kind, NESTED):
        return F.to_json(column, {"timeZone": "UTC"})
    if not isinstance(kind, StringType):
        return column
    if name.endswith("_id") or name == "because_of":
        refusal = F.raise_error(F.format_string("formula id <<%s>>", column))
        return F.when(column.rlike(HARMFUL_FORMULA), refusal).otherwise(column)
    return F.regexp_replace(column, FORMULA_START, "'")
