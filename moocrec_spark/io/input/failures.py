"""Recognises the failures of Spark's readers that are the input's fault, and words them."""

import re

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.delimited import UNBALANCED_QUOTE
from moocrec_spark.io.input.layout import LONG_LINE

# What the Java stack trace says, and what that means for the table.
_CAUSES = {
    "Unescaped quote character": UNBALANCED_QUOTE,
    "Length of parsed input": LONG_LINE,
    "MALFORMED_CSV_RECORD|Number of columns processed": "has a row of over 20,480 cells, which is the limit.",
    r"Unexpected end of (ZLIB )?input stream|ZipException|not a gzip file|CRC check|is not a Parquet file": (
        "is cut short or damaged. Export it again."
    ),
    r"TIMESTAMP\(NANOS": (
        "has nanosecond timestamps, which this Spark cannot read. Write microseconds (in pandas, "
        "coerce_timestamps='us'), or set spark.sql.legacy.parquet.nanosAsLong=true."
    ),
    "CANNOT_MERGE|Failed merging schema": "holds files whose columns disagree.",
    "COLUMN_ALREADY_EXISTS": "has two columns whose names differ only in case.",
    "DATETIME_PATTERN|Illegal pattern character|Unknown pattern letter|PARSE_DATETIME_BY_NEW_PARSER": (
        "cannot be read with input.time_format. Check it against Spark's datetime patterns."
    ),
    "PatternSyntaxException": (
        "cannot be read with input.rerun_pattern or input.id_rewrites, which is not a Java regular expression."
    ),
    "AccessControlException|AccessDeniedException|Permission denied": "cannot be read: permission denied.",
    "URISyntaxException|Can not create a Path": "is not a path that Spark understands.",
}


def as_input_error(error: Exception, table: str) -> InputError | None:
    """The `InputError` that explains a failure of Spark's while it read `table`, a name for the message.

    None when the input is not at fault, as with a lost executor, so that the failure keeps its own traceback.
    """
    if not isinstance(error, Py4JJavaError | PySparkException):
        return None
    trace = f"{error} {getattr(error, '_stackTrace', None) or getattr(error, 'stackTrace', '')}"
    return next((InputError(f"{table} {cause}") for sign, cause in _CAUSES.items() if re.search(sign, trace)), None)
