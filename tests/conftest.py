import os
import sys

import pytest
from hypothesis import settings
from pyspark.sql import SparkSession

from tests import postgres

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# These change only the time that thousands of tiny jobs take. Everything else is as in a user's own session.
QUICK = {
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -Xms1g -XX:MetaspaceSize=512m "
    "-XX:ReservedCodeCacheSize=400m",
    "spark.buffer.pageSize": "1m",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.codegen.cache.maxEntries": "5000",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "1000",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that the two processes finish together."""
    items.sort(key=lambda item: item.path.parent.name not in ("cluster", "workflows", "databases"))


@pytest.fixture(scope="session")
def spark():
    os.environ["PYSPARK_PYTHON"] = sys.executable
    if postgres.INSTALLED:
        os.environ["SPARK_DIST_CLASSPATH"] = str(postgres.DRIVER)
    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", "2")
        .config(map=QUICK)
        .getOrCreate()
    )
    yield session
    session.stop()
