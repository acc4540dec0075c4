"""Publishes to a Hive metastore in the working directory, and reads from it. `test_publish.py` runs this."""

from pathlib import Path

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

import moocrec_spark
from moocrec_spark.cli.session import spark_session
from moocrec_spark.config.inputs import Input
from moocrec_spark.io import to_catalog
from moocrec_spark.io.input.read import read_tables

with spark_session("test", "local[1]", addresses=["table:site"]) as spark:

    def seen(table):
        return sorted(map(tuple, spark.table(f"site.{table}").select("learner_id", "course_id").collect()))

    spark.sql('CREATE DATABASE site LOCATION "' + str(Path.cwd() / "it's") + '"')
    assert Path("metastore_db").is_dir()
    moocrec_spark.publish("day-1", "table:site")
    spark.sql("ALTER TABLE site.recommendations SET TBLPROPERTIES (kept = 'yes')")
    under_way = spark.table("site.recommendations")

    # The write fails in its last row, as one that is killed would.
    failing = spark.sql(
        "SELECT '9' learner_id, int(id) rank, IF(id < 2, 'x', raise_error('killed')) course_id FROM range(3)"
    )
    with pytest.raises((Py4JJavaError, PySparkException), match="killed"):
        to_catalog.CatalogDestination(spark, "table:site").replace({"recommendations": failing})
    assert seen("recommendations") == [("1", "a"), ("1", "b")]

    to_catalog.KEPT_SECONDS = -1
    moocrec_spark.publish(".", "table:site")
    assert seen("recommendations") == [("2", "a"), ("2", "b")] and under_way.first().learner_id == "1"
    assert spark.sql("SHOW TBLPROPERTIES site.recommendations (kept)").first().value == "yes"
    assert len(list(Path("it's/recommendations.versions").iterdir())) == 2

    spark.sql("CREATE TABLE site.own_recommendations (Learner_Id bigint, rank int, course_id string) STORED AS PARQUET")
    moocrec_spark.publish("day-2", "table:site", {"publish": {"prefix": "own_"}})
    events = read_tables(spark, Input(), "table:site.own_recommendations").events
    assert sorted(row[:2] for row in events.collect()) == [("2", "a"), ("2", "b")]

    spark.sql("CREATE TABLE site.csv_recommendations (learner_id string, rank int, course_id string) USING csv")
    with pytest.raises(moocrec_spark.InputError, match="cannot be replaced in one step"):
        moocrec_spark.publish("day-2", "table:site", {"publish": {"prefix": "csv_"}})
    with pytest.raises(moocrec_spark.InputError, match=r"table:site\.nothing cannot be read"):
        read_tables(spark, Input(), "table:site.nothing")
