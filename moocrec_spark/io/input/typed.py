"""SQL for the times and numbers of typed columns, which need not be written as text and parsed again."""

from pyspark.sql import types as T

from moocrec_spark.io.input.cells import literal


def typed_seconds(value: str, data_type: T.DataType | None, zone: str) -> str | None:
    """SQL for a time or date as Unix seconds, in `zone` if it has none. None for a column of another type."""
    if isinstance(data_type, T.TimestampType):
        return f"(unix_micros({value}) / 1e6)"
    if isinstance(data_type, T.TimestampNTZType | T.DateType):
        # Every step stays without a zone, so that the session's own plays no part.
        in_utc = f"convert_timezone({literal(zone)}, 'UTC', CAST({value} AS TIMESTAMP_NTZ))"
        return f"CAST(CAST({in_utc} - TIMESTAMP_NTZ '1970-01-01 00:00:00' AS DECIMAL(18, 6)) AS DOUBLE)"
    return None


def typed_number(value: str, data_type: T.DataType | None) -> str | None:
    """SQL for a number as a double, and null for NaN. None for a column of another type.

    A 4-byte float counts as another type: its 4.1 is 4.1 by way of text, and 4.0999999 by a cast.
    """
    if isinstance(data_type, T.IntegralType | T.DecimalType | T.DoubleType):
        return f"nanvl(CAST({value} AS DOUBLE), NULL)"
    return None
