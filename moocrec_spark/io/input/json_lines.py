"""Reads JSON Lines files, with every value as text."""

from pyspark.sql import DataFrame, SparkSession

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.cells import replaced
from moocrec_spark.io.input.delimited import UNPARSED
from moocrec_spark.io.storage import File

_MAX_DEPTH = 50
_MAX_BRACKETS = 1_000_000  # of one line; it bounds the memory of measuring its depth
_ALL_BUT_BRACKETS = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^\[\]{}"]++'


def read_json_lines(spark: SparkSession, name: str, files: list[File]) -> DataFrame:
    """A column for each key, and `UNPARSED` if any line is not an object. `name` is the table's, for messages."""
    patterns = [file.pattern for file in files]
    # This cannot wait for a failure: a deep schema overflows the stack of a scheduler's thread, and Spark hangs.
    if not spark.read.text(patterns).where(_too_deep("value")).isEmpty():
        raise InputError(
            f"{name} has values nested more than {_MAX_DEPTH} deep, which is the limit. Export only the needed fields."
        )
    rows = spark.read.json(patterns, primitivesAsString=True, columnNameOfCorruptRecord=UNPARSED)
    if rows.columns == [UNPARSED]:
        raise InputError(f"{name} is not JSON Lines: it needs one whole object on each line, in UTF-8.")
    return rows


def _too_deep(line: str) -> str:
    """Few lines have enough brackets to be measured."""
    opened = f"octet_length({line}) - octet_length(replace(replace({line}, '{{', ''), '[', ''))"
    brackets = f"split(left({replaced(line, _ALL_BUT_BRACKETS, '')}, {_MAX_BRACKETS}), '')"
    step = f"CASE WHEN depth > {_MAX_DEPTH} THEN depth WHEN mark IN ('{{', '[') THEN depth + 1 ELSE depth - 1 END"
    return f"IF({opened} > {_MAX_DEPTH}, aggregate({brackets}, 0, (depth, mark) -> {step}) > {_MAX_DEPTH}, false)"
