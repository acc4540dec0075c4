"""Scoring: today's output tables from a trained model."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import DataFrame

from moocrec_spark.artifact.suitability import require_suitable_log
from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.stages import logger
from moocrec_spark.models.check import Check
from moocrec_spark.models.contract import Context
from moocrec_spark.models.trained import TrainedModel
from moocrec_spark.recommend.recommendations import Tally, Tallying, recommendations
from moocrec_spark.recommend.similar_courses import similar_examples
from moocrec_spark.recommend.tables import TABLES
from moocrec_spark.workflows.read import Inputs, read_log
from moocrec_spark.workflows.train import Trained


@dataclass(frozen=True)
class Scored(Trained):
    """A model that is ready to score a log. Nothing is computed until a table is used."""

    def table(self, name: str) -> DataFrame:
        """One of the output tables, as a lazy DataFrame."""
        if (table := TABLES[name](self._context) if name in TABLES else None) is None:
            raise InputError(f"This model has no table {name!r}. The tables are: {', '.join(TABLES)}.")
        weakref.finalize(table, id, self).atexit = False  # keeps this result, and so its cached log, while it is used
        return table

    def write(self, sink: Callable[[str, DataFrame], None]) -> "Written":
        """Hand each output table to `sink`, with its name. The sink must compute it, once."""
        with self.stages("lists"):
            tally = self.log.histories.sparkSession.sparkContext.accumulator(Tally(), Tallying())
            sink("recommendations", recommendations(self._context, tally))
        with self.stages("other tables"):
            for name, make in TABLES.items():
                if make is not recommendations and (table := make(self._context)) is not None:
                    sink(name, table)
            written = Written(**vars(self), tally=tally.value, similar=similar_examples(self._context))
        for warning in written.warnings():
            logger.warning(warning)
        return written

    @property
    def _context(self) -> Context:
        return Context(self.log, self.config, self.model.learned)


@dataclass(frozen=True)
class Written(Scored):
    """What the output tables added up to while they were written."""

    tally: Tally
    similar: list[dict[str, Any]]
    """The rows of `similar_courses` for a few of the largest courses."""

    def warnings(self) -> list[str]:
        short, top = self.tally.short_lists, self.config.top
        return [f"{short:,} learners have fewer than {top} courses open to them, so their lists are shorter."] * (
            short > 0
        )

    def record(self) -> dict[str, Any]:
        lists = {name: getattr(self.tally, name) for name in ("learners", "short_lists", "empty_lists", "reasons")}
        return super().record() | {"lists": lists, "warnings": self.tables.warnings + self.warnings()}


def score(inputs: Inputs, model: TrainedModel, config: Config) -> Scored:
    """`config` comes from `scoring_config`. The result's log stays cached until it is released."""
    if config.model != model.config.model:  # the stored check is not of the part that scores today
        model = replace(model, check=Check(config.model))
    read = read_log(inputs, config, model.courses)
    with read.log.released_on_error():
        require_suitable_log(model, read.log, config)
    return Scored(**vars(read), model=model)
