"""The Python API, for users who bring their own session and DataFrames. docs/python.md describes it."""

import os
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from moocrec_spark import report
from moocrec_spark.artifact.folder import load_model, save_model
from moocrec_spark.artifact.newest import newest_model
from moocrec_spark.artifact.suitability import scoring_config
from moocrec_spark.config import Changes, Config, nest, read_config
from moocrec_spark.config.inputs import RULE_TABLES
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.frames import from_pandas
from moocrec_spark.io.input.source import stand_in
from moocrec_spark.io.publish import publishing
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.check import Check
from moocrec_spark.models.registry import require_publishable
from moocrec_spark.models.trained import TrainedModel
from moocrec_spark.report.files import write_description, write_measurement, write_record, write_tables
from moocrec_spark.workflows import evaluate as evaluating
from moocrec_spark.workflows import measure as measuring
from moocrec_spark.workflows import prune as pruning
from moocrec_spark.workflows import train as training
from moocrec_spark.workflows import tune as tuning
from moocrec_spark.workflows.explain import explain_remote
from moocrec_spark.workflows.publish import Published, publish_output, publish_scored
from moocrec_spark.workflows.read import Inputs, read_log
from moocrec_spark.workflows.score import Scored, score

Place = str | os.PathLike[str]
type Table = DataFrame | pd.DataFrame | Place
"""A DataFrame of Spark or pandas, or anything that the command line takes: a path, `table:NAME` or a JDBC address."""
Settings = Config | Mapping[str, Any] | str | None
"""A `Config`, a nested dictionary of changes, or the name or path of a config file."""
Reported = Scored | evaluating.Evaluated | measuring.Measurement


class Model:
    """A trained model. It holds no learner: scoring finds neighbours in the log that it is given."""

    def __init__(self, spark: SparkSession, trained: TrainedModel, record: dict[str, Any] | None = None) -> None:
        self._spark, self._trained, self._record = spark, trained, record
        self.config: Config = trained.config
        self.check: Check = trained.check
        """Its NDCG@10 on held-out courses, beside popularity's."""

    def score(
        self,
        interactions: Table,
        courses: Table | None = None,
        learners: Table | None = None,
        config: Settings = None,
        **rules: Table | None,
    ) -> Scored:
        """Read the whole log, ready for `table(name)`, `write` and `publish`. `config` changes the model's settings."""
        inputs, named = _inputs(interactions, courses, learners, rules)
        scored = score(inputs, self._trained, scoring_config(self._trained, _only_changes(config, "Scoring"), *named))
        weakref.finalize(scored, scored.log.release).atexit = False
        return scored

    def recommend(
        self,
        interactions: Table,
        courses: Table | None = None,
        learners: Table | None = None,
        config: Settings = None,
        **rules: Table | None,
    ) -> DataFrame:
        """A list for everyone in the whole log and in `learners`, as a lazy DataFrame."""
        return self.score(interactions, courses, learners, config, **rules).table("recommendations")

    def save(self, path: Place) -> None:
        folder = Folder(self._spark, str(path))
        if folder.is_file() or folder.names():
            raise InputError(f"{folder} already exists. Save the model to a new folder.")
        save_model(self._trained, folder)

    @staticmethod
    def load(spark: SparkSession, path: Place) -> Model:
        """Open a model folder, the output that holds one, or the newest finished one under a folder of outputs."""
        return Model(spark, load_model(newest_model(Folder(spark, str(path)))))


def train(
    interactions: Table,
    courses: Table | None = None,
    learners: Table | None = None,
    config: Settings = None,
    **rules: Table | None,
) -> Model:
    """Fit a model. `rules` are rule tables, such as `exclusions=...`. Raises `QualityError` if the gate stops it."""
    inputs, named = _inputs(interactions, courses, learners, rules)
    require_publishable(settings := Config().changed(_changes(config), *named))
    trained = training.train(inputs, settings)
    trained.log.release()
    return Model(inputs.spark, trained.model, report.run_record("train", trained))


def evaluate(
    interactions: Table,
    courses: Table | None = None,
    learners: Table | None = None,
    config: Settings = None,
    truth: Table | None = None,
    **rules: Table | None,
) -> evaluating.Evaluated:
    """Compare models and baselines on held-out data. The result has `metrics` and a `verdict`."""
    inputs, named = _inputs(interactions, courses, learners, rules)
    held_out = None if truth is None else _opened(inputs.spark, truth)
    return evaluating.evaluate(inputs, Config().changed(_changes(config), *named), held_out)


def tune(
    interactions: Table,
    courses: Table | None = None,
    learners: Table | None = None,
    config: Settings = None,
    **rules: Table | None,
) -> tuning.Tuned:
    """Search for better settings. The result has `best`, which serves as a `config`, `trials` and a `verdict`."""
    inputs, named = _inputs(interactions, courses, learners, rules)
    require_publishable(settings := Config().changed(_changes(config), *named))
    return tuning.tune(inputs, settings)


def check(
    interactions: Table,
    courses: Table | None = None,
    learners: Table | None = None,
    config: Settings = None,
    **rules: Table | None,
) -> str:
    """Say how the tables were understood, and train nothing."""
    inputs, named = _inputs(interactions, courses, learners, rules)
    result = read_log(inputs, Config().changed(_changes(config), *named))
    try:
        return "\n".join(result.describe())
    finally:
        result.log.release()


def measure(
    interactions: Table,
    courses: Table | None = None,
    learners: Table | None = None,
    config: Settings = None,
    *,
    outputs: Place | Sequence[Place],
    **rules: Table | None,
) -> measuring.Measurement:
    """Say whether the lists in `outputs` changed what learners did. The result has `metrics` and a `verdict`."""
    inputs, named = _inputs(interactions, courses, learners, rules)
    places = [outputs] if isinstance(outputs, str | os.PathLike) else outputs
    found = measuring.published_outputs(inputs.spark, [str(place) for place in places])
    settings = measuring.measuring_config(found, _only_changes(config, "Measuring"), *named)
    return measuring.measure(inputs, found, settings)


def explain(learner: str | int, output: Place) -> str:
    """One learner's history, cluster, list and reasons, from an output folder."""
    return "\n".join(explain_remote(str(learner), str(output), _session()))


def write(result: Model | Reported, output: Place, overwrite: bool = False) -> None:
    """Write the output folder that the command would, whole or not at all."""
    spark = result._spark if isinstance(result, Model) else result.tables.events.sparkSession
    with publishing(spark, str(output), overwrite, result.config.input.paths()) as folder:
        if isinstance(result, Model):
            if result._record is None:
                raise InputError("Only a newly trained model has an output folder. Copy a loaded one with Model.save.")
            save_model(result._trained, folder / "model")
            write_record(folder, result._record)
        elif isinstance(result, measuring.Measurement):
            write_measurement(folder, result)
        else:
            write_description(
                folder, _command(result), write_tables(folder, result) if isinstance(result, Scored) else result
            )


def publish(source: Scored | Place, to: str | None = None, config: Settings = None) -> Published:
    """Put the tables of what `Model.score` gave, or of an output folder, into the catalog or a database."""
    base = source.config if isinstance(source, Scored) else Config()
    settings = base.changed(_changes(config), {"publish": {"to": to}} if to else {}).publish
    if isinstance(source, Scored):
        return publish_scored(source, settings)
    return publish_output(_session(), str(source), settings)


def prune(folder: Place, keep_days: int, dry_run: bool = False) -> pruning.Pruned:
    """Delete old outputs under the folder, but never a model that is in use or a file that moocrec did not write."""
    return pruning.prune(_session(), str(folder), keep_days, dry_run)


def report_html(result: Reported) -> str:
    """The HTML report of what `Model.score`, `evaluate`, `tune` or `measure` gave. The first scores everyone."""
    if isinstance(result, measuring.Measurement):
        return report.measurement_html(result)
    if isinstance(result, Scored):
        result = result.write(lambda _, table: table.write.save(format="noop", mode="append"))
    return report.report_html(_command(result), result)


def _command(result: Scored | evaluating.Evaluated) -> str:
    return "score" if isinstance(result, Scored) else "tune" if isinstance(result, tuning.Tuned) else "evaluate"


def _session(*tables: object) -> SparkSession:
    """That of the first Spark DataFrame, or else the active one, or else a new one."""
    own = (table.sparkSession for table in tables if isinstance(table, DataFrame))
    return next(own, None) or SparkSession.builder.getOrCreate()


def _opened(spark: SparkSession, table: Table) -> DataFrame | str:
    if isinstance(table, pd.DataFrame):
        return from_pandas(spark, table)
    if isinstance(table, DataFrame | str | os.PathLike):
        return table if isinstance(table, DataFrame) else str(table)
    raise InputError(f"A table is a DataFrame of Spark or pandas, or a path, and not a {type(table).__name__}.")


def _inputs(
    interactions: Table, courses: Table | None, learners: Table | None, rules: Mapping[str, Table | None]
) -> tuple[Inputs, list[Changes]]:
    """The tables, and the changes to the settings that name the rule tables among them."""
    if unknown := sorted(set(rules) - set(RULE_TABLES)):
        raise InputError(f"{unknown[0]!r} is not a rule table. They are: {', '.join(RULE_TABLES)}.")
    spark = _session(interactions, courses, learners, *rules.values())
    given = {name: _opened(spark, table) for name, table in rules.items() if table is not None}
    frames = {stand_in(name): table for name, table in given.items() if isinstance(table, DataFrame)}
    paths = {name: table if isinstance(table, str) else stand_in(name) for name, table in given.items()}
    courses, learners = (None if table is None else _opened(spark, table) for table in (courses, learners))
    inputs = Inputs(spark, _opened(spark, interactions), courses, learners, frames)
    return inputs, [nest(RULE_TABLES[name], path) for name, path in paths.items()]


def _only_changes(config: Settings, what: str) -> Changes:
    if isinstance(config, Config):  # its defaults would undo the stored rules and opt-outs
        raise InputError(f"{what} takes changes to the model's settings: a dictionary or a config file.")
    return _changes(config)


def _changes(config: Settings) -> Changes:
    if isinstance(config, Config):
        return config.model_dump()
    return read_config(config) if isinstance(config, str) else config or {}
