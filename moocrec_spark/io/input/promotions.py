"""Reads the promotions table: the courses that the platform pins at a rank."""

from dataclasses import astuple

from pyspark.sql import SparkSession

from moocrec_spark.config.inputs import Table
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input import cells
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.dates import DateColumns
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.input.reader import Reader
from moocrec_spark.io.input.reruns import Reruns
from moocrec_spark.io.tables import Promotion

MAX_PROMOTIONS = 1_000  # every current one is weighed for every learner


def read_promotions(
    spark: SparkSession, path: str, reruns: Reruns, courses: set[str], learners: Reader | None, audit: Audit
) -> list[Promotion]:
    """The promotions, with reruns folded, in an order that does not depend on the rows'.

    Each must be of one of the `courses`, and can name a job or company only if the table of `learners` has them.
    """
    reader = audit.open(spark, path, Role("promotions", ("course_id", "rank"), Table()))
    reader.id("course_id")
    rank = reader.require("rank")
    reader.field("rank", reader.as_number(rank))
    whole = f"{reader.cell(rank, 'rank')} IS NOT NULL AND rank BETWEEN 1 AND 1e9 AND rank = floor(rank)"
    reader.refuse(rank, f"NOT coalesce({whole}, false)", "is not a whole number from 1 up", "The top of a list is 1.")
    for name in ("job", "company", "reason"):
        cell = "CAST(NULL AS STRING)" if (place := reader.find(name)) is None else reader.cell(place, name)
        reader.field(name, cells.several(cell) if name == "job" else cell)
    dates = DateColumns(reader, ["starts"], ["ends"])
    judged = reader.judge(reader.typed(), "course_id", "rank", "job", "company", "reason", *dates.names)
    rows = [row.asDict() for row in audit.collect(reader, judged, MAX_PROMOTIONS, "Remove those that have ended.")]
    dates.parse(rows, audit)

    if unknown := sorted(row["course_id"] for row in rows if reruns.fold(row["course_id"]) not in courses):
        raise InputError(f"{path} promotes {unknown[0]!r}, which is in neither the courses table nor the log.")
    for name in ("job", "company"):
        if any(row[name] for row in rows) and (learners is None or learners.find(name) is None):
            raise InputError(f"{path} has promotions for a {name}, so it needs a learners table with a {name} column.")
    promotions = (
        Promotion(
            int(row["rank"]),
            reruns.fold(row["course_id"]),
            job,
            row["company"],
            row["starts"],
            row["ends"],
            row["reason"],
        )
        for row in rows
        for job in row["job"] or [None]
    )
    distinct = {repr(astuple(each)): each for each in promotions}
    # Of two rows for one course and rank, that for fewer learners comes first, so that they get its reason.
    return sorted(distinct.values(), key=lambda each: (each, not each.job, not each.company, repr(each)))
