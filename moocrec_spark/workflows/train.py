"""Training: fit a model, and let the gate judge its check."""

from dataclasses import asdict, dataclass
from typing import Any

from moocrec_spark.config import Config
from moocrec_spark.core.stages import logger
from moocrec_spark.evaluation.gate import enforce_gate
from moocrec_spark.models.check import K
from moocrec_spark.models.profiles.scope import left_out
from moocrec_spark.models.trained import TrainedModel
from moocrec_spark.models.training import Fitter
from moocrec_spark.workflows.read import Inputs, Result, read_log


@dataclass(frozen=True)
class Trained(Result):
    """A model, beside the log that it was trained on or is to score."""

    model: TrainedModel

    def record(self) -> dict[str, Any]:
        check, network = self.model.check, self.model.learned.get("sodnn")
        return super().record() | {
            "clusters": len(self.model.learned["profiles"].centres),
            "check": asdict(check) | {"gain": check.gain and check.gain._asdict()},
            "losses": [asdict(loss) for loss in network.losses] if network else [],
            "ranks": [asdict(rank) for rank in network.ranks] if network else [],
        }


def train(inputs: Inputs, config: Config) -> Trained:
    """Raises `QualityError` if the gate stops the model. The result's log stays cached until it is released."""
    read = read_log(inputs, config)
    with read.log.released_on_error():
        for part in left_out(read.log):
            logger.info(part)
        model = Fitter(read.log, config, read.stages).fit(config)
        if (check := model.check).learners:
            figures = ", ".join(f"{name} {value:.3f}" for name, value in check.ndcg.items())
            logger.info(f"NDCG@{K} on {check.learners:,} held-out courses: {figures}")
        if check.used != config.model:
            logger.info(f"The blend did not prove better than {check.used} on held-out courses, so it stands back.")
        enforce_gate(check, config.gate)
    return Trained(**vars(read), model=model)
