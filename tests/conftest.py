import os
import sys

import pytest
from hypothesis import settings
from pyspark.sql import SparkSession

from tests import postgres

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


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
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC")
        .getOrCreate()
    )
    yield session
    session.stop()
