"""Similar courses: the cosines of the network's course embeddings."""

import pickle
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from moocrec_spark.core.arrays import ratio
from moocrec_spark.core.top import best, block_size, popularity_order
from moocrec_spark.models.contract import Context
from moocrec_spark.models.sodnn.model import bind_network

SCHEMA = "course_id string, rank int, similar_course_id string, similarity float"
COURSES_PER_TASK = 20_000
EXAMPLES = 6


def similar_courses(context: Context, courses: np.ndarray | None = None) -> DataFrame | None:
    """The nearest active courses to each of `courses`, by default all; None for a model with no network.

    With a network for each cluster, the similarity is the mean of their cosines.
    """
    if "sodnn" not in context.learned:
        return None
    log, network, count = context.log, bind_network(context), context.config.top
    spark, size = log.histories.sparkSession, len(log.catalogue)
    shared = spark.sparkContext.broadcast(pickle.dumps((network, log.catalogue.ids, log.catalogue.active)))

    def nearest(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model, ids, active = pickle.loads(shared.value)
        parts = [loaded.embeddings for loaded in model.networks]
        vectors = np.hstack([ratio(part, np.linalg.norm(part, axis=1, keepdims=True)) for part in parts])
        for batch in batches:
            for courses in np.array_split(batch["id"].to_numpy(), len(batch) // block_size(size) + 1):
                cosines = (vectors[courses] @ vectors.T / len(parts)).clip(-1, 1)
                others = active & (np.arange(size) != courses[:, None])
                picks = best(cosines + 2, others, np.arange(size), count)  # lifted, since 0 would mean no evidence
                row, rank = np.nonzero(picks >= 0)
                yield pa.record_batch(
                    {
                        "course_id": ids.take(courses[row]),
                        "rank": (rank + 1).astype(np.int32),
                        "similar_course_id": ids.take(picks[row, rank]),
                        "similarity": cosines[row, picks[row, rank]].astype(np.float32),
                    }
                )

    numbers = spark.range(0, size, 1, size // COURSES_PER_TASK + 1)
    return (numbers if courses is None else numbers.where(numbers.id.isin(courses.tolist()))).mapInArrow(
        nearest, SCHEMA
    )


def similar_examples(context: Context) -> list[dict[str, Any]]:
    """The table's rows for a few of the largest courses, for the report."""
    table = similar_courses(context, popularity_order(context.log.counts.learners)[:EXAMPLES])
    return [] if table is None else [row.asDict() for row in table.collect()]
