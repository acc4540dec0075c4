"""Settings for databases and Spark's catalog, and the addresses that name their tables."""

# ruff: noqa: RUF012 (pydantic copies mutable defaults)

import re

from pydantic import Field, PositiveInt, field_validator

from moocrec_spark.config.base import Section
from moocrec_spark.core.errors import InputError

CATALOG, JDBC = "table:", "jdbc:"
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
"""A name that SQL can hold without quotes."""
# As a parameter, as user:password@host, and as Oracle's user/password@host.
_PASSWORD = re.compile(
    r"(?i)(password\d?|passwd|pwd|secret|token)\s*=|//[^/@;?]*:[^/@;?]*@|^jdbc:oracle:\w+:[^@/]+/.+@"
)


def is_path(address: str) -> bool:
    """Whether the address is of files, and not of the catalog or a database."""
    return not address.startswith((CATALOG, JDBC))


def split_jdbc(address: str) -> tuple[str, str]:
    """The URL, and what follows its `#`. A URL with a password is refused, since addresses are stored and shown."""
    url, _, rest = address.partition("#")
    # A password may itself hold a #, which would hide its end from the pattern.
    if _PASSWORD.search(url) or re.match(r"[^/]*//[^/@;?]*:[^/@\s]*#[^/@\s]*@", address):
        raise InputError(
            "A JDBC URL must not hold a password. Put it in the environment variable MOOCREC_JDBC_PASSWORD."
        )
    return url, rest.strip()


class Login(Section):
    """How to connect to a database."""

    user: str | None = None
    """The database user, unless the URL names one."""
    password_variable: str = "MOOCREC_JDBC_PASSWORD"
    """The name of the environment variable that holds the password."""
    driver: str | None = None
    """The JDBC driver's class, such as `org.postgresql.Driver`. Needed if its jar is given only with `--jars`."""
    connections: PositiveInt = 8
    """The most connections that are open at once for one table."""

    @field_validator("password_variable")
    @classmethod
    def _is_a_variable(cls, value: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", value):
            raise ValueError("give the name of a variable, in capitals, and not the password")
        return value


class Jdbc(Login):
    """How tables are read from a database. See [databases.md](databases.md)."""

    rows_per_connection: PositiveInt = 250_000
    """A table with more rows than this is read in parallel."""
    split_by: list[str] = []
    """Columns of integers or times by which to share out a table's rows; the first that it has is used. By default,
    its first column of integers, or else of times."""


class Publish(Login):
    """Publishing the output tables to the catalog or a database. A model does not store these settings."""

    to: str | None = None
    """Where `run` and `score` publish: `table:DATABASE`, or a JDBC URL with an optional `#SCHEMA`."""
    prefix: str = Field(default="", pattern=rf"^({NAME})?$", max_length=30)
    """Goes before each table's name, such as `moocrec_`."""
    tables: list[str] = Field(
        default=["recommendations", "default_lists", "next_courses", "similar_courses"], min_length=1
    )
    """The output tables to publish, where the model makes them. `learners` holds histories, so it must be asked for."""

    @field_validator("to")
    @classmethod
    def _is_a_destination(cls, value: str | None) -> str | None:
        if value is None:
            return None
        if value.startswith(JDBC) and re.fullmatch(f"({NAME})?", split_jdbc(value)[1]):
            return value
        if re.fullmatch(rf"{CATALOG}{NAME}(\.{NAME})*", value):
            return value
        raise ValueError("give table:DATABASE, or a JDBC URL with an optional #SCHEMA, in letters, digits and _")
