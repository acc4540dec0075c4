"""Hands a pandas DataFrame to Spark, with its types, whatever the session's settings and time zone."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

ROWS_PER_BATCH = 100_000


def from_pandas(spark: SparkSession, frame: pd.DataFrame) -> DataFrame:
    """A named index counts as a column. A time without a zone stays without one.

    `createDataFrame` would put such a time in the session's zone, and fail on a column that is blank or of mixed types.
    """
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = {f"column{place}": _column(values) for place, (_, values) in enumerate(frame.items())}
    schema = from_arrow_schema(pa.table(columns).schema, prefer_timestamp_ntz=True)
    table = pa.table(columns).cast(to_arrow_schema(schema), safe=False)  # nanoseconds become microseconds
    arrow_schema = table.schema

    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from (pa.ipc.read_record_batch(packed.as_buffer(), arrow_schema) for packed in batch["packed"])

    packed = [(batch.serialize().to_pybytes(),) for batch in table.to_batches(ROWS_PER_BATCH)]
    parcels = spark.createDataFrame(spark.sparkContext.parallelize(packed, max(len(packed), 1)), "packed binary")
    return parcels.mapInArrow(unpack, schema).toDF(*map(str, frame.columns))


def _column(values: pd.Series) -> pa.Array:
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed types, as a spreadsheet's ids often are
        return pa.array(values.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    # Spark has no types for these.
    as_text = (pa.types.is_null, pa.types.is_unsigned_integer, pa.types.is_time, pa.types.is_float16)
    return column.cast(pa.string()) if any(is_kind(column.type) for is_kind in as_text) else column
