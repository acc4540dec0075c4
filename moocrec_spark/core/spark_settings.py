"""Changes one of Spark's SQL settings for a part of the work."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession


@contextmanager
def unless_set(spark: SparkSession, key: str, value: str) -> Iterator[None]:
    """The setting has this value during the block, unless the user has chosen one."""
    if spark.conf.get(key, None) is not None:
        yield
        return
    spark.conf.set(key, value)
    try:
        yield
    finally:
        spark.conf.unset(key)
