"""`moocrec demo`: run and evaluate on generated data."""

from moocrec_spark.dataset.splits import split
from moocrec_spark.demo.generate import generate
from moocrec_spark.evaluation.results import Results
from moocrec_spark.workflows.evaluate import write_evaluation
from moocrec_spark.workflows.job import Job
from moocrec_spark.workflows.score import write_lists
from moocrec_spark.workflows.train import write_model


def demo(job: Job, output: str, overwrite: bool) -> Results:
    with job.output(output, overwrite) as folder:
        data = folder / "data"
        generated = generate(seed=job.config.seed)
        courses_taken = generated.interactions.groupby("learner_id").size()
        job.record["example_learner"] = str(courses_taken.index[courses_taken == 4][0])
        for name, table in vars(generated).items():
            data.write_bytes(f"{name}.csv", table.to_csv(index=False).encode())
            setattr(job, name, (data / f"{name}.csv").uri)
        tables = job.read(folder)
        for table in job.record["inputs"]:
            table["source"] = f"data/{table['table']}.csv"
        results = write_evaluation(job, folder, split(tables, job.config.evaluate, job.config.seed))
        write_lists(job, folder, *write_model(job, folder, tables))
        return results
