"""Loads code on a second core while the first starts the JVM and plans the reading. No result depends on it."""

from importlib import import_module

from pyspark.sql import SparkSession

_WITHOUT_MLLIB = ("score", "check", "explain")


def import_code(command: str) -> None:
    import_module(f"moocrec_spark.workflows.{command}")
    if command not in _WITHOUT_MLLIB:
        import_module("pyspark.ml")


def load_mllib(spark: SparkSession, command: str) -> None:
    """It also starts the Python daemon."""
    if command not in _WITHOUT_MLLIB:
        import numpy as np

        from moocrec_spark.models.profiles.mllib import principal_components

        principal_components(spark, np.eye(2))
