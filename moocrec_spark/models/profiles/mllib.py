"""MLlib's PCA and KMeans on a bounded sample, in one ordered partition so that results are repeatable."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from moocrec_spark.core.arrow import map_in_arrow


def principal_components(spark: SparkSession, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """PCA of `points`, (rows, inputs): the loadings, (inputs, components), and each component's share of variance."""
    from pyspark.ml.feature import PCA

    fitted = PCA(k=points.shape[1], inputCol="features").fit(_vectors(spark, points))
    return fitted.pc.toArray(), fitted.explainedVariance.toArray()


def kmeans(spark: SparkSession, points: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """KMeans centres, (at most `clusters`, dimensions), of `points`, (rows, dimensions).

    It stops earlier than MLlib's defaults would, because every iteration is a Spark job.
    """
    from pyspark.ml.clustering import KMeans

    if clusters < 2:
        return points.mean(axis=0, keepdims=True)
    fitted = KMeans(k=clusters, seed=seed, maxIter=12, tol=0.01).fit(_vectors(spark, points))
    return np.array(fitted.clusterCenters())


def _vectors(spark: SparkSession, points: np.ndarray) -> DataFrame:
    """`points` as a single-partition DataFrame with a `features` vector, sent through Arrow."""
    from pyspark.ml.functions import array_to_vector

    cells = pa.ListArray.from_arrays(np.arange(len(points) + 1) * points.shape[1], points.astype(float).ravel())
    rows = map_in_arrow(
        spark.range(1, numPartitions=1), lambda ids: (pa.record_batch({"p": cells}) for _ in ids), "p array<double>"
    )
    return rows.select(array_to_vector(F.col("p")).alias("features")).localCheckpoint()
