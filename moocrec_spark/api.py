"""The Python API, for users who bring their own session and DataFrames. docs/python.md describes it."""

import weakref
from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from moocrec_spark import report
from moocrec_spark.artifact.folder import load_model, save_model
from moocrec_spark.artifact.suitability import scoring_config
from moocrec_spark.config import Config, read_config
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.check import Check
from moocrec_spark.models.registry import require_publishable
from moocrec_spark.models.trained import TrainedModel
from moocrec_spark.workflows import evaluate as evaluating
from moocrec_spark.workflows import train as training
from moocrec_spark.workflows.read import Inputs
from moocrec_spark.workflows.score import Scored, score

Table = DataFrame | None
Settings = Config | Mapping[str, Any] | str | None
"""A `Config`, a nested dictionary of changes, or the name or path of a config file."""


class Model:
    """A trained model. It holds no learner: scoring finds neighbours in the log that it is given."""

    def __init__(self, spark: SparkSession, trained: TrainedModel) -> None:
        self._spark, self._trained = spark, trained
        self.config: Config = trained.config
        self.check: Check = trained.check
        """Its NDCG@10 on held-out courses, beside popularity's."""

    def score(
        self, interactions: DataFrame, courses: Table = None, learners: Table = None, config: Settings = None
    ) -> Scored:
        """Read the whole log, ready for `table(name)` and `report_html`. `config` changes the model's own settings."""
        if isinstance(config, Config):  # its defaults would undo the model's rules and opt-outs
            raise InputError("Scoring takes changes to the model's settings: a dictionary or a config file.")
        inputs = Inputs(interactions.sparkSession, interactions, courses, learners)
        scored = score(inputs, self._trained, scoring_config(self._trained, _changes(config)))
        weakref.finalize(scored, scored.log.release).atexit = False
        return scored

    def recommend(
        self, interactions: DataFrame, courses: Table = None, learners: Table = None, config: Settings = None
    ) -> DataFrame:
        """A list for everyone in the whole log and in `learners`, as a lazy DataFrame."""
        return self.score(interactions, courses, learners, config).table("recommendations")

    def save(self, path: str) -> None:
        folder = Folder(self._spark, str(path))
        if folder.is_file() or folder.names():
            raise InputError(f"{folder} already exists. Save the model to a new folder.")
        save_model(self._trained, folder)

    @staticmethod
    def load(spark: SparkSession, path: str) -> "Model":
        return Model(spark, load_model(Folder(spark, str(path))))


def train(interactions: DataFrame, courses: Table = None, learners: Table = None, config: Settings = None) -> Model:
    """Fit a model. Raises `QualityError` if the gate stops it."""
    require_publishable(settings := Config().changed(_changes(config)))
    trained = training.train(Inputs(interactions.sparkSession, interactions, courses, learners), settings)
    trained.log.release()
    return Model(interactions.sparkSession, trained.model)


def evaluate(
    interactions: DataFrame, courses: Table = None, learners: Table = None, config: Settings = None, truth: Table = None
) -> evaluating.Evaluated:
    """Compare models and baselines on held-out data. The result has `metrics` and a `verdict`."""
    inputs = Inputs(interactions.sparkSession, interactions, courses, learners)
    return evaluating.evaluate(inputs, Config().changed(_changes(config)), truth)


def report_html(result: Scored | evaluating.Evaluated) -> str:
    """The HTML report of what `Model.score` or `evaluate` gave. For the first, it scores everyone."""
    if isinstance(result, Scored):
        return report.report_html(
            "score", result.write(lambda _, table: table.write.save(format="noop", mode="append"))
        )
    return report.report_html("evaluate", result)


def _changes(config: Settings) -> Mapping[str, Any]:
    if isinstance(config, Config):
        return config.model_dump()
    return read_config(config) if isinstance(config, str) else config or {}
