"""`moocrec train`: fit a model, check it, and write model/."""

from dataclasses import asdict

from moocrec_spark.artifact import folder as stored
from moocrec_spark.core.stages import logger
from moocrec_spark.dataset.log import Log
from moocrec_spark.io.storage import Folder
from moocrec_spark.io.tables import Tables
from moocrec_spark.models.check import K
from moocrec_spark.models.training import Training
from moocrec_spark.workflows.job import Job


def train(job: Job, output: str, overwrite: bool) -> None:
    with job.output(output, overwrite) as folder:
        write_model(job, folder, job.read(folder))


def write_model(job: Job, folder: Folder, tables: Tables) -> tuple[Log, stored.Fitted]:
    config, log = job.config, job.prepare(tables)
    fitted = Training(log, config.sample, job.stages).fit(config)
    job.record |= describe_model(fitted)
    check = fitted.check
    if check.learners:
        figures = ", ".join(f"{name} {value:.3f}" for name, value in check.ndcg.items())
        logger.info(f"NDCG@{K} on {check.learners:,} held-out courses: {figures}")
    if check.used != config.model:
        logger.info(f"The blend did not prove better than {check.used} on held-out courses, so it stands back.")
    check.enforce(config.gate)
    stored.save(fitted, folder / "model")
    return log, fitted


def describe_model(fitted: stored.Fitted) -> dict[str, object]:
    check = fitted.check
    return {
        "clusters": len(fitted.profiles.centres),
        "check": asdict(check) | {"gain": check.gain and check.gain._asdict()},
        "losses": [asdict(loss) for loss in fitted.network.losses] if fitted.network else [],
        "ranks": [asdict(rank) for rank in fitted.network.ranks] if fitted.network else [],
    }
