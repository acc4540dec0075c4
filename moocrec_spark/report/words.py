"""How the page writes numbers and names."""

from unicodedata import bidirectional

from moocrec_spark.core.metrics import Estimate
from moocrec_spark.evaluation.contenders import is_baseline
from moocrec_spark.io.tables import Course
from moocrec_spark.models.registry import RECOMMENDERS, VARIANTS

_DESCRIPTIONS = {name: entry.description for name, entry in (RECOMMENDERS | VARIANTS).items()}
_DESCRIPTIONS |= {"tuned": "the best trial's settings", "untuned": "the present settings"}


def model_name(model: str) -> str:
    return "most popular" if model == "popular" else model


def model_note(model: str) -> str:
    note = _DESCRIPTIONS.get(model.partition(":")[0], "")
    return f"baseline: {note}" if is_baseline(model) else note


def course_name(course: Course) -> str:
    """The title, or the id with a word to say that it is one."""
    return course.title or f"course id {course.id}"


def isolated(text: str) -> str:
    """Fence in a right-to-left text, which would otherwise reorder the words around it."""
    return f"\u2068{text}\u2069" if {"R", "AL"} & set(map(bidirectional, text)) else text


def table_name(table: str) -> str:
    return capital(table.replace("_", "-"))


def standing(gain: Estimate) -> str:
    """What a paired interval allows us to say."""
    if gain.low is not None and gain.low > 0:
        return "better"
    return "worse" if gain.high is not None and gain.high < 0 else "unclear"


def interval(estimate: Estimate, style: str = ".3f") -> str:
    return "" if estimate.low is None else f"{estimate.low:{style}} to {estimate.high:{style}}"


def percent(share: float) -> str:
    """Never rounds something to nothing, or most to all."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:,.0%}"


def plain(column: str) -> str:
    return column.replace("_", " ")


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves `SQL` alone."""
    return text[:1].upper() + text[1:]
