"""`moocrec evaluate`: hold out data, and compare models and baselines on it."""

import pandas as pd

from moocrec_spark.dataset.splits import Split, given, split
from moocrec_spark.evaluation.compare import Comparison
from moocrec_spark.evaluation.results import Results
from moocrec_spark.io.input.read import read_tables
from moocrec_spark.io.storage import Folder
from moocrec_spark.io.tables import Tables
from moocrec_spark.workflows.job import Job


def evaluate(job: Job, truth: str | None, output: str, overwrite: bool) -> Results:
    with job.output(output, overwrite, truth) as folder:
        tables = job.read(folder)
        held_out = given(tables, _read_truth(job, truth), job.config.input.min_overlap) if truth else None
        return write_evaluation(job, folder, held_out or split(tables, job.config.evaluate, job.config.seed))


def write_evaluation(job: Job, folder: Folder, held_out: Split) -> Results:
    comparison = Comparison(held_out, job.config, job.stages, folder / "checkpoints")
    job.note(comparison.log)
    results = comparison.named(job.config.evaluate.models)
    write_results(job, folder, comparison, results, held_out.description, results.verdict())
    return results


def write_results(
    job: Job, folder: Folder, comparison: Comparison, results: Results, held_out: str, verdict: str
) -> None:
    rows = list(results.rows())
    folder.write_bytes("metrics.csv", pd.DataFrame(rows).astype({"k": "Int64"}).to_csv(index=False).encode())
    job.record["evaluation"] = {
        "held_out": held_out,
        "best_model": results.best(baseline=False),
        "best_baseline": results.best(baseline=True),
        "verdict": verdict,
        "metrics": [row._asdict() for row in rows if row.segment == "all"],
    }
    contents = job.contents
    contents.results = results
    if contents.log is None:
        contents.log, contents.profiles = comparison.log, comparison.training.profiles(job.config)
        contents.network = next((fitted.network for fitted in comparison.fitted.values() if fitted.network), None)
    comparison.release()


def _read_truth(job: Job, path: str) -> Tables:
    """Read like the log, so that columns map and reruns fold alike, but with no cut-off in time."""
    settings = job.config.input.model_copy(update={"as_of": None, "exclusions": None, "visibility": None})
    with job.stages("read"):
        return read_tables(job.spark, settings, path, job.courses, job.learners)
