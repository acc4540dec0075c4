"""Lists for someone who signs up after the job has run: one for anyone, and one for each job and each company."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from moocrec_spark.dataset.enrolments import imagined
from moocrec_spark.io.literals import literal_rows
from moocrec_spark.recommend.scoring import Scoring

_WHO = "job: string, company: string"


def default_lists(scoring: Scoring) -> DataFrame:
    """A job or company needs `reasons.min_learners` learners, unless the visibility table gives it its own courses."""
    log = scoring.log
    groups = "concat(transform(job, name -> struct(name AS job, NULL AS company)), array(struct(NULL AS job, company)))"
    counted = log.histories.select(F.inline(F.expr(groups))).groupBy("job", "company").count()
    common = counted.where(F.col("count") >= scoring.config.reasons.min_learners).drop("count")
    always = literal_rows(log.histories.sparkSession, [{"company": name} for name in (None, *log.visibility)], _WHO)
    people = common.union(always).distinct().coalesce(1)
    newcomers = people.select(
        F.to_json(F.struct("job", "company")).alias("learner_id"),
        F.array_compact(F.array("job")).alias("job"),
        "company",
    )
    lists = scoring.lists(imagined(newcomers, log.histories), scoring.config.model)
    return lists.select(F.from_json("learner_id", f"struct<{_WHO}>").alias("who"), "*").select(
        "who.*", "rank", "course_id", "title", "reason", "run_id"
    )
