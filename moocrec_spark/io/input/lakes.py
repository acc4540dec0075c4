"""Delta, Iceberg and Hudi tables, whose folders keep the Parquet files of rows that were deleted or changed."""

from contextlib import suppress

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.storage import File, Folder

# By Spark's name for each format: a glob for what marks a table's folder, and what spark-submit needs to read it.
_FORMATS = {
    "delta": (
        "_delta_log",
        "io.delta:delta-spark, with spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension and "
        "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
    ),
    "iceberg": ("metadata/*.metadata.json*", "org.apache.iceberg:iceberg-spark-runtime"),
    "hudi": (".hoodie", "org.apache.hudi:hudi-spark-bundle"),
}


def read_lake_table(spark: SparkSession, folder: Folder) -> DataFrame | None:
    """The current version of the table in `folder`, through its connector. None if the folder is no such table."""
    if not (format := _format_at(folder, folder.uri)):
        return None
    try:
        table = spark.read.format(format).load(folder.uri)
    except (Py4JJavaError, PySparkException) as error:
        cause = str(getattr(error, "java_exception", error)).partition("\n")[0]
        cause = "this Spark has no connector for it" if "DATA_SOURCE_NOT_FOUND" in cause else cause
        raise InputError(
            f"{folder} is a table in {format.title()} format, and cannot be read: {cause}. Give spark-submit "
            f"--packages the build for your Spark of {_FORMATS[format][1]}. Or export the current rows to a new folder."
        ) from None
    return table.drop(*(name for name in table.columns if name.startswith("_hoodie_")))


def require_loose_files(folder: Folder, files: list[File]) -> None:
    """Refuse files, found from `folder`, that belong to such a table at any level above them."""
    parents = {file.uri.rpartition("/")[0] for file in files}
    above = {parent[:end] for parent in parents for end, mark in enumerate(f"{parent}/") if mark == "/"}
    for uri in sorted(above):
        # A partition's folder is no table, and there may be thousands of them.
        if "=" not in uri.rpartition("/")[2] and (format := _format_at(folder, uri)):
            raise InputError(
                f"{folder} has files of the {format.title()} table {uri.removeprefix('file:')}, which may hold "
                "deleted rows. Give the table's own folder."
            )


def _format_at(folder: Folder, uri: str) -> str | None:
    with suppress(Py4JJavaError, PySparkException):  # a folder above the input may be closed to this user
        return next((format for format, (mark, _) in _FORMATS.items() if folder.has_match(uri, mark)), None)
    return None
