"""Publishes tables to Spark's catalog, so that a reader of one sees all its old rows or all its new ones.

Spark's overwrite of a Parquet table starts by deleting its files. So the rows go to a new folder, and one change in the
metastore then points the table at it. The table is never dropped, and keeps its grants and properties.
"""

import re
import time
import uuid
from collections.abc import Mapping

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from moocrec_spark.config.databases import CATALOG
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.destination import shared_columns
from moocrec_spark.io.storage import Folder

TRANSACTIONAL = ("delta", "iceberg")
"""The formats whose own overwrite is atomic."""
VERSION = re.compile(r"\d{10}-[0-9a-f]{32}")
"""The name of a folder of rows: the Unix time at which it was begun, and a random part."""
KEPT_SECONDS = 6 * 3600  # longer than any publishing takes, so that a live run's folder is never deleted


class CatalogDestination:
    """A database of the catalog."""

    def __init__(self, spark: SparkSession, address: str) -> None:
        self._spark, self._database = spark, address.removeprefix(CATALOG)

    def require_reachable(self) -> None:
        if not self._spark.catalog.databaseExists(self._database):
            raise InputError(f"Spark's catalog has no database {self._database}. Create it, or choose another.")

    def replace(self, tables: Mapping[str, DataFrame]) -> dict[str, int]:
        """Write all the tables' rows, then switch one table after the other. Gives the number of rows in each."""
        try:
            formats = {name: self._format(name) for name in tables}
            rows = {name: self._fitted(name, table) if formats[name] else table for name, table in tables.items()}
            folders = {name: self._write(name, rows[name]) for name in tables if formats[name] not in TRANSACTIONAL}
            for name, table in rows.items():
                if name not in folders:
                    table.writeTo(self._qualified(name)).overwrite(F.lit(True))
                elif formats[name]:
                    self._switch(name, folders[name])
                else:
                    self._spark.catalog.createTable(self._qualified(name), folders[name].uri, "parquet", table.schema)
        except AnalysisException as error:
            raise InputError(f"Cannot publish to {CATALOG}{self._database}: {str(error).splitlines()[0]}") from None
        return {name: table.count() for name, table in tables.items()}

    def _format(self, name: str) -> str | None:
        """The table's format, or None if there is no such table. One that cannot be replaced safely is refused."""
        if not self._spark.catalog.tableExists(self._qualified(name)):
            return None
        facts = self._facts(name)
        format = (
            "parquet" if "ParquetHiveSerDe" in facts.get("Serde Library", "") else facts.get("Provider", "").lower()
        )
        plain = format == "parquet" and not {"# Partition Information", "Num Buckets"} & set(facts)
        if not (plain or format in TRANSACTIONAL):
            raise InputError(
                f"The table {self._database}.{name} cannot be replaced in one step, and was left alone. "
                "It must be Delta, Iceberg, or Parquet without partitions or buckets."
            )
        return format

    def _facts(self, name: str) -> dict[str, str]:
        described = self._spark.sql(f"DESCRIBE TABLE EXTENDED {self._qualified(name)}")
        return {row.col_name: row.data_type for row in described.collect()}

    def _fitted(self, name: str, table: DataFrame) -> DataFrame:
        """The rows in the columns and types of the existing table. A value that does not fit its type is an error."""
        schema = self._spark.table(self._qualified(name)).schema
        ours = {theirs: column for column, theirs in shared_columns(name, table, schema.names).items()}
        columns = []
        for field in schema:
            value = F.col(ours[field.name]) if field.name in ours else F.lit(None)
            # Outside ANSI mode, a cast that fails gives null.
            misfit = F.raise_error(f"A value does not fit the type of {name}.{field.name}.")
            converted = value.cast(field.dataType)
            columns.append(
                F.when(value.isNotNull() & converted.isNull(), misfit).otherwise(converted).alias(field.name)
            )
        return table.select(columns)

    def _write(self, name: str, table: DataFrame) -> Folder:
        home = Folder(self._spark, self._spark.catalog.getDatabase(self._database).locationUri)
        versions, version = home / f"{name.lower()}.versions", f"{int(time.time())}-{uuid.uuid4().hex}"
        versions.write_table(version, table, "parquet")
        return versions / version

    def _switch(self, name: str, folder: Folder) -> None:
        """Point the table at `folder`. The folder that it leaves stays until next time, for queries under way."""
        before = self._facts(name)["Location"].rpartition("/")[2]
        location = folder.uri.replace("\\", "\\\\").replace("'", "\\'")
        self._spark.sql(f"ALTER TABLE {self._qualified(name)} SET LOCATION '{location}'")
        for version in filter(VERSION.fullmatch, folder.parent.names()):
            if version not in (before, folder.name) and int(version[:10]) < time.time() - KEPT_SECONDS:
                (folder.parent / version).delete()

    def _qualified(self, name: str) -> str:
        return ".".join(f"`{part}`" for part in (*self._database.split("."), name))
