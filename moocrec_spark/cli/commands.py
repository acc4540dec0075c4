"""Each command that writes a folder: it calls its workflows, and publishes their results whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from moocrec_spark.artifact.folder import load_model, save_model
from moocrec_spark.artifact.newest import newest_model
from moocrec_spark.artifact.suitability import scoring_config
from moocrec_spark.config import Changes, Config
from moocrec_spark.core.stages import logger
from moocrec_spark.demo.generate import generate
from moocrec_spark.io.outputs import find_lists
from moocrec_spark.io.publish import publishing
from moocrec_spark.io.storage import Folder
from moocrec_spark.report.files import write_csv, write_description, write_measurement, write_tables
from moocrec_spark.workflows.evaluate import Evaluated, evaluate
from moocrec_spark.workflows.measure import Measurement, measure, measuring_config, published_outputs
from moocrec_spark.workflows.publish import publish_output, require_destination
from moocrec_spark.workflows.read import Inputs, Result
from moocrec_spark.workflows.score import Scored, Written, score
from moocrec_spark.workflows.train import Trained, train
from moocrec_spark.workflows.tune import Tuned, tune


@dataclass(frozen=True)
class Command:
    name: str
    inputs: Inputs
    config: Config
    output: str
    overwrite: bool

    def train(self) -> None:
        with self._folder() as folder:
            self._describe(folder, self._train(folder), report=False)

    def run(self) -> Written:
        with self._publishing(), self._folder() as folder:
            self._describe(folder, written := write_tables(folder, Scored(**vars(self._train(folder)))))
        return written

    def score(self, source: str, changes: list[Changes], previous: str | None) -> Written:
        model = load_model(newest := newest_model(Folder(self.inputs.spark, source)))
        config = scoring_config(model, *changes)
        before = find_lists(Folder(self.inputs.spark, previous))[-1] if previous else None
        job = replace(self, config=config)
        with job._publishing(), job._folder(newest.uri) as folder:
            written = write_tables(folder, score(self.inputs, model, config))
            if before:
                today = folder.read_table("recommendations", config.format)
                written = written.compared(today, before.table("recommendations"), before.record)
            self._describe(folder, written)
        return written

    def evaluate(self, truth: str | None) -> Evaluated:
        with self._folder(truth) as folder:
            self._describe(folder, evaluated := evaluate(self.inputs, self.config, truth, folder / "checkpoints"))
        return evaluated

    def tune(self) -> Tuned:
        with self._folder() as folder:
            self._describe(folder, tuned := tune(self.inputs, self.config))
        return tuned

    def measure(self, sources: list[str], changes: list[Changes]) -> Measurement:
        outputs = published_outputs(self.inputs.spark, sources)
        config = measuring_config(outputs, *changes)
        with replace(self, config=config)._folder(*(output.folder.uri for output in outputs)) as folder:
            write_measurement(folder, measurement := measure(self.inputs, outputs, config))
        return measurement

    def demo(self) -> tuple[Evaluated, str]:
        """Also gives the id of a learner for `explain` to show."""
        with self._folder() as folder:
            generated = generate(seed=self.config.seed)
            for name, table in vars(generated).items():
                write_csv(folder, f"data/{name}.csv", table)
            log, courses, learners = ((folder / f"data/{name}.csv").uri for name in vars(generated))
            inputs = Inputs(self.inputs.spark, log, courses, learners)
            evaluated = evaluate(inputs, self.config, scratch=folder / "checkpoints")
            trained = replace(self, inputs=inputs)._train(folder)
            reports = [replace(report, source=f"data/{report.table}.csv") for report in trained.tables.reports]
            scored = replace(Scored(**vars(trained)), tables=replace(trained.tables, reports=reports))
            self._describe(folder, evaluated, write_tables(folder, scored))
        courses_taken = generated.interactions.groupby("learner_id").size()
        return evaluated, str(courses_taken.index[courses_taken == 4][0])

    @contextmanager
    def _folder(self, *more_inputs: str | None) -> Iterator[Folder]:
        inputs = [*vars(self.inputs).values(), *self.config.input.paths(), *more_inputs]
        paths = [path for path in inputs if path and isinstance(path, str)]
        with publishing(self.inputs.spark, self.output, self.overwrite, paths) as folder:
            yield folder

    def _train(self, folder: Folder) -> Trained:
        trained = train(self.inputs, self.config)
        save_model(trained.model, folder / "model")
        return trained

    def _describe(self, folder: Folder, *results: Result, report: bool = True) -> None:
        write_description(folder, self.name, *results, report=report)

    @contextmanager
    def _publishing(self) -> Iterator[None]:
        """Publish the output that the block writes, if the settings say where. That place is tried first."""
        if self.config.publish.to:
            require_destination(self.inputs.spark, self.config)
        yield
        if self.config.publish.to:
            logger.info(publish_output(self.inputs.spark, self.output, self.config.publish).describe())
