"""From paths or DataFrames to validated `Tables`."""

from collections.abc import Mapping, Sequence
from functools import reduce

from pyspark.sql import DataFrame, SparkSession

from moocrec_spark.config.inputs import Input
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.plurals import counted, verb
from moocrec_spark.core.spark_settings import unless_set
from moocrec_spark.io.input import side_tables
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.courses import CourseRows, read_courses
from moocrec_spark.io.input.events import LogRows, Translation, read_log
from moocrec_spark.io.input.failures import as_input_error
from moocrec_spark.io.input.groups import Group, read_groups
from moocrec_spark.io.input.learners import open_learners, verify_learners, with_exclusions
from moocrec_spark.io.input.lookup import read_lookup
from moocrec_spark.io.input.promotions import read_promotions
from moocrec_spark.io.input.reruns import Reruns
from moocrec_spark.io.input.runs import courses_of_lookup, fold_courses
from moocrec_spark.io.input.shown import read_shown
from moocrec_spark.io.tables import Course, Promotion, Tables

_WHILE_READING = {
    "spark.sql.codegen.hugeMethodLimit": "8000",  # a JVM does not usually compile a method of more bytes
    # Or a DataFrame that was made in memory is parsed while its query is planned: uncompiled, and on one thread.
    "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation",
}


def read_tables(
    spark: SparkSession,
    settings: Input,
    interactions: str | DataFrame,
    courses: str | DataFrame | None = None,
    learners: str | DataFrame | None = None,
    needs_present: bool = True,
    given: Mapping[str, DataFrame] | None = None,
) -> Tables:
    """Read the three tables, each a path or a DataFrame, and the rule tables that `settings` names.

    `given` has the rule tables that are DataFrames, each under the `stand_in` that is its setting's value.
    Raises `InputError` for anything that would make the lists wrong. The result holds cached frames: call its
    `release()` when done. `needs_present` is false for a log that no lists are made from, such as a truth table.
    """
    audit = Audit(settings, given or {})
    try:
        with unless_set(spark, _WHILE_READING):
            return _read(spark, interactions, courses, learners, needs_present, audit)
    except Exception as error:
        for frame in audit.cached:
            frame.unpersist()
        if (fault := as_input_error(error, audit.reading)) is None:
            raise
        raise fault from None


def _read(
    spark: SparkSession,
    interactions: str | DataFrame,
    courses: str | DataFrame | None,
    learners: str | DataFrame | None,
    needs_present: bool,
    audit: Audit,
) -> Tables:
    settings = audit.settings
    if learners is None and (settings.learner_categories or settings.learner_numbers):
        raise InputError("input.learner_categories and input.learner_numbers need a learners table.")
    course_rows = None if courses is None else read_courses(spark, courses, audit)
    reruns = course_rows.reruns if course_rows else Reruns(settings.rerun_pattern, (), settings.id_rewrites)
    learner_rows = None if learners is None else open_learners(spark, learners, audit)
    if settings.visibility and not (learner_rows and learner_rows.reader.find("company") is not None):
        raise InputError("input.visibility needs a learners table with a company column.")
    opt_outs = side_tables.read_opt_outs(spark, settings.opt_outs, audit) if settings.opt_outs else None
    removed_by_table = learner_rows.removed() if learner_rows else None
    removed = _union([opt_outs, removed_by_table])

    keys = read_lookup(spark, audit)
    log = read_log(spark, interactions, Translation(reruns, keys, removed), audit)
    groups = _groups(spark, course_rows, audit)
    catalogue: list[Course] | None
    if course_rows:
        catalogue = fold_courses(course_rows, groups, keys, audit)
        known = _verify_catalogue(catalogue, log, audit)
    else:
        catalogue = courses_of_lookup(keys, reruns, audit) if keys else None
        known = log.courses | {course.id for course in catalogue or []}
    people = verify_learners(learner_rows, log, removed, audit) if learner_rows else None

    def everyone() -> DataFrame:
        ids = log.rows.select("learner_id")
        return ids.union(learner_rows.rows.select("learner_id")) if learner_rows else ids

    def require_known(path: str, rows: DataFrame) -> None:
        sides = {path: rows, "the input": everyone()}
        audit.require_overlap("learner ids", *side_tables.count_shared("learner_id", sides))

    if opt_outs is not None:
        # Not an error: a platform may already have deleted them from its export.
        shared, sides = side_tables.count_shared("learner_id", {"opt_outs": opt_outs, "others": everyone()})
        if unknown := sides["opt_outs"][0] - shared:
            match = verb(unknown, "matches", "match")
            audit.warnings.append(f"{unknown:,} of the ids in {settings.opt_outs} {match} no learner.")
    visibility = {}
    if settings.visibility and learner_rows:
        visibility = side_tables.read_visibility(spark, settings.visibility, reruns, known, learner_rows.rows, audit)
    if settings.exclusions:
        exclusions = side_tables.read_exclusions(spark, settings.exclusions, reruns, known, audit)
        require_known(settings.exclusions, exclusions)
        people = with_exclusions(people, log.events, exclusions)
    promotions, shown = [], None
    if settings.promotions:
        learners_reader = learner_rows.reader if learner_rows else None
        promotions = read_promotions(spark, settings.promotions, reruns, known, learners_reader, audit)
    if settings.shown:
        shown = read_shown(spark, settings.shown, reruns, known, audit)
        require_known(settings.shown, shown)
    dated = _dated_table(catalogue, promotions, settings) if needs_present else None
    may_have_dates = bool((course_rows and course_rows.dates.places) or settings.promotions)
    return Tables(
        events=log.events,
        event_count=log.count,
        clock=log.clock,
        as_of=_present(log, dated, may_have_dates, audit),
        blank=log.blank,
        courses=catalogue,
        learners=people,
        visibility=visibility,
        promotions=promotions,
        shown=shown,
        undated=log.undated,
        warnings=audit.warnings,
        removed=removed,
        learners_table_removes=removed_by_table is not None,
        learners_table_opts_out=bool(learner_rows and learner_rows.reader.find("opted_out") is not None),
        courses_table_folds=reruns.listed,
        reports=sorted(audit.reports, key=lambda report: report.table != "interactions"),
        rejected=_union(audit.rejected),
        cached=audit.cached,
    )


def _groups(spark: SparkSession, courses: CourseRows | None, audit: Audit) -> dict[str, Group]:
    """The groups table, which must have the groups that the courses name; empty if the settings name none."""
    if (path := audit.settings.groups.path) is None:
        return {}
    if not (named := {row["group"] for row in courses.rows} - {None} if courses else None):
        raise InputError("input.groups.path needs a courses table with the column in input.courses.columns.group.")
    groups = read_groups(spark, path, audit)
    audit.require_shared("keys of the groups", {path: groups, audit.report("courses").source: named})
    return groups


def _dated_table(catalogue: list[Course] | None, promotions: list[Promotion], settings: Input) -> str | None:
    """The name, for a message, of a table whose dates have to be compared with the present; None if there is none."""
    if any(run.opens or run.closes for course in catalogue or [] for run in course.runs):
        return "the courses"
    if any(each.starts or each.ends for each in promotions):
        return "the promotions"
    return settings.shown


def _present(log: LogRows, dated: str | None, may_have_dates: bool, audit: Audit) -> float | None:
    """`Tables.as_of`. A log without times must be given it if some table is `dated`, and has no other use for it."""
    as_of, source = audit.settings.as_of_seconds(), audit.report("interactions").source
    if log.clock == "timestamp":
        return as_of
    if dated and as_of is None:
        raise InputError(
            f"There are dates in {dated}, but {source} has no timestamps that show what day it is. "
            "Give the present with --as-of, such as --as-of 2024-03-14."
        )
    if as_of is not None and not (dated or may_have_dates or log.has_times):
        raise InputError(f"as_of is set, but {source} has no timestamps to compare with it.")
    return as_of if dated else None


def _verify_catalogue(catalogue: list[Course], log: LogRows, audit: Audit) -> set[str]:
    """Compare the courses table with the log, and return every course id that either has."""
    listed = {course.id for course in catalogue}
    source = audit.report("courses").source
    audit.require_shared("course ids", {source: listed, "the log": log.courses})
    if unlisted := log.courses - listed:
        audit.warnings.append(
            f"{len(unlisted):,} of the log's courses, such as {min(unlisted)!r}, "
            f"{verb(len(unlisted), 'is', 'are')} not in {source}, and will not be recommended."
        )
    known = listed | log.courses
    if unknown := {each for course in catalogue for each in course.prerequisites} - known:
        some, known_course = (
            counted(len(unknown), "prerequisite"),
            verb(len(unknown), "is not a known course", "are not known courses"),
        )
        audit.warnings.append(f"{some}, such as {min(unknown)!r}, {known_course}.")
    return known


def _union(frames: Sequence[DataFrame | None]) -> DataFrame | None:
    present = [frame for frame in frames if frame is not None]
    return reduce(DataFrame.union, present) if present else None
