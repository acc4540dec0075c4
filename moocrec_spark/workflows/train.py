"""Training: fit a model, and let the gate judge its check."""

from dataclasses import asdict, dataclass
from typing import Any

from moocrec_spark.config import Config
from moocrec_spark.core.stages import logger
from moocrec_spark.evaluation.gate import enforce_gate
from moocrec_spark.io.tables import date_of
from moocrec_spark.models.check import K
from moocrec_spark.models.profiles.scope import left_out
from moocrec_spark.models.trained import TrainedModel
from moocrec_spark.models.training import Fitter
from moocrec_spark.workflows.read import Inputs, Result, read_log


@dataclass(frozen=True)
class Trained(Result):
    """A model, beside the log that it was trained on or is to score."""

    model: TrainedModel

    def check_warnings(self) -> list[str]:
        """What the check says against the model, short of stopping it."""
        check, gain = self.model.check, self.model.check.gain_over_trending
        found = [check.warning] if check.warning else []
        if not check.learners and check.held_out:
            found.append(f"The check measured nothing: the log has too little to test on ({check.held_out}).")
        if gain and gain.high is not None and gain.high < 0:
            found.append(f"In the check, {check.used} was clearly worse than the list of trending courses.")
        return found

    def record(self) -> dict[str, Any]:
        check, network = self.model.check, self.model.learned.get("sodnn")
        trained, paired = self.model.summary, {"gain": check.gain, "gain_over_trending": check.gain_over_trending}
        gains = {name: gain and gain._asdict() for name, gain in paired.items()}
        return super().record() | {
            "model_id": self.model.id,
            "clusters": len(self.model.learned["profiles"].centres),
            "check": asdict(check)
            | gains
            | {"trained_on_log_until": date_of(trained.newest) if trained.clock == "timestamp" else None},
            "warnings": self.tables.warnings + self.check_warnings(),
            "losses": [asdict(loss) for loss in network.losses] if network else [],
            "network_learner_share": network.learner_share if network else None,
            "ranks": [asdict(rank) for rank in network.ranks] if network else [],
        }


def train(inputs: Inputs, config: Config) -> Trained:
    """Raises `QualityError` if the gate stops the model. The result's log stays cached until it is released."""
    read = read_log(inputs, config)
    with read.log.released_on_error():
        for part in left_out(read.log):
            logger.info(part)
        trained = Trained(**vars(read), model=Fitter(read.log, read.config, read.stages).fit(read.config))
        if (check := trained.model.check).learners:
            figures = ", ".join(f"{name} {value:.3f}" for name, value in check.ndcg.items())
            logger.info(f"NDCG@{K} on {check.held_out} ({check.lists:,} lists): {figures}")
        if check.learners and check.used != config.model:
            logger.info(f"The blend was clearly worse than {check.used} in the check, so it stands back.")
        for warning in trained.check_warnings():
            logger.warning(warning)
        enforce_gate(check, config.gate)
    return trained
