"""`moocrec score`: today's lists from an earlier model."""

import json

from pyspark.sql import functions as F

from moocrec_spark.artifact.folder import Fitted, load
from moocrec_spark.artifact.suitability import check_log, scoring_config
from moocrec_spark.config import Changes
from moocrec_spark.core.top import popularity_order
from moocrec_spark.dataset.log import Log
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.check import Check
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.training import build_network, build_scorer
from moocrec_spark.recommend.learners import learner_profiles
from moocrec_spark.recommend.recommendations import Tally, Tallying, recommendations
from moocrec_spark.recommend.similar_courses import similar_courses
from moocrec_spark.workflows.job import Job
from moocrec_spark.workflows.train import describe_model

SIMILAR_EXAMPLES = 6


def score(job: Job, changes: list[Changes], source: str, output: str, overwrite: bool) -> None:
    fitted = load(Folder(job.spark, source))
    job.config = scoring_config(fitted, *changes)
    if job.config.model != fitted.config.model:  # the stored check is not of the part that scores today
        fitted = fitted.model_copy(update={"check": Check(used=job.config.model)})
    with job.output(output, overwrite, source) as folder:
        log = job.prepare(job.read(folder), fitted.courses)
        check_log(fitted, log, job.config)
        job.record |= describe_model(fitted)
        write_lists(job, folder, log, fitted)


def write_lists(job: Job, folder: Folder, log: Log, fitted: Fitted) -> None:
    config, contents = job.config, job.contents
    with job.stages("lists"):
        counted = job.spark.sparkContext.accumulator(Tally(), Tallying())
        job.write(folder, "recommendations", recommendations(log, build_scorer(fitted, log, config), config, counted))
    contents.log, contents.profiles, contents.network = log, fitted.profiles, fitted.network
    contents.tally = tally = counted.value
    job.record["lists"] = {name: getattr(tally, name) for name in ("learners", "short_lists", "empty_lists", "reasons")}
    if short := tally.short_lists:
        job.warn(f"{short:,} learners have fewer than {config.top} courses open to them, so their lists are shorter.")
    with job.stages("other tables"):
        job.write(
            folder, "learners", learner_profiles(log, fitted.profiles, Memory(log.summary, config.profiles.forgetting))
        )
        titles = {course.id: course.title for course in log.catalogue.courses if course.title}
        folder.write_bytes("titles.json", json.dumps(titles, ensure_ascii=False).encode())
        if fitted.network:
            similar = similar_courses(
                log, build_network(fitted.network, fitted.profiles, log, config), config.top
            ).persist()
            job.write(folder, "similar_courses", similar)
            largest = log.catalogue.ids.take(popularity_order(log.counts.learners)[:SIMILAR_EXAMPLES]).to_pylist()
            contents.similar = [row.asDict() for row in similar.where(F.col("course_id").isin(largest)).collect()]
            similar.unpersist()
