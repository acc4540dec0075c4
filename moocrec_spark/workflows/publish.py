"""Publishing: put the output tables into Spark's catalog or a database, for the platform to read."""

from collections.abc import Mapping
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from moocrec_spark.config import Config
from moocrec_spark.config.databases import CATALOG, Publish
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.stages import Stages
from moocrec_spark.io.destination import Destination
from moocrec_spark.io.outputs import find_lists
from moocrec_spark.io.storage import Folder
from moocrec_spark.io.to_catalog import CatalogDestination
from moocrec_spark.io.to_database import DatabaseDestination
from moocrec_spark.recommend.tables import TABLES
from moocrec_spark.workflows.score import Scored

_NEEDS_PARQUET = "Publishing needs an output in Parquet, since CSV has lost the columns' types. Use --format parquet."


@dataclass(frozen=True)
class Published:
    to: str
    rows: dict[str, int]
    """The number of rows now in each table, by its name there."""

    def describe(self) -> str:
        return f"Published to {self.to}: " + ", ".join(f"{name} ({rows:,} rows)" for name, rows in self.rows.items())


def require_destination(spark: SparkSession, config: Config) -> None:
    """Refuse, before any work, a run whose tables could not be published."""
    if config.format != "parquet":
        raise InputError(_NEEDS_PARQUET)
    _destination(spark, config.publish)


def publish_output(spark: SparkSession, source: str, settings: Publish) -> Published:
    """Publish the tables of the finished output `source`, or of the newest one under it."""
    output = find_lists(Folder(spark, source))[-1]
    if output.record["settings"]["format"] != "parquet":
        raise InputError(_NEEDS_PARQUET)
    destination = _destination(spark, settings)
    return _publish(
        destination, {name: output.table(name) for name in settings.tables if output.has_table(name)}, settings
    )


def publish_scored(scored: Scored, settings: Publish) -> Published:
    """Compute the tables and publish them, with no output folder."""
    destination = _destination(scored.log.histories.sparkSession, settings)
    # They are cached because each is counted as well as written.
    tables = {name: table.persist() for name in settings.tables if (table := scored.table_if_any(name)) is not None}
    try:
        return _publish(destination, tables, settings)
    finally:
        for table in tables.values():
            table.unpersist()


def _destination(spark: SparkSession, settings: Publish) -> Destination:
    if settings.to is None:
        raise InputError("Say where to publish: table:DATABASE, or a JDBC URL.")
    if unknown := [name for name in settings.tables if name not in TABLES]:
        raise InputError(f"Setting publish.tables: {unknown[0]!r} is not one of {', '.join(TABLES)}.")
    destination: Destination = (
        CatalogDestination(spark, settings.to)
        if settings.to.startswith(CATALOG)
        else DatabaseDestination(spark, settings.to, settings)
    )
    destination.require_reachable()
    return destination


def _publish(destination: Destination, tables: Mapping[str, DataFrame], settings: Publish) -> Published:
    if not (wanted := {name: tables[name] for name in settings.tables if name in tables}):
        raise InputError(f"This model makes none of the tables in publish.tables: {', '.join(settings.tables)}.")
    if "recommendations" in wanted and wanted["recommendations"].isEmpty():
        raise InputError("No learner has a recommendation, so nothing was published. Check the rules.")
    with Stages()("publish"):
        rows = destination.replace({settings.prefix + name: table for name, table in wanted.items()})
    return Published(str(settings.to), rows)
