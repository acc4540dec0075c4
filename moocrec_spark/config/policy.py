"""Settings that say what may be recommended, how it is worded, and when a run stops."""

from string import Formatter
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationInfo, field_validator

from moocrec_spark.config.base import Section


class Rules(Section):
    """Rules on request. Activity, prerequisites, exclusions and visibility apply whenever the input has them."""

    match_language: bool = False
    """Recommend only courses in one of the learner's languages, where both are known."""
    per_subject: NonNegativeInt = 0
    """At most this many courses of one subject in a list; 0 sets no limit."""


class Wording(Section):
    """The text of each reason. A text may use the placeholder that its default has."""

    after: str = "Often taken after {course}"
    """Many learners took the course soon after this one."""
    peers: str = "Taken by learners who took {course}"
    """The learner's neighbours raised it, and enough learners took both."""
    history: str = "Because you took {course}"
    """This course of the learner's raised it most."""
    similar: str = "Similar to {course}"
    """The two courses share traits or title words."""
    new: str = "New in {subject}"
    """A course that nobody has taken yet, like one of the learner's."""
    job: str = "Popular with learners in {job}"
    """The learner's job raised it, and it is taken more in that job than elsewhere."""
    newcomers: str = "Popular with new learners"
    """The learner has no history, and others start with this course."""
    trending: str = "Trending now"
    """Its recent enrolments raised it, and it is among the most taken lately."""
    popular: str = "Popular on the platform"
    """Its popularity raised it, or it fills up the list."""
    other: str = "More to explore"
    """No reason rests on enough learners."""

    @field_validator("*")
    @classmethod
    def _known_placeholders(cls, text: str, info: ValidationInfo) -> str:
        default = cls.model_fields[str(info.field_name)].default
        known = {part[1:] for part in Formatter().parse(default)}
        if any(part[1] is not None and part[1:] not in known for part in Formatter().parse(text)):
            raise ValueError(f"it may use only the placeholder in {default!r}")
        return text


class Reasons(Section):
    """The reason beside each recommendation."""

    min_learners: int = Field(default=5, ge=2)
    """No reason rests on fewer learners than this, and no model names a job or company with fewer."""
    wording: Wording = Wording()


class Gate(Section):
    """Checks for unattended runs."""

    enabled: bool = True
    """Exit with status 3, publishing nothing, if the model is clearly worse than popularity or under the floor."""
    min_learners: PositiveInt = 500
    """The comparison with popularity counts only on at least this many held-out learners."""
    floor: float = Field(default=0.0, ge=0, le=1)
    """The lowest NDCG@10 to accept on the held-out courses."""
    allow_stale_log: bool = False
    """Let `score` take a log that is much smaller, or older, than the one that its model was trained on."""


class Evaluate(Section):
    """How `evaluate` and `tune` hold out data and measure."""

    split: Literal["auto", "nights", "time", "last", "random"] = "auto"
    """`auto` is `nights` for a horizon in days, and `last` for the horizon `next`."""
    days: PositiveFloat = 60
    """The splits by nights and by time hold out the last this many days."""
    share: float = Field(default=0.2, gt=0, lt=1)
    """The random split holds out this share."""
    min_courses: NonNegativeInt = 0
    """Keep only learners with at least this many courses, as the Cluster-CF paper does with ten."""
    lengths: list[PositiveInt] = Field(default=[5, 10, 20], min_length=1)
    """The list lengths to measure, besides `top`."""
    models: list[str] = Field(
        default=["blend", "cluster-cf", "sodnn", "popular", "trending", "item-cf", "bias"], min_length=1
    )
    """The models and baselines to compare."""
    lists: bool = False
    """Also write every model's lists for the held-out learners, to `lists/`."""


class Tune(Section):
    """The budget of `tune`; the search ends with whichever runs out first."""

    trials: PositiveInt = 20
    """How many settings to try."""
    minutes: PositiveFloat = 15
    """No trial starts after this long."""
