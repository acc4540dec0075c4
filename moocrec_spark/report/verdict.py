"""The first screen's answer: do the lists beat the best simple baseline, and for whom and when was that measured?"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from moocrec_spark.core.metrics import Estimate
from moocrec_spark.evaluation.measurer import ALL, NEW, RETURNING
from moocrec_spark.models.check import K
from moocrec_spark.report.charts import Bar, Bars, Row
from moocrec_spark.report.comparison import Measured
from moocrec_spark.report.words import capital, model_name, model_note, percent, standing


class Group(NamedTuple):
    """How the lists did for some of the learners who were tested."""

    lists: int
    learners: int
    """At least this many learners had those lists."""
    ndcg: dict[str, Estimate]
    gain: Estimate | None = None
    """The paired difference between the model and its rival, where it is known."""


@dataclass(frozen=True)
class Verdict:
    model: str
    rival: str | None
    """The best baseline other than the model itself."""
    k: int
    held_out: str
    horizon: int | str
    groups: dict[str, Group]
    """By the names of the segments in metrics.csv."""
    by_night: dict[str, dict[str, float]]
    """Empty unless nights were replayed."""

    @property
    def everyone(self) -> Group:
        return self.groups[ALL]

    @property
    def new_lists(self) -> int:
        return self.groups[NEW].lists if NEW in self.groups else 0

    @property
    def of_next_course(self) -> bool:
        """Whether the test was to find each learner's last course, from the ones before it."""
        return not self.by_night and "last course" in self.held_out

    @property
    def standing(self) -> str:
        return standing(self.everyone.gain) if self.everyone.gain else "unclear"

    @property
    def headline(self) -> str:
        if self.rival is None or (gain := self.everyone.gain) is None:
            return "The lists were not compared with a baseline"
        rival, base = f"“{model_name(self.rival)}”", self.everyone.ndcg[self.rival].value
        margin = f" by {percent(abs(gain.value) / base)}" if base else ""
        finding = {
            "better": f"beat {rival}{margin}",
            "worse": f"lose to {rival}{margin}",
            "unclear": f"are not clearly better than {rival}",
        }[self.standing]
        return capital(f"{self._occasion}, the lists {finding}")

    @property
    def bars(self) -> Bars:
        ranked = sorted(self.everyone.ndcg.items(), key=lambda item: -item[1].value)
        return Bars([Row(model_name(name), model_note(name), [Bar(ndcg, name != self.model)]) for name, ndcg in ranked])

    @property
    def _occasion(self) -> str:
        if not self.by_night:
            return "for the very next course" if self.of_next_course else "on held-out courses"
        return "night by night" if self.horizon in (1, "auto") else f"shown for {self.horizon} days"


def judge(record: dict[str, Any], measured: Measured | None) -> Verdict | None:
    """From the comparison where there was one, and otherwise from the gate's check. None if nothing was measured."""
    if measured:
        return _of_comparison(measured, record["settings"], record["evaluation"]["held_out"])
    check = record.get("check")
    return _of_check(check, record["settings"]) if check and check["learners"] else None


def _of_check(check: dict[str, Any], settings: dict[str, Any]) -> Verdict:
    model, gains = check["used"], {"trending": check["gain_over_trending"], "popular": check["gain"]}
    rival = max((name for name in gains if gains[name] and name != model), key=check["ndcg"].get, default=None)
    lists, new = check["lists"], check["new_lists"]

    def group(lists: int, learners: int, means: dict[str, float], gain: Estimate | None = None) -> Group:
        return Group(lists, learners, {name: Estimate(value) for name, value in means.items()}, gain)

    groups = {
        ALL: group(lists, check["learners"], check["ndcg"], Estimate(**gains[rival]) if rival else None),
        NEW: group(new, new, check["ndcg_new"]),
        RETURNING: group(lists - new, check["learners"] - new, check["ndcg_returning"]),
    }
    groups = {name: each for name, each in groups.items() if each.ndcg}
    return Verdict(model, rival, K, check["held_out"], settings["horizon"], groups, check["by_night"])


def _of_comparison(measured: Measured, settings: dict[str, Any], held_out: str) -> Verdict:
    results = measured.results
    rival = results.rival(model := results.ours(settings["model"]))
    groups = {
        segment: Group(
            results.moments(model, segment).count,
            results.moments(model, segment).learners,
            {name: measured.at_top(name, "ndcg", segment) for name in measured.ranked},
            results.gain(model, rival, segment) if rival else None,
        )
        for segment in results.segments
    }
    return Verdict(model, rival, results.top, held_out, settings["horizon"], groups, results.by_night())
