"""Hands small tables from the driver to Spark."""

import json
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def literal_rows(spark: SparkSession, rows: list[dict[str, Any]], schema: str) -> DataFrame:
    """A small table. As one JSON value, it reaches the JVM in one call and without starting a Python worker."""
    listed = F.from_json(F.lit(json.dumps(rows)), f"array<struct<{schema}>>")
    return spark.range(1, numPartitions=1).select(F.inline(listed))
