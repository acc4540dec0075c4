"""Connects to a database, through Spark's own JDBC support."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from moocrec_spark.config.databases import Login
from moocrec_spark.core.errors import InputError


class Database:
    """A database at a JDBC URL. Its password goes from the environment to Spark's options, and nowhere else."""

    def __init__(self, spark: SparkSession, url: str, login: Login) -> None:
        self.spark, self.url, self._login = spark, url, login
        self._jvm = cast(Any, spark._jvm)
        self._dialect = self._jvm.org.apache.spark.sql.jdbc.JdbcDialects.get(url)

    def options(self) -> dict[str, str]:
        """The options with which Spark's reader or writer logs in."""
        login = self._login
        given = {"user": login.user, "password": os.environ.get(login.password_variable), "driver": login.driver}
        return {name: value for name, value in given.items() if value}

    def quoted(self, column: str) -> str:
        """The column's name as this database's SQL."""
        return self._dialect.quoteIdentifier(column)

    @contextmanager
    def connection(self) -> Iterator[Any]:
        """A `java.sql.Connection` from the driver program. Closing it undoes whatever was not committed."""
        options = self._jvm.org.apache.spark.sql.execution.datasources.jdbc.JDBCOptions(
            self.url, "unused", self._jvm.PythonUtils.toScalaMap(self.options())
        )
        with closing(self._dialect.createConnectionFactory(options).apply(-1)) as connection:
            yield connection

    @contextmanager
    def explaining(self, failure: str) -> Iterator[None]:
        """Turn what the database or its driver refuses into an `InputError` that starts with `failure`."""
        try:
            yield
        except (Py4JJavaError, PySparkException) as error:
            if (cause := self._cause(error)) is None:
                raise
            if "No suitable driver" in cause:
                cause = (
                    "Spark has no JDBC driver for it. Give spark-submit its jar with --jars and --driver-class-path, "
                    "or on one machine set SPARK_DIST_CLASSPATH to the jar."
                )
            elif "password" in cause.lower():
                cause += f" The password is read from the environment variable {self._login.password_variable}."
            raise InputError(f"{failure}: {cause}") from None

    def _cause(self, error: Exception) -> str | None:
        """The first line of the database's own message. None if the failure is Spark's, such as a lost executor."""
        java = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
        refusal, cause = self._jvm.java.lang.Class.forName("java.sql.SQLException"), None
        while java is not None:  # the innermost is the server's: a failed batch's message also quotes the row
            if refusal.isInstance(java):
                cause = str(java.getMessage()).partition("\n")[0].rstrip(".") + "."
            elif java.toString() == f"java.lang.ClassNotFoundException: {self._login.driver}":
                cause = "No suitable driver"
            java = java.getCause()
        return cause
