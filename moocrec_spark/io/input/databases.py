"""Opens a table of Spark's catalog, or a table or query of a database."""

import math
import re
from datetime import date, timedelta
from itertools import pairwise

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from moocrec_spark.config.databases import CATALOG, Jdbc, split_jdbc
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.jdbc import Database

_PART = r'(\w+|"[^"]+"|`[^`]+`|\[[^\]]+\])'
_TABLE = re.compile(rf"{_PART}(\.{_PART})*")
_QUERY = re.compile(r"\(?\s*(select|with)\b.*", re.IGNORECASE | re.DOTALL)
_TIMES = (T.TimestampType, T.TimestampNTZType, T.DateType)
_LAST_DAY = 47_482  # the year 2100, in days since 1970
_READING = {
    "fetchsize": "10000",  # or PostgreSQL's driver holds all the rows in memory
    "preferTimestampNTZ": "true",  # or a time without a zone is taken to be in the machine's
}


def read_catalog_table(spark: SparkSession, address: str) -> DataFrame:
    """The table or view of an address such as `table:lms.enrolments`."""
    try:
        return spark.table(address.removeprefix(CATALOG))
    except AnalysisException as error:
        cause = str(error).strip().partition("\n")[0]
        if spark.conf.get("spark.sql.catalogImplementation") != "hive":
            cause += " For a Hive metastore, set spark.sql.catalogImplementation=hive."
        raise InputError(f"{address} cannot be read: {cause}") from None


def read_jdbc(spark: SparkSession, address: str, settings: Jdbc) -> DataFrame:
    """The rows of `URL#TABLE` or `URL#SELECT ...`. A large table is shared among several connections."""
    url, rows = split_jdbc(address)
    if _QUERY.fullmatch(rows):
        rows = f"({rows.rstrip(';')}\n) moocrec_rows"  # on a new line, in case the query ends in a comment
    elif not _TABLE.fullmatch(rows):
        raise InputError(f"{url} needs # and a table's name or a SELECT after it, as in {url}#enrolments.")
    database = Database(spark, url, settings)
    with database.explaining(f"{address} cannot be read"):
        options = database.options() | _READING
        whole = spark.read.jdbc(url, rows, properties=options)
        if (column := _split_column(whole.schema, settings)) is None:
            return whole
        if not (shares := _shares(database, rows, column, settings)):
            return whole
        return spark.read.jdbc(url, rows, predicates=shares, properties=options)


def _split_column(schema: T.StructType, settings: Jdbc) -> T.StructField | None:
    usable = [field for kinds in (T.IntegralType, _TIMES) for field in schema if isinstance(field.dataType, kinds)]
    named = [field for name in settings.split_by for field in usable if field.name.lower() == name.lower()]
    return next(iter(named + usable), None)


def _shares(database: Database, rows: str, column: T.StructField, settings: Jdbc) -> list[str]:
    """SQL conditions that each row meets exactly one of, by equal ranges of the column. Empty for a small table."""
    name, timed = database.quoted(column.name), isinstance(column.dataType, _TIMES)
    query = f"(SELECT COUNT(*) AS n, MIN({name}) AS low, MAX({name}) AS high FROM {rows}) moocrec_range"
    found = database.spark.read.jdbc(database.url, query, properties=database.options() | _READING)
    # A date such as 0001-01-01 or infinity stands for a blank, and would leave most ranges empty.
    ends = [
        f"least(greatest(unix_date(date({end})), 0), {_LAST_DAY})" if timed else f"bigint({end})"
        for end in ("low", "high")
    ]
    count, low, high = found.toDF("n", "low", "high").selectExpr("bigint(n)", *ends).collect()[0]
    parts = min(math.ceil(count / settings.rows_per_connection), settings.connections)
    if parts < 2 or low is None:
        return []
    cuts = sorted({low + (high + 1 - low) * part // parts for part in range(1, parts)})
    edges = [f"{{d '{date(1970, 1, 1) + timedelta(cut)}'}}" if timed else str(cut) for cut in cuts]
    between = [f"{name} >= {start} AND {name} < {end}" for start, end in pairwise(edges)]
    return [f"{name} < {edges[0]} OR {name} IS NULL", *between, f"{name} >= {edges[-1]}"]
