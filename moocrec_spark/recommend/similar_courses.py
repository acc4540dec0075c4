"""Similar courses: the cosines of the network's course embeddings."""

import pickle
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from moocrec_spark.core.arrays import ratio
from moocrec_spark.core.top import best, block_size
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.sodnn.scorer import Sodnn

SCHEMA = "course_id string, rank int, similar_course_id string, similarity float"
COURSES_PER_TASK = 20_000


def similar_courses(log: Log, network: Sodnn, count: int) -> DataFrame:
    """For every course, the nearest active ones. With a network for each cluster, it is the mean of their cosines."""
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

    return spark.range(0, size, 1, size // COURSES_PER_TASK + 1).mapInArrow(nearest, SCHEMA)
