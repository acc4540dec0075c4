"""Hands a pandas DataFrame to Spark, with its types, whatever the session's settings and time zone."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from moocrec_spark.core.arrow import map_in_arrow

ROWS_PER_BATCH = 100_000
_KEPT = (
    pa.types.is_signed_integer,
    pa.types.is_floating,
    pa.types.is_decimal,
    pa.types.is_boolean,
    pa.types.is_date32,
    pa.types.is_nested,
    pa.types.is_binary,
)
"""The kinds of column that Spark has a type for. Others, such as unsigned integers, become text."""


def from_pandas(spark: SparkSession, frame: pd.DataFrame) -> DataFrame:
    """A named index counts as a column. A time without a zone stays without one.

    `createDataFrame` would put such a time in the session's zone, and fail on a column that is blank or of mixed types.
    """
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    table = pa.table({f"column{place}": _column(values) for place, (_, values) in enumerate(frame.items())})
    arrow_schema, schema = table.schema, from_arrow_schema(table.schema, prefer_timestamp_ntz=True)

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from (pa.ipc.read_record_batch(packed.as_buffer(), arrow_schema) for packed in batch["packed"])

    packed = [(batch.serialize().to_pybytes(),) for batch in table.to_batches(ROWS_PER_BATCH)]
    parcels = spark.createDataFrame(spark.sparkContext.parallelize(packed, max(len(packed), 1)), "packed binary")
    return map_in_arrow(parcels, unpack, schema).toDF(*map(str, frame.columns))


def _column(values: pd.Series) -> pa.Array:
    try:
        column = pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:  # mixed types, as a spreadsheet's ids often are
        return pa.array(values.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us", column.type.tz and "UTC"), safe=False)  # nanoseconds are cut off
    is_kept = any(is_kind(column.type) for is_kind in _KEPT) and not pa.types.is_float16(column.type)
    return column if is_kept else column.cast(pa.string())
