"""What the tables with a list for each course have in common."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from moocrec_spark.core.top import block_size
from moocrec_spark.dataset.parcels import mapped
from moocrec_spark.recommend.scoring import Scoring

COURSES_PER_TASK = 20_000
Lists = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Takes some courses' numbers, and gives their picks (-1 for none) and the picks' values, each (courses, places)."""


def course_table(scoring: Scoring, lists: Lists, other: str, value: str, only: np.ndarray | None = None) -> DataFrame:
    """`course_id`, `rank`, and the picks and values under these names: for every course, or `only` for these."""
    spark, ids = scoring.log.histories.sparkSession, scoring.log.catalogue.ids

    def rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for courses in np.array_split(batch["id"].to_numpy(), len(batch) // block_size(len(ids)) + 1):
                picks, values = lists(courses)
                row, rank = np.nonzero(picks >= 0)
                columns = [ids.take(courses[row]), (rank + 1).astype(np.int32), ids.take(picks[row, rank])]
                yield pa.record_batch(
                    [*columns, values[row, rank].astype(np.float32)], ["course_id", "rank", other, value]
                )

    numbers = spark.range(0, len(ids), 1, len(ids) // COURSES_PER_TASK + 1)
    wanted = numbers if only is None else numbers.where(numbers.id.isin(only.tolist()))
    return mapped(wanted, rows, f"course_id string, rank int, {other} string, {value} float")[0]
