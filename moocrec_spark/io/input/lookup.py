"""Reads the lookup table. Each row is a way into a course, such as a section or a method of enrolment."""

from collections import defaultdict
from dataclasses import dataclass

from pyspark.sql import SparkSession

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.dates import DateColumns
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.input.reader import KEPT
from moocrec_spark.io.tables import Run


@dataclass(frozen=True)
class Keys:
    """What the lookup table says."""

    courses: dict[str, str | None]
    """The course of each key, with None for a key whose row is left out."""
    assigned: list[str]
    """The keys whose enrolments someone else made."""
    ways_in: dict[str, list[Run]] | None
    """When each course can be joined, by each of its joinable rows. None if the table does not limit that."""


def read_lookup(spark: SparkSession, audit: Audit) -> Keys | None:
    """The table that `input.lookup` names, or None if it names none."""
    settings = audit.settings.lookup
    if settings.path is None:
        if settings.columns:
            columns = " and ".join(settings.columns.get(name, name) for name in ("key", "course_id"))
            raise InputError(f"These settings need a lookup table with the columns {columns}: set input.lookup.path.")
        return None
    reader = audit.open(spark, settings.path, Role("lookup", ("key", "course_id"), settings))
    reader.allow_only("key", "course_id", "assigned", "opens", "closes")
    reader.id("key")
    reader.id("course_id")
    reader.optional_flag("assigned", blank=False)
    joinable, dates = reader.conditions("joinable"), DateColumns(reader, ["opens"], ["closes"])
    reader.field("joinable", " AND ".join(joinable) or "true")
    judged = reader.judge(reader.typed(), "key", "course_id", "assigned", "joinable", *dates.names)
    rows = audit.collect(reader, judged)

    courses: dict[str, str | None] = {}
    for key, course_id in sorted((row.key, row.course_id) for row in rows):
        if courses.setdefault(key, course_id) != course_id:
            raise InputError(f"{settings.path} gives {key!r} two courses: {courses[key]!r} and {course_id!r}.")
    if audit.report("lookup").dropped:
        left_out = judged.where(f"outcome != {KEPT} AND key IS NOT NULL").select("key").collect()
        courses = {row.key: None for row in left_out} | courses
    ways_in = None
    if joinable or dates.places:
        dates.parse(open_rows := [row.asDict() for row in rows if row.joinable], audit)
        ways_in = defaultdict(list)
        for row in open_rows:
            ways_in[row["course_id"]].append(Run(row["course_id"], row["opens"], row["closes"]))
    return Keys(courses, sorted(row.key for row in rows if row.assigned), ways_in)
