"""The verdict on published lists, in plain words."""

from dataclasses import dataclass

from moocrec_spark.core.metrics import Estimate
from moocrec_spark.core.plurals import counted
from moocrec_spark.evaluation.effect import Arm, Experiment, Standing


@dataclass(frozen=True)
class Finding:
    standing: Standing
    headline: str
    detail: str
    more_days: int | None = None
    """How long to wait, when it is too early and waiting will help."""


def without_control(arm: Arm) -> Finding:
    """A hit rate is no lift, since learners might have taken those courses anyway."""
    rate = arm.estimate("hit_rate")
    headline = f"{rate.value:.1%} of enrolments were on the learner's list" if rate else "Nobody has enrolled yet"
    detail = (
        "Without a control arm, nothing says whether the lists caused any enrolment. Set control.share to find out."
    )
    return Finding("no control", headline, detail)


def with_control(experiment: Experiment, smallest_lift: float) -> Finding:
    """Only enrolments a learner decide: with a choice of measures, one would too often look good by chance."""
    ours, theirs = (arm.value("enrolments") for arm in (experiment.model, experiment.control))
    detail = f"A learner made {ours:.3g} enrolments with the model's lists and {theirs:.3g} with the control's"
    detail += f"{_lift(experiment.lift())}."
    smallest = f"{100 * smallest_lift:g}%"
    match standing := experiment.standing(smallest_lift):
        case "better":
            return Finding(standing, "The lists raised enrolments", detail)
        case "worse":
            return Finding(standing, "The lists lowered enrolments", detail)
        case "no difference":
            return Finding(standing, "No clear difference", f"{detail} A lift of {smallest} would probably have shown.")
    if days := experiment.more_days(smallest_lift):
        headline = f"Too early: about {counted(days, 'more day')}"
        return Finding(standing, headline, f"{detail} By then a lift of {smallest} would probably show.", days)
    if not ours + theirs:
        return Finding(standing, "Too early: nobody has enrolled yet", "Measure again with a later log.")
    smaller, larger = sorted(arm.total("learners") for arm in (experiment.model, experiment.control))
    start = "Bring control.share nearer to 0.5, or look" if larger > 2 * smaller else "Look"
    advice = (
        f"With arms of this size, a lift of {smallest} would probably not show within a year. "
        f"{start} for a larger lift with measure.smallest_lift."
    )
    return Finding(standing, "Too early, and too few learners for a small lift to show", f"{detail} {advice}")


def _lift(lift: Estimate | None) -> str:
    if lift is None or lift.low is None:
        return ", which is too little to go on"
    return f": a difference of {lift.value:+.1%} (95% interval {lift.low:+.1%} to {lift.high:+.1%})"
