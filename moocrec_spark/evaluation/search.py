"""Optuna's search over the settings that matter."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from moocrec_spark.config import Config, merge, nest
from moocrec_spark.core.stages import Stages, logger
from moocrec_spark.evaluation.compare import Comparison
from moocrec_spark.models.registry import RECOMMENDERS

SPACE: dict[str, BaseDistribution] = {
    "neighbours.count": IntDistribution(20, 400, log=True),
    "neighbours.recency": FloatDistribution(0, 2, step=0.1),
    "neighbours.vote_power": FloatDistribution(1, 4, step=0.5),
    "neighbours.clusters_searched": IntDistribution(1, 5),
    "network.width": CategoricalDistribution([32, 64, 96]),
    "network.dropout": FloatDistribution(0.1, 0.7, step=0.05),
    "network.learning_rate": FloatDistribution(0.002, 0.03, log=True),
    "network.weight_decay": FloatDistribution(0.01, 1, log=True),
    "network.lookahead_decay": FloatDistribution(0.1, 1, step=0.1),
    "blend.candidates": IntDistribution(40, 120, step=10),
    "blend.hidden": CategoricalDistribution([16, 32, 64]),
}
"""A model's search covers the sections that its entry in the registry names."""


@dataclass(frozen=True)
class Trial:
    changes: dict[str, Any]
    ndcg: float


def search(validation: Comparison, config: Config, stages: Stages) -> list[Trial]:
    """The first trial changes nothing. Trials go on until the number or the minutes run out."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(n_startup_trials=5, seed=config.seed)
    )
    trials: list[Trial] = []
    sections = RECOMMENDERS[config.model].tunes(config)
    space = {key: values for key, values in SPACE.items() if key.startswith(sections)}
    seconds = 0.0
    while len(trials) < config.tune.trials and seconds < 60 * config.tune.minutes:
        asked = study.ask(space) if trials else None
        values = (
            {key: float(f"{v:.3g}") if isinstance(v, float) else v for key, v in asked.params.items()} if asked else {}
        )
        changes: dict[str, Any] = reduce(merge, (nest(key, value) for key, value in values.items()), {})
        with stages("trials") as timing:
            results = validation.compare({config.model: config.changed(changes)})
        validation.fitter.keep_only("profiles", "trending")
        seconds += timing.seconds
        trials.append(Trial(changes, results.ndcg(config.model)))
        logger.info("Trial %d: NDCG@%d %.4f", len(trials), config.top, trials[-1].ndcg)
        if asked:
            study.tell(asked, trials[-1].ndcg)
    return trials
