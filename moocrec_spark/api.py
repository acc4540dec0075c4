"""The Python API, for users who bring their own session and DataFrames."""

import weakref
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from moocrec_spark.artifact import folder as stored
from moocrec_spark.artifact.suitability import check_log, scoring_config
from moocrec_spark.config import Config, read_config
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.stages import Stages, logger
from moocrec_spark.dataset.log import Log, prepare
from moocrec_spark.io.input.read import read_tables
from moocrec_spark.io.storage import Folder
from moocrec_spark.io.tables import Course
from moocrec_spark.models.check import Check
from moocrec_spark.models.training import Training, build_scorer
from moocrec_spark.recommend.recommendations import recommendations

Settings = Config | Mapping[str, Any] | str | None


class Model:
    """A trained model. It holds no learner: `recommend` finds neighbours in the log that it is given."""

    def __init__(self, spark: SparkSession, fitted: stored.Fitted) -> None:
        self._spark, self._fitted = spark, fitted

    @property
    def config(self) -> Config:
        return self._fitted.config

    @property
    def check(self) -> Check:
        """Its NDCG@10 on held-out courses, beside popularity's."""
        return self._fitted.check

    def recommend(
        self,
        interactions: DataFrame,
        courses: DataFrame | None = None,
        learners: DataFrame | None = None,
        config: Mapping[str, Any] | str | None = None,
    ) -> DataFrame:
        """A list for everyone in the whole log and in `learners`. `config` changes the model's own settings."""
        if isinstance(config, Config):  # its defaults would undo the model's rules and opt-outs
            raise InputError("recommend takes changes to the model's settings: a dictionary or a config file.")
        settings = scoring_config(self._fitted, _changes(config))
        log = _prepare(interactions, courses, learners, settings, self._fitted.courses)
        try:
            check_log(self._fitted, log, settings)
        except InputError:
            log.release()
            raise
        lists = recommendations(log, build_scorer(self._fitted, log, settings), settings)
        weakref.finalize(lists, log.release).atexit = False
        return lists

    def save(self, path: str) -> None:
        folder = Folder(self._spark, str(path))
        if folder.is_file() or folder.names():
            raise InputError(f"{folder} already exists. Save the model to a new folder.")
        stored.save(self._fitted, folder)

    @staticmethod
    def load(spark: SparkSession, path: str) -> "Model":
        return Model(spark, stored.load(Folder(spark, str(path))))


def train(
    interactions: DataFrame,
    courses: DataFrame | None = None,
    learners: DataFrame | None = None,
    config: Settings = None,
) -> Model:
    """`config` is a `Config`, a nested dictionary of changes, or the name or path of a config file."""
    settings = Config().changed(_changes(config))
    log = _prepare(interactions, courses, learners, settings)
    try:
        fitted = Training(log, settings.sample, Stages()).fit(settings)
    finally:
        log.release()
    fitted.check.enforce(settings.gate)
    return Model(interactions.sparkSession, fitted)


def _prepare(
    interactions: DataFrame,
    courses: DataFrame | None,
    learners: DataFrame | None,
    config: Config,
    known: Sequence[Course] = (),
) -> Log:
    tables = read_tables(interactions.sparkSession, config.input, interactions, courses, learners)
    for warning in tables.warnings:
        logger.warning(warning)
    try:
        return prepare(tables, config, known)
    finally:
        tables.release()


def _changes(config: Settings) -> Mapping[str, Any]:
    if isinstance(config, Config):
        return config.model_dump()
    return read_config(config) if isinstance(config, str) else config or {}
