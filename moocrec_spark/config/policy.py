"""Settings that say what may be recommended, how it is worded, and when a run stops."""

from string import Formatter
from typing import Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from moocrec_spark.config.base import Section
from moocrec_spark.config.inputs import Text


class Rules(Section):
    """What a list may hold. Dates, prerequisites, exclusions and visibility apply whenever the input has them."""

    match_language: bool = False
    """Recommend only courses in one of the learner's languages, where both are known."""
    per_subject: NonNegativeInt = 0
    """At most this many courses of one subject in a list; 0 sets no limit."""
    distinct_titles: bool = True
    """Treat courses with the same title, subjects, level and language as one: taken once, and listed once."""
    heed_ratings: bool = True
    """Lower the score of a course that its takers rate low."""
    new_days: NonNegativeFloat = 14
    """A course that opened within this many days gets the last place in the lists that it suits; 0 turns that off."""
    new_learners: PositiveInt = 30
    """It does so until it has this many learners."""
    rest_after: PositiveInt = 3
    """With `input.shown`, a course rests while it has been shown on this many of the last `rest_days` days."""
    rest_days: PositiveFloat = 30
    """How long a showing counts towards a rest."""


class Control(Section):
    """The control arm, for `moocrec measure`."""

    share: float = Field(default=0.0, ge=0, lt=1)
    """The share of learners who get another model's lists; 0 turns the arm off."""
    model: str = "trending"
    """The model that makes their lists."""
    salt: Text = ""
    """Decides who is in the arm. Change it to start a new experiment."""


class Wording(Section):
    """The text of each reason. A text may use the placeholder that its default has."""

    after: str = "Often taken after {course}"
    """Many learners took the course soon after this one."""
    peers: str = "Taken by learners who took {course}"
    """Notably many learners took both courses."""
    history: str = "Because you took {course}"
    """This course of the learner's raised it most, and notably many learners took both."""
    similar: str = "Similar to {course}"
    """The two courses are about the same thing, by their subjects and titles."""
    new: str = "New in {subject}"
    """A newly opened course, or one that nobody has taken yet, like one of the learner's."""
    job: str = "Popular with learners in {job}"
    """The learner's job raised it, and it is taken more in that job than elsewhere."""
    newcomers: str = "Popular with new learners"
    """The learner has no history, and others start with this course."""
    trending: str = "Trending now"
    """Its recent enrolments raised it, and it is among the most taken lately."""
    popular: str = "Popular on the platform"
    """It is in the more taken half of the courses."""
    launched: str = "New course"
    """A newly opened course that has a place in the list, and no subject."""
    promoted: str = "Featured"
    """A promotion that gives no reason of its own."""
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


class Measure(Section):
    """How `measure` judges an experiment."""

    smallest_lift: PositiveFloat = 0.1
    """The smallest change in enrolments a learner that matters: 0.1 is 10%. It sets how long there is to wait."""
