"""The first screen's answer: do the lists beat "most popular" on held-out courses?"""

from dataclasses import dataclass
from typing import Any

from moocrec_spark.core.metrics import Estimate
from moocrec_spark.evaluation.contenders import is_baseline
from moocrec_spark.models.check import K
from moocrec_spark.report.charts import Bar, Bars, Row
from moocrec_spark.report.comparison import Measured
from moocrec_spark.report.words import POPULAR, model_name, model_note, percent, standing


@dataclass(frozen=True)
class Verdict:
    model: str
    rival: str | None
    """What the model is held against: `popular` where it was measured, and otherwise the best baseline."""
    k: int
    learners: int
    ndcg: dict[str, Estimate]
    gain: Estimate | None

    @property
    def standing(self) -> str:
        return standing(self.gain) if self.gain else "unclear"

    @property
    def headline(self) -> str:
        if self.rival is None or self.gain is None:
            return "The lists were not compared with “most popular”"
        rival, base = f"“{model_name(self.rival)}”", self.ndcg[self.rival].value
        margin = f" by {percent(abs(self.gain.value) / base)}" if base else ""
        return {
            "better": f"The lists beat {rival}{margin}",
            "worse": f"The lists lose to {rival}{margin}",
            "unclear": f"The lists are not clearly better than {rival}",
        }[self.standing]

    @property
    def stronger_baseline(self) -> str | None:
        """Beating "most popular" means less when another simple method does better still."""
        best = max(filter(is_baseline, self.ndcg), key=lambda name: self.ndcg[name].value, default=self.rival)
        return best if best and best != self.rival and self.ndcg[best].value > self.ndcg[self.model].value else None

    @property
    def bars(self) -> Bars:
        ranked = sorted(self.ndcg.items(), key=lambda item: -item[1].value)
        return Bars([Row(model_name(name), model_note(name), [Bar(ndcg, is_baseline(name))]) for name, ndcg in ranked])


def judge(record: dict[str, Any], measured: Measured | None) -> Verdict | None:
    """From the comparison where there was one, and otherwise from the gate's check. None if nothing was held out."""
    if measured:
        return _of_comparison(measured, record["settings"]["model"])
    check = record.get("check")
    if not check or not check["learners"]:
        return None
    ndcg = {name: Estimate(value) for name, value in check["ndcg"].items()}
    return Verdict(check["used"], POPULAR, K, check["learners"], ndcg, Estimate(**check["gain"]))


def _of_comparison(measured: Measured, configured: str) -> Verdict:
    results = measured.results
    # The model that would make the lists, rather than whichever came out best on the test data.
    choices = ("tuned", configured, results.best(baseline=False), results.best(baseline=True))
    model = next(name for name in choices if name and name in results.models)
    rival = POPULAR if POPULAR in results.models else results.best(baseline=True)
    rival = None if rival == model else rival
    ndcg = {name: measured.at_top(name, "ndcg") for name in results.models}
    gain = results.gain(model, rival) if rival else None
    return Verdict(model, rival, results.top, results.moments(model).count, ndcg, gain)
