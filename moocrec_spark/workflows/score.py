"""Scoring: today's output tables from a trained model."""

import weakref
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from pyspark.sql import DataFrame

from moocrec_spark.artifact.suitability import require_suitable_log
from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.plurals import counted, verb
from moocrec_spark.core.side_by_side import side_by_side
from moocrec_spark.core.stages import logger
from moocrec_spark.evaluation.change import Change, measure_change
from moocrec_spark.io.tables import date_of
from moocrec_spark.models.check import Check, K
from moocrec_spark.models.trained import TrainedModel
from moocrec_spark.recommend.examples import Example, examples
from moocrec_spark.recommend.lister import Tally, Tallying
from moocrec_spark.recommend.recommendations import recommendations
from moocrec_spark.recommend.scoring import Scoring
from moocrec_spark.recommend.similar_courses import similar_examples
from moocrec_spark.recommend.tables import TABLES
from moocrec_spark.workflows.read import Inputs, read_log
from moocrec_spark.workflows.train import Trained


@dataclass(frozen=True)
class Scored(Trained):
    """A model that is ready to score a log. Nothing is computed until a table is used."""

    def table(self, name: str) -> DataFrame:
        """One of the output tables, as a lazy DataFrame."""
        if (table := self.table_if_any(name)) is None:
            raise InputError(f"This model has no table {name!r}. The tables are: {', '.join(TABLES)}.")
        weakref.finalize(table, id, self).atexit = False  # keeps this result, and so its cached log, while it is used
        return table

    def table_if_any(self, name: str) -> DataFrame | None:
        """None if the model makes no such table. It can be used only as long as this result is held."""
        return TABLES[name](self._scoring) if name in TABLES else None

    def write(self, sink: Callable[[str, DataFrame], None]) -> Written:
        """Hand each output table to `sink`, with its name. The sink must compute it, once, and be safe for threads."""
        spark, scoring = self.log.histories.sparkSession, self._scoring
        tally = spark.sparkContext.accumulator(Tally(), Tallying())

        def write(name: str) -> None:
            if (table := self.table_if_any(name)) is not None:
                sink(name, table)

        with self.stages("lists"):
            sink("recommendations", recommendations(scoring, tally))
        with self.stages("other tables"):
            others = [partial(write, name) for name, make in TABLES.items() if make is not recommendations]
            samples = side_by_side(spark, lambda: (examples(scoring), similar_examples(scoring)), *others)
        written = Written(self.config, self.stages, self.tables, self.log, self.model, tally.value, *samples)
        for warning in written.warnings():
            logger.warning(warning)
        return written

    @cached_property
    def _scoring(self) -> Scoring:
        return Scoring(self.log, self.config, self.model)


@dataclass(frozen=True)
class Written(Scored):
    """What the output tables added up to while they were written."""

    tally: Tally
    examples: list[Example]
    similar: list[dict[str, Any]]
    """The rows of `similar_courses` for a few of the largest courses."""
    change: Change | None = None
    """How the lists differ from a previous output's, if they were compared."""

    def compared(self, today: DataFrame, previous: DataFrame, its_record: dict[str, Any]) -> Written:
        """With the change from a previous table of recommendations, whose run.json is `its_record`."""
        with self.stages("change"):
            change = measure_change(today, previous, self.tally.learners, its_record.get("change"))
        if change and change.warning:
            logger.warning(change.warning)
        return replace(self, change=change)

    def warnings(self) -> list[str]:
        short, top = self.tally.short_lists, self.config.top
        who = f"{counted(short, 'learner')} {verb(short, 'has', 'have')}"
        return [f"{who} fewer than {top} courses open to them, so their lists are shorter."] * (short > 0)

    def record(self) -> dict[str, Any]:
        lists = {name: getattr(self.tally, name) for name in ("learners", "short_lists", "empty_lists", "reasons")}
        record = super().record()
        summary, alarm = self.log.summary, [self.change.warning] if self.change and self.change.warning else []
        return record | {
            "as_of": datetime.fromtimestamp(summary.now, UTC).isoformat() if summary.clock == "timestamp" else None,
            "lists": lists,
            "change": self.change and asdict(self.change),
            "warnings": record["warnings"] + self.warnings() + alarm,
        }


def score(inputs: Inputs, model: TrainedModel, config: Config) -> Scored:
    """`config` comes from `scoring_config`. The result's log stays cached until it is released."""
    if any(getattr(config, name) != getattr(model.config, name) for name in ("model", "neighbours", "sample")):
        # The stored check is not of what scores today.
        model = replace(model, check=Check(config.model))
    # The horizon is left open here, so that a log without times is refused below, for the right reason.
    read = read_log(inputs, config.model_copy(update={"horizon": "auto"}), model.courses, replayed=False)
    with read.log.released_on_error():
        require_suitable_log(model, read.log, config)
    if (check := model.check).learners:
        until = f", up to {date_of(model.summary.newest)}," if model.summary.clock == "timestamp" else ""
        logger.info(f"On its training log{until} the model's NDCG@{K} was {check.ndcg[check.used]:.3f}.")
    return Scored(config, read.stages, read.tables, read.log, model)
