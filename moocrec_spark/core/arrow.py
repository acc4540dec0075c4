"""Passes a DataFrame's rows through Arrow, without PySpark's warning about pandas 3, since no pandas is involved."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType


def map_in_arrow(
    frame: DataFrame,
    function: Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]],
    schema: StructType | str,
    barrier: bool = False,
) -> DataFrame:
    with _quietly():
        return frame.mapInArrow(function, schema, barrier=barrier)


def collect_batches(frame: DataFrame) -> list[pa.RecordBatch]:
    """Bring the rows to the driver. For large binary cells, this is much faster than `collect`."""
    with _quietly():
        return frame.toArrow().to_batches()


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
        yield
