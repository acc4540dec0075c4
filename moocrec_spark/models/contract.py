"""What every model, baseline and signal provides: it is fitted, saved, bound to today's log, and then scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from moocrec_spark.config import Config
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.dataset.log import Log
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.check import Check
from moocrec_spark.models.scores import Scorer


@dataclass(frozen=True)
class Context:
    """What a recommender is bound to: a log, the settings, and what each fitted part learned, by the part's name."""

    log: Log
    config: Config
    learned: Mapping[str, Any]


@dataclass(frozen=True)
class Training(Context):
    """What a part is fitted on. Neither the log's counts and sample nor `learned` has seen the held-out courses."""

    holdout: Holdout
    scratch: Folder | None = None
    """A folder that executors can write to, for a part that needs one. The part deletes it afterwards."""


class Fit(NamedTuple):
    """What fitting a part gives."""

    learned: Any
    """The part's final state, which is saved in the model folder."""
    before: Any = None
    """Its state before it saw the held-out courses, if it went on to train on them."""
    check: Check | None = None
    """Its accuracy on the held-out courses, if fitting had to measure that anyway."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """Something that may be fitted and saved. Parts that several recommenders need are fitted once."""

    fit: Callable[[Training], Fit] | None = None
    """None if there is nothing to learn beyond what `bind` reads from the log."""
    learned_type: type | None = None
    """The dataclass that `fit` learns. Its fields, which are arrays and JSON values, are saved by name."""
    needs: tuple[str, ...] = ()
    """The parts whose learned state it reads, in the order in which they are fitted."""
    depends_on: Callable[[Config], object] = repr
    """The settings that change what it learns. Runs that agree on them share one fit."""
    stage: str = "baselines"
    """What the log and run.json call the time spent fitting it."""


@dataclass(frozen=True)
class Recommender(Part):
    """A part that scores courses."""

    bind: Callable[[Context], Scorer]
    """Gives the scorer for today's log. The scorer is pickled and sent to the executors."""
    description: str = ""
    """A few plain words, for the report."""
    needs_ratings: bool = False
    tunes: tuple[str, ...] = ()
    """The sections of the settings that `tune` searches."""


@dataclass(frozen=True, kw_only=True)
class Signal(Recommender):
    """A recommender whose scores are features of the blend's ranker."""

    floor: float | Callable[[Log], float] | None
    """The ranker sees log(score + floor), so scores well under it look alike. None passes the score as it is."""
    share: float = 0
    """The share of the blend's candidates that it proposes."""
