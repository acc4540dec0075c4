"""What must hold for an earlier model to score today's log."""

from datetime import UTC, datetime

from moocrec_spark.config import Changes, Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.log import Log
from moocrec_spark.io.tables import DAY
from moocrec_spark.models.check import RIVALS
from moocrec_spark.models.registry import fitted_parts, require_publishable
from moocrec_spark.models.trained import TrainedModel

SMALLEST_SHARE = 0.9
"""A log with fewer enrolments than this share of the training log's is taken for a truncated export."""
FIXED_BY_TRAINING = {
    "horizon": True,
    "seed": True,
    "profiles": True,
    "network": True,
    "input": {"learner_categories", "learner_numbers"},
}


def scoring_config(model: TrainedModel, *changes: Changes) -> Config:
    """The model's settings, rules and input mapping included, under today's changes. Only `as_of` is not inherited."""
    trained = model.config
    config = trained.changed({"input": {"as_of": None}}, *changes)
    require_publishable(config)
    # The blend's ranker was fitted on the features that these settings gave.
    fixed = FIXED_BY_TRAINING | ({"neighbours": True, "blend": True} if "blend" in fitted_parts(config.model) else {})
    before, after = (settings.model_dump(include=fixed) for settings in (trained, config))  # type: ignore[arg-type]
    if changed := [name for name in before if before[name] != after[name]]:
        raise InputError(f"The settings of {', '.join(changed)} differ from the model's. Train again to change them.")
    for name in (config.model, config.control.model):
        if not set(fitted_parts(name)) - set(RIVALS) <= set(model.learned):
            raise InputError(f"The model was trained as {trained.model}, so it cannot score as {name}.")
    return config


def require_suitable_log(model: TrainedModel, log: Log, config: Config) -> None:
    """Refuse a log that the model cannot score rightly. A stale export would recommend courses already taken."""
    then, today = model.summary, log.summary
    if today.clock != then.clock:
        raise InputError(f"The model's log was ordered by {then.clock}, and this one is by {today.clock}. Train again.")
    if then.learners_table_removes and not today.learners_table_removes:
        raise InputError(
            "The model's learners table could opt out or filter learners, and today's input cannot. "
            "Pass --learners with the same columns, or train again."
        )
    if then.learners_table_opts_out and not today.learners_table_opts_out:
        raise InputError(
            "The model's learners table had an opted_out column, and today's has none, so those learners would get "
            "lists. Pass --learners with that column, or train again."
        )
    if then.courses_table_folds and not today.courses_table_folds:
        raise InputError(
            "The model's courses table named reruns, and today's input does not. Pass --courses, or train again."
        )
    trained, logged = model.course_learners > 0, log.counts.learners > 0
    if (trained & logged[: len(trained)]).sum() < config.input.min_overlap * min(trained.sum(), logged.sum()):
        raise InputError(
            "The log's course ids barely overlap with the model's. Check that the model is this platform's."
        )
    if config.gate.allow_stale_log:
        return
    ending = "Pass the whole, current log, or set gate.allow_stale_log=true."
    has, had = (each.enrolments + each.assigned for each in (today, then))
    if has < SMALLEST_SHARE * had:
        raise InputError(f"The log has {has:,} enrolments, and the model was trained on {had:,}. {ending}")
    if today.clock == "timestamp" and today.newest < then.newest - DAY:
        ends, ended = (f"{datetime.fromtimestamp(each.newest, UTC):%Y-%m-%d}" for each in (today, then))
        raise InputError(f"The log ends on {ends}, and the model's went on to {ended}. {ending}")
