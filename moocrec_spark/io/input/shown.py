"""Reads the table of what learners were shown or sent, which stays in Spark."""

from pyspark.sql import DataFrame, SparkSession

from moocrec_spark.config.inputs import Table
from moocrec_spark.io.input import time_columns
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.input.reader import KEPT, Reader
from moocrec_spark.io.input.reruns import Reruns


def read_shown(spark: SparkSession, path: str, reruns: Reruns, courses: set[str], audit: Audit) -> DataFrame:
    """The `learner_id`, `course_id` and `time` of the rows before `as_of`, with reruns folded.

    Its courses must overlap with `courses`.
    """
    role = Role("shown", ("learner_id", "course_id", "timestamp"), Table())
    while True:
        reader = audit.open(spark, path, role)
        _add_fields(reader)
        unordered = time_columns.ask_date_order(reader)
        rows = audit.persist(reader.judge(reruns.fold_column(reader.typed()), "learner_id", "course_id", "time"))
        tallies = rows.groupBy("outcome", "signs").count().collect()
        if not (proved := [order for code, order in unordered.items() if code in {row.outcome for row in tallies}]):
            break
        date_order = time_columns.date_order(reader, rows, proved, list(unordered))
        audit.settings = audit.settings.model_copy(update={"date_order": date_order})
        rows.unpersist()
    audit.settle(reader, rows, tallies)
    audit.require_known_courses(path, rows, courses)
    return rows.where(f"outcome = {KEPT}").select("learner_id", "course_id", "time")


def _add_fields(reader: Reader) -> None:
    reader.id("learner_id")
    reader.id("course_id")
    place = reader.require("timestamp")
    time_columns.add_timestamp(reader, place, "Give its form in input.time_format.")
    reader.refuse(place, time_columns.is_blank(reader, place), "is blank")
