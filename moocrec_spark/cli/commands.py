"""Each command that writes a folder: it calls its workflows, and publishes their results whole or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pandas as pd
import tomli_w

from moocrec_spark.artifact.folder import load_model, save_model
from moocrec_spark.artifact.suitability import scoring_config
from moocrec_spark.config import Changes, Config, merge
from moocrec_spark.demo.generate import generate
from moocrec_spark.io.publish import publishing
from moocrec_spark.io.storage import Folder
from moocrec_spark.report import report_html, run_record
from moocrec_spark.workflows.evaluate import Evaluated, evaluate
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
        with self._folder() as folder:
            self._describe(folder, written := _write_tables(folder, Scored(**vars(self._train(folder)))))
        return written

    def score(self, source: str, changes: list[Changes]) -> Written:
        model = load_model(Folder(self.inputs.spark, source))
        config = scoring_config(model, *changes)
        with replace(self, config=config)._folder(source) as folder:
            self._describe(folder, written := _write_tables(folder, score(self.inputs, model, config)))
        return written

    def evaluate(self, truth: str | None) -> Evaluated:
        with self._folder(truth) as folder:
            self._describe(folder, evaluated := evaluate(self.inputs, self.config, truth, folder / "checkpoints"))
        return evaluated

    def tune(self) -> Tuned:
        with self._folder() as folder:
            tuned = tune(self.inputs, self.config)
            folder.write_bytes("tuned.toml", tomli_w.dumps(merge({"model": self.config.model}, tuned.best)).encode())
            if tuned.alpha_study:
                _write_csv(folder, "sensitivity.csv", pd.DataFrame(tuned.alpha_study))
            self._describe(folder, tuned)
        return tuned

    def demo(self) -> tuple[Evaluated, str]:
        """Also gives the id of a learner for `explain` to show."""
        with self._folder() as folder:
            generated = generate(seed=self.config.seed)
            for name, table in vars(generated).items():
                _write_csv(folder, f"data/{name}.csv", table)
            inputs = Inputs(self.inputs.spark, *((folder / f"data/{name}.csv").uri for name in vars(generated)))
            evaluated = evaluate(inputs, self.config, scratch=folder / "checkpoints")
            trained = replace(self, inputs=inputs)._train(folder)
            reports = [replace(report, source=f"data/{report.table}.csv") for report in trained.tables.reports]
            scored = replace(Scored(**vars(trained)), tables=replace(trained.tables, reports=reports))
            self._describe(folder, evaluated, _write_tables(folder, scored))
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
        """Write the files that tell of the run: rejected rows, metrics, the report and run.json."""
        first, last = results[0], results[-1]
        if last.tables.rejected is not None:
            folder.write_table("rejected_rows", last.tables.rejected, last.config.format)
        if isinstance(first, Evaluated):
            _write_csv(folder, "metrics.csv", first.metrics)
        if report:
            with last.stages("report"):
                folder.write_bytes("report.html", report_html(self.name, *results).encode())
        folder.write_bytes(
            "run.json", json.dumps(run_record(self.name, *results), indent=2, ensure_ascii=False).encode()
        )


def _write_tables(folder: Folder, scored: Scored) -> Written:
    titles = {course.id: course.title for course in scored.log.catalogue.courses if course.title}
    folder.write_bytes("titles.json", json.dumps(titles, ensure_ascii=False).encode())
    return scored.write(lambda name, table: folder.write_table(name, table, scored.config.format))


def _write_csv(folder: Folder, name: str, table: pd.DataFrame) -> None:
    folder.write_bytes(name, table.to_csv(index=False).encode())
