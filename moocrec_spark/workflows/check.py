"""`moocrec check`: say how the files were understood, and train nothing."""

from moocrec_spark.dataset.log import prepare
from moocrec_spark.io.input.describe import describe_tables
from moocrec_spark.models.profiles.scope import left_out
from moocrec_spark.workflows.job import Job


def check(job: Job) -> list[str]:
    tables = job.read()
    log = prepare(tables, job.config)
    summary, parts = log.summary, left_out(log)
    return [
        *describe_tables(tables),
        "",
        f"{summary.learners:,} learners would get a list; {summary.new_learners:,} of them have no history.",
        f"{log.catalogue.active.sum():,} of {len(log.catalogue):,} courses may be recommended.",
        f"{summary.enrolments:,} enrolments, not counting {tables.event_count - summary.enrolments:,} repeats.",
        "",
        *(parts or ["Every part of the method applies."]),
    ]
