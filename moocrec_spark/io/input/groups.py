"""Reads the table of groups of courses, such as terms or categories, which give their courses dates or a subject."""

from dataclasses import dataclass

from pyspark.sql import SparkSession

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.dates import DateColumns
from moocrec_spark.io.input.names import Role


@dataclass(frozen=True)
class Group:
    """A row of the table. Its times are Unix seconds, and None sets no limit."""

    subject: str | None = None
    opens: float | None = None
    closes: float | None = None


def read_groups(spark: SparkSession, path: str, audit: Audit) -> dict[str, Group]:
    """Each key's group."""
    reader = audit.open(spark, path, Role("groups", ("key",), audit.settings.groups))
    reader.allow_only("key", "subject", "opens", "closes")
    reader.tolerant = False
    reader.id("key", "group")
    place = reader.find("subject")
    reader.field("subject", "CAST(NULL AS STRING)" if place is None else reader.cell(place, "subject"))
    dates = DateColumns(reader, ["opens"], ["closes"])
    judged = reader.judge(reader.typed(), "key", "subject", *dates.names)
    dates.parse(rows := [row.asDict() for row in audit.collect(reader, judged)], audit)
    groups: dict[str, Group] = {}
    for row in sorted(rows, key=lambda row: row["key"]):
        group = Group(row["subject"], row["opens"], row["closes"])
        if groups.setdefault(row["key"], group) != group:
            raise InputError(f"{path} has differing rows for {row['key']!r}.")
    return groups
