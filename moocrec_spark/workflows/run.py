"""`moocrec run`: train, then score everyone."""

from moocrec_spark.workflows.job import Job
from moocrec_spark.workflows.score import write_lists
from moocrec_spark.workflows.train import write_model


def run(job: Job, output: str, overwrite: bool) -> None:
    with job.output(output, overwrite) as folder:
        write_lists(job, folder, *write_model(job, folder, job.read(folder)))
