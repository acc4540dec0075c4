"""Finds the line of a malformed row. Its text is never shown, since it holds columns that moocrec does not use."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from moocrec_spark.io.input.cells import literal, replaced
from moocrec_spark.io.storage import File

_FIRST_LINE = r"[^\r\n]+"
_NOT_PRINTABLE_ASCII = r"[^\t!-~]"


def fingerprint(text: str) -> str:
    """SQL for a hash of the first line of a row. Only its ASCII counts, so that the encoding does not matter."""
    first_line = f"regexp_extract({text}, {literal(_FIRST_LINE)}, 0)"
    return f"string(xxhash64({replaced(first_line, _NOT_PRINTABLE_ASCII, '')}))"


def with_line_numbers(faults: DataFrame, files: list[File]) -> DataFrame:
    """Rows with a `file` and a `fingerprint` in `value`, with the value replaced by a place such as `line 7`.

    Spark's parsers do not count lines, so this reads the files again. Equal lines all get the first one's number.
    """
    lines = faults.sparkSession.read.text([file.pattern for file in files]).selectExpr(
        "input_file_name() AS file",
        "_metadata.file_block_start AS block",
        "monotonically_increasing_id() AS place",
        f"{fingerprint('value')} AS value",
    )
    numbered = lines.withColumn("line", F.row_number().over(Window.partitionBy("file").orderBy("block", "place")))
    first = numbered.groupBy("file", "value").agg(F.min("line").alias("line"))
    located = faults.join(first, ["file", "value"], "left")
    return located.withColumn("value", F.expr("coalesce(concat('line ', line), 'an unknown line')"))
