"""Changes some of Spark's SQL settings for a part of the work."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyspark.sql import SparkSession


@contextmanager
def unless_set(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """The settings have these values during the block, except those that the user has chosen."""
    free = [key for key in settings if spark.conf.get(key, None) is None]
    for key in free:
        spark.conf.set(key, settings[key])
    try:
        yield
    finally:
        for key in free:
            spark.conf.unset(key)
