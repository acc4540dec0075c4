"""`moocrec tune`: search settings on a validation split, and try the best on the test split."""

from dataclasses import asdict

import pandas as pd
import tomli_w

from moocrec_spark.config import merge
from moocrec_spark.dataset.splits import split
from moocrec_spark.evaluation.compare import Comparison
from moocrec_spark.evaluation.results import Results
from moocrec_spark.evaluation.search import search
from moocrec_spark.evaluation.sensitivity import LIST_LENGTHS, alpha_study
from moocrec_spark.workflows.evaluate import write_results
from moocrec_spark.workflows.job import Job


def tune(job: Job, output: str, overwrite: bool) -> Results:
    config, model = job.config, job.config.model
    with job.output(output, overwrite) as folder:
        test = split(job.read(folder), config.evaluate, config.seed)
        # The validation split is cut from the test split's training side, with another seed for a random split.
        inner = config.evaluate.model_copy(update={"min_courses": 0})
        validation = Comparison(split(test.training, inner, config.seed + 1), config, job.stages)
        trials = search(validation, config, job.stages)
        with job.stages("sensitivity"):
            study = alpha_study(validation)
        validation.release()

        best = max(trials, key=lambda trial: trial.ndcg)
        folder.write_bytes("tuned.toml", tomli_w.dumps(merge({"model": model}, best.changes)).encode())
        if study:
            folder.write_bytes("sensitivity.csv", pd.DataFrame(study).to_csv(index=False).encode())
        job.record["tuning"] = {
            "trials": [asdict(trial) for trial in trials],
            "best": best.changes,
            "alpha_study": study,
        }

        lengths = sorted({*LIST_LENGTHS, *config.evaluate.lengths})
        comparison = Comparison(test, config.changed({"evaluate": {"lengths": lengths}}), job.stages)
        job.note(comparison.log)
        results = comparison.compare(
            {"tuned": (model, config.changed(best.changes)), "untuned": (model, config), "popular": ("popular", config)}
        )
        low = results.gain("tuned", "untuned").low
        advice = "Use it with --config." if low is not None and low > 0 else "Keep the settings that you have."
        verdict = f"On the test split, {results.versus('tuned', 'untuned')}. The best trial is in tuned.toml. {advice}"
        write_results(job, folder, comparison, results, test.description, verdict)
        return results
