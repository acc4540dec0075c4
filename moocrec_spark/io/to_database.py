"""Publishes tables to a database, so that a reader sees all the old rows or all the new ones.

Spark loads each table into a staging table, in parallel. One transaction then deletes the old rows and inserts the new
ones, in every table. Dropping or renaming a table would lose its indexes, grants and views, and PostgreSQL's TRUNCATE
blocks readers and shows an empty table to an older snapshot.
"""

import re
import uuid
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

from py4j.protocol import Py4JError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from moocrec_spark.config.databases import Publish, split_jdbc
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.destination import shared_columns
from moocrec_spark.io.jdbc import Database
from moocrec_spark.io.spreadsheet import NESTED

SERIALIZABLE = 8  # of java.sql.Connection
STAGING = "_staging_"


class DatabaseDestination:
    """A schema of a database. The settings allow only plain names of tables, so they go into SQL as they are."""

    def __init__(self, spark: SparkSession, address: str, settings: Publish) -> None:
        url, self._schema = split_jdbc(address)
        self._database, self._settings, self._address = Database(spark, url, settings), settings, address

    def require_reachable(self) -> None:
        with self._database.explaining(f"Cannot publish to {self._address}"), self._database.connection():
            pass

    def replace(self, tables: Mapping[str, DataFrame]) -> dict[str, int]:
        """Replace the rows of all these tables at once, and give the number in each."""
        database, run = self._database, uuid.uuid4().hex[:8]
        staging = {name: f"{name}{STAGING}{run}" for name in tables}
        with database.explaining(f"Nothing was published to {self._address}"):
            with database.connection() as connection:
                plans = {name: self._plan(connection, name, staging[name], tables[name]) for name in tables}
                for name in tables:
                    self._drop_staging(connection, name, "[0-9a-f]{8}")  # of a run that was killed or is overtaken
            try:
                counts = {name: self._load(staging[name], table) for name, table in tables.items()}
                self._swap(plans, staging, counts)
            finally:
                with suppress(Py4JError, OSError), database.connection() as connection:  # else the next run does it
                    for name in tables:
                        self._drop_staging(connection, name, run)
        return counts

    def _plan(self, connection: Any, name: str, staging: str, table: DataFrame) -> list[str]:
        """The statements that give the table `name` the rows of `staging`."""
        target, source, quoted = self._qualified(name), self._qualified(staging), self._database.quoted
        if name.lower() not in self._tables(connection, name):
            return [f"CREATE TABLE {target} AS SELECT * FROM {source}"]
        types = _column_types(connection, target)
        columns = shared_columns(target, table, types)
        values = [self._converted(quoted(ours), types[theirs]) for ours, theirs in columns.items()]
        into = ", ".join(map(quoted, columns.values()))
        return [f"DELETE FROM {target}", f"INSERT INTO {target} ({into}) SELECT {', '.join(values)} FROM {source}"]

    def _converted(self, column: str, kind: str) -> str:
        """Ids are text here, and PostgreSQL puts text into a column of integers or UUIDs only when told to."""
        is_strict = self._database.url.startswith("jdbc:postgresql:") and kind in ("int2", "int4", "int8", "uuid")
        return f"CAST({column} AS {kind})" if is_strict else column

    def _load(self, staging: str, table: DataFrame) -> int:
        flat = table.withColumns({f.name: F.to_json(f.name) for f in table.schema if isinstance(f.dataType, NESTED)})
        options = {"numPartitions": str(self._settings.connections), "batchsize": "10000"}
        flat.write.jdbc(self._database.url, self._qualified(staging), "error", self._database.options() | options)
        return table.count()

    def _swap(self, plans: Mapping[str, list[str]], staging: Mapping[str, str], counts: Mapping[str, int]) -> None:
        with self._database.connection() as connection, closing(connection.createStatement()) as statement:
            for name, count in counts.items():
                loaded = statement.executeQuery(f"SELECT COUNT(*) FROM {self._qualified(staging[name])}")
                if loaded.next() and loaded.getLong(1) != count:
                    raise InputError(f"Nothing was published: Spark repeated a task that loads {name}. Publish again.")
            # At a lower level, two runs at once would each leave the other's rows in place.
            connection.setTransactionIsolation(SERIALIZABLE)
            connection.setAutoCommit(False)
            try:
                # New tables come first, since in some databases a CREATE commits what came before it.
                for plan in sorted(plans.values(), key=len):
                    for sql in plan:
                        statement.execute(sql)
            except Py4JError:
                with suppress(Py4JError):
                    connection.rollback()  # some drivers commit when they are closed
                raise
            connection.commit()

    def _drop_staging(self, connection: Any, name: str, run: str) -> None:
        """Drop the staging tables of `name` whose run matches a regular expression."""
        with closing(connection.createStatement()) as statement:
            for found in self._tables(connection, f"{name}{STAGING}%"):
                if re.fullmatch(f"{name.lower()}{STAGING}{run}", found):
                    statement.execute(f"DROP TABLE {self._qualified(found)}")

    def _tables(self, connection: Any, pattern: str) -> list[str]:
        """The lower-case names of the schema's tables that are LIKE the pattern."""
        about = connection.getMetaData()
        stored = str.upper if about.storesUpperCaseIdentifiers() else str
        stored = str.lower if about.storesLowerCaseIdentifiers() else stored
        schema = stored(self._schema) or connection.getSchema()
        with closing(about.getTables(connection.getCatalog(), schema, stored(pattern), None)) as found:
            return [found.getString("TABLE_NAME").lower() for _ in iter(found.next, False)]

    def _qualified(self, name: str) -> str:
        return f"{self._schema}.{name}" if self._schema else name


def _column_types(connection: Any, rows: str) -> dict[str, str]:
    """The database's own name for the type of each column. `rows` is SQL that can follow FROM."""
    with closing(connection.createStatement()) as statement:
        found = statement.executeQuery(f"SELECT * FROM {rows} WHERE 1 = 0").getMetaData()
        return {found.getColumnLabel(i + 1): found.getColumnTypeName(i + 1) for i in range(found.getColumnCount())}
