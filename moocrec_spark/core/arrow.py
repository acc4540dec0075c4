"""Runs a function over a DataFrame's Arrow batches."""

import warnings
from collections.abc import Callable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType


def map_in_arrow(
    frame: DataFrame,
    function: Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]],
    schema: StructType | str,
    barrier: bool = False,
) -> DataFrame:
    """`mapInArrow`, without PySpark's warning about pandas 3, which does not apply since no pandas is involved."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
        return frame.mapInArrow(function, schema, barrier=barrier)
