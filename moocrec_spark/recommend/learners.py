"""Every learner's cluster, profile and history, as a DataFrame."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from moocrec_spark.core.arrays import Sparse
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.parcels import map_histories
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import shares
from moocrec_spark.recommend.scoring import Scoring

SCHEMA = (
    "learner_id string, cluster int, history array<string>, weights array<float>, "
    "preferences map<string, float>, capabilities map<string, float>"
)


def learner_profiles(scoring: Scoring) -> DataFrame:
    """`weights`, `preferences` and `capabilities` are Cluster-CF Eq 2, 3 and 4. A new learner has no cluster."""
    log, model = scoring.log, scoring.model.learned["profiles"]
    memory = Memory(log.summary, scoring.config.profiles.forgetting)
    features, ids, clusters = model.features, log.catalogue.ids, model.clusters(log.catalogue)
    attributes, capabilities = features.attributes(log.catalogue), features.capabilities(log.catalogue)

    def profile(batches: Iterator[Histories]) -> Iterator[pa.RecordBatch]:
        for learners in batches:
            weights, starts = shares(learners, memory), learners.starts.astype(np.int32)
            new = learners.lengths == 0
            yield pa.record_batch(
                {
                    "learner_id": learners.column("learner_id"),
                    "cluster": pa.array(clusters.assign(weights), pa.int32(), mask=new),
                    "history": pa.ListArray.from_arrays(starts, ids.take(learners.course)),
                    "weights": pa.ListArray.from_arrays(starts, memory.weights(learners).astype(np.float32)),
                    "preferences": _named(_full_rows(weights @ attributes, ~new), features.attribute_names),
                    "capabilities": _named((weights @ capabilities).sorted_indices(), features.capability_names),
                }
            )

    return map_histories(log.histories.select("learner_id", "history"), ids, profile, SCHEMA)


def _full_rows(values: np.ndarray, kept: np.ndarray) -> Sparse:
    """The kept rows with all their cells stored, zeros too."""
    cells = np.nonzero(np.broadcast_to(kept[:, None], values.shape))
    return Sparse((values[cells], cells), shape=values.shape)


def _named(matrix: Sparse, names: list[str]) -> pa.Array:
    keys = pa.array(names, pa.string()).take(matrix.indices)
    return pa.MapArray.from_arrays(matrix.indptr.astype(np.int32), keys, pa.array(matrix.data.astype(np.float32)))
