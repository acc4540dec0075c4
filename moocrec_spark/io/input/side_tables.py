"""Reads the tables of ids that the settings name: opt-outs, exclusions and visibility."""

import json
from functools import cache

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from moocrec_spark.config.inputs import Table
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.input.reader import Reader
from moocrec_spark.io.input.reruns import Reruns

MAX_VISIBILITY_ROWS = 5_000_000
"""Every task holds the table."""


def _open(spark: SparkSession, path: str, role: Role, audit: Audit) -> tuple[Reader, DataFrame]:
    reader = audit.open(spark, path, role)
    reader.allow_only(*role.required)
    for name in role.required:
        reader.id(name)
    return reader, reader.judge(reader.typed(), *role.required)


def read_opt_outs(spark: SparkSession, path: str, audit: Audit) -> DataFrame:
    """The table's `learner_id` column."""
    reader, rows = _open(spark, path, Role("opt_outs", ("learner_id",), Table()), audit)
    audit.count(reader, audit.persist(rows))
    return rows.select("learner_id")


def read_exclusions(spark: SparkSession, path: str, reruns: Reruns, courses: set[str], audit: Audit) -> DataFrame:
    """The table's `learner_id` and `course_id`, with reruns folded. Its courses must overlap with `courses`."""
    reader, rows = _open(spark, path, Role("exclusions", ("learner_id", "course_id"), Table()), audit)
    audit.count(reader, audit.persist(rows))
    exclusions = reruns.fold_column(rows).select("learner_id", "course_id")
    audit.require_known_courses(path, exclusions, courses)
    return exclusions


def read_visibility(
    spark: SparkSession, path: str, reruns: Reruns, courses: set[str], learners: DataFrame, audit: Audit
) -> dict[str, list[str]]:
    """The sorted ids of the courses that each company may see. It must overlap with `courses` and with `learners`."""
    reader, rows = _open(spark, path, Role("visibility", ("company", "course_id"), Table()), audit)
    audit.count(reader, audit.persist(rows))
    if audit.report("visibility").rows > MAX_VISIBILITY_ROWS:
        raise InputError(f"{path} has more than {MAX_VISIBILITY_ROWS:,} rows.")
    # One text for each company, and one object for each course id: a Python row for each pair would take gigabytes.
    by_company = rows.groupBy("company").agg(F.to_json(F.collect_set("course_id"))).collect()
    fold = cache(reruns.fold)
    visible = {company: sorted(set(map(fold, json.loads(ids)))) for company, ids in sorted(by_company)}
    audit.require_shared("course ids", {path: set().union(*visible.values()), "the catalogue": courses})
    audit.require_overlap("companies", *count_shared("company", {path: rows, "the learners table": learners}))
    return visible


def count_shared(column: str, sides: dict[str, DataFrame]) -> tuple[int, dict[str, tuple[int, str]]]:
    """How many values of the column two tables share, in the form that `Audit.require_overlap` takes."""
    first, second = (
        rows.selectExpr(f"{column} AS side{place}").distinct() for place, rows in enumerate(sides.values())
    )
    unshared = "coalesce(min(IF(side0 = side1, NULL, {0})), min({0}))".format
    found = first.join(second, first.side0 == second.side1, "full").selectExpr(
        "count_if(side0 = side1)", "count(side0)", unshared("side0"), "count(side1)", unshared("side1")
    )
    shared, *described = found.collect()[0]
    return shared, dict(zip(sides, zip(described[::2], described[1::2], strict=True), strict=True))
