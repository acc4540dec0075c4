"""Evaluation: hold out data, and compare models and baselines on it."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame

from moocrec_spark.config import Config
from moocrec_spark.core.stages import Stages, logger
from moocrec_spark.dataset.splits import given, split
from moocrec_spark.evaluation.compare import Comparison
from moocrec_spark.evaluation.results import Results
from moocrec_spark.io.storage import Folder
from moocrec_spark.workflows.read import Inputs, Result, read_inputs


@dataclass(frozen=True)
class Evaluated(Result):
    """A comparison of models. `log` is the training side of the split."""

    results: Results
    held_out: str
    """What was held out, in words."""
    verdict: str
    learned: dict[str, Any]
    """The fitted parts of the models, by name, for the report."""

    @property
    def metrics(self) -> pd.DataFrame:
        """The rows of metrics.csv."""
        return pd.DataFrame(self.results.rows()).astype({"k": "Int64"})

    @property
    def lists(self) -> DataFrame | None:
        """Every contender's lists, if `evaluate.lists` asked for them."""
        return self.results.lists

    def record(self) -> dict[str, Any]:
        evaluation = {
            "held_out": self.held_out,
            "best_model": self.results.best(baseline=False),
            "best_baseline": self.results.best(baseline=True),
            "verdict": self.verdict,
            "by_night": self.results.by_night(),
            "metrics": [row._asdict() for row in self.results.rows() if row.segment == "all"],
        }
        return super().record() | {"evaluation": evaluation}


def evaluate(
    inputs: Inputs, config: Config, truth: str | DataFrame | None = None, scratch: Folder | None = None
) -> Evaluated:
    """Compare `config.evaluate.models`, on the pairs in `truth` if it is given. ALS needs a `scratch` folder."""
    tables = read_inputs(inputs, config, stages := Stages())
    config = config.settled(tables.clock == "timestamp")
    if truth is None:
        held_out = split(tables, config, config.seed)
    else:  # read like the log, so that columns map and reruns fold alike, but with no cut-off in time
        unused = dict.fromkeys(["exclusions", "visibility", "promotions", "shown"])
        uncut = config.changed({"input": unused | {"as_of": None}})
        truth_tables = read_inputs(replace(inputs, interactions=truth), uncut, stages, needs_present=False)
        held_out = given(tables, truth_tables, config)
    with Comparison(held_out, config, stages, scratch) as comparison:
        results = comparison.named(config.evaluate.models)
    tables.release()
    for warning in (found := held_out.training.warnings[len(tables.warnings) :] + comparison.warnings):
        logger.warning(warning)
    tables = replace(tables, warnings=tables.warnings + found)
    return Evaluated(
        config,
        stages,
        tables,
        comparison.log,
        results,
        held_out.description,
        results.verdict(config.model),
        comparison.learned,
    )
