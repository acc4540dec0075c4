"""Tuning: search settings on a validation split, and try the best on the test split."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from moocrec_spark.config import Config
from moocrec_spark.core.stages import Stages
from moocrec_spark.dataset.splits import split
from moocrec_spark.evaluation.compare import Comparison
from moocrec_spark.evaluation.contenders import resolve
from moocrec_spark.evaluation.search import Trial, search
from moocrec_spark.evaluation.sensitivity import LIST_LENGTHS, alpha_study
from moocrec_spark.models.check import RIVALS
from moocrec_spark.workflows.evaluate import Evaluated
from moocrec_spark.workflows.read import Inputs, read_inputs


@dataclass(frozen=True)
class Tuned(Evaluated):
    """The trials, and a comparison of the best one with the untuned settings."""

    trials: list[Trial]
    best: dict[str, Any]
    """The best trial's changes to the settings, as a nested dictionary."""
    alpha_study: list[dict[str, Any]]
    """The rows of sensitivity.csv."""

    def record(self) -> dict[str, Any]:
        tuning = {
            "trials": [asdict(trial) for trial in self.trials],
            "best": self.best,
            "alpha_study": self.alpha_study,
        }
        return super().record() | {"tuning": tuning}


def tune(inputs: Inputs, config: Config) -> Tuned:
    """Search for better settings of `config.model`, within the budget of `config.tune`."""
    tables = read_inputs(inputs, config, stages := Stages())
    config = config.settled(tables.clock == "timestamp")
    test = split(tables, config, config.seed)
    # The validation split is cut from the test split's training side, with another seed for a random split.
    inner = config.changed({"evaluate": {"min_courses": 0, "lists": False}})
    with Comparison(split(test.training, inner, config.seed + 1), inner, stages) as validation:
        trials = search(validation, config, stages)
        with stages("sensitivity"):
            study = alpha_study(validation)
    best = max(trials, key=lambda trial: trial.ndcg).changes
    lengths = sorted({*LIST_LENGTHS, *config.evaluate.lengths})
    with Comparison(test, config.changed({"evaluate": {"lengths": lengths}}), stages) as comparison:
        results = comparison.compare(
            {"tuned": config.changed(best), "untuned": config} | {name: resolve(name, config) for name in RIVALS}
        )
    tables.release()
    tables = replace(tables, warnings=test.training.warnings + comparison.warnings)
    low = results.gain("tuned", "untuned").low
    advice = "Use it with --config." if low is not None and low > 0 else "Keep the settings that you have."
    verdict = f"On the test split, {results.versus('tuned', 'untuned')}. The best trial is in tuned.toml. {advice}"
    return Tuned(
        config,
        stages,
        tables,
        comparison.log,
        results,
        test.description,
        verdict,
        comparison.learned,
        trials,
        best,
        study,
    )
