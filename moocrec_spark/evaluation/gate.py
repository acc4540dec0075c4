"""The quality gate, which stops an unattended run before it publishes a bad model."""

from moocrec_spark.config.policy import Gate
from moocrec_spark.core.errors import QualityError
from moocrec_spark.models.check import RIVAL, Check, K


def enforce_gate(check: Check, gate: Gate) -> None:
    """Raise `QualityError` if the check shows the model clearly worse than popularity, or under the floor."""
    if not gate.enabled:
        return
    ending = "Nothing was published. Check the input, or set gate.enabled=false."
    if check.gain is None:
        if gate.floor:
            raise QualityError(f"gate.floor is set, but no course could be held out to measure. {ending}")
        return
    measured = f"On {check.learners:,} held-out courses the model's NDCG@{K} is {check.ndcg[check.used]:.3f}"
    if check.learners >= gate.min_learners and check.gain.high is not None and check.gain.high < 0:
        raise QualityError(f"{measured}, clearly under popularity's {check.ndcg[RIVAL]:.3f}. {ending}")
    if check.ndcg[check.used] < gate.floor:
        raise QualityError(f"{measured}, under gate.floor ({gate.floor:g}). {ending}")
