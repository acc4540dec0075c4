"""What every model, baseline and signal provides: it is fitted, saved, bound to today's log, and then scores."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from moocrec_spark.config import Config
from moocrec_spark.dataset.counts import Count
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.dataset.log import Log
from moocrec_spark.dataset.rehearsal import Case, Rehearsal
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.check import Check
from moocrec_spark.models.scores import Scorer

LEVEL, RELATIVE, OF_THE_BEST = "", " / best", " of the best"
"""A signal's views: its score, that over the score of the learner's best candidate, and that best score itself.

Only stored models use the last.
"""


@dataclass(frozen=True)
class Context:
    """What a recommender is bound to: a log, the settings, and what each fitted part learned, by the part's name."""

    log: Log
    config: Config
    learned: Mapping[str, Any]
    kept: dict[object, tuple[object, Any]] = field(default_factory=dict, kw_only=True)
    """What `keep` holds. The contexts of one replay share it."""

    def keep[Kept](self, name: object, source: object, make: Callable[[], Kept]) -> Kept:
        """`make()`, or what it gave before under this name if `source` is still the very same object."""
        if name not in self.kept or self.kept[name][0] is not source:
            self.kept[name] = source, make()
        return self.kept[name][1]


@dataclass(frozen=True)
class Training(Context):
    """What a part is fitted on. Neither the log's counts and sample nor `learned` has seen any held-out data."""

    whole: Log
    """The log with nothing hidden."""
    stages: Sequence[Mapping[str, Any]]
    """`learned` at the end of each of the holdout's stages."""
    holdout: Holdout
    rehearse: Callable[[Holdout, Iterable[Count]], Rehearsal]
    """Gives the cases of the holdout, or of a part of it, with these counts in each one's log."""
    scratch: Folder | None = None
    """A folder that executors can write to, for a part that needs one. The part deletes it afterwards."""


def bound_cases[Bound](
    cases: Iterable[Case], config: Config, stages: Sequence[Mapping[str, Any]], bind: Callable[[Context], Bound]
) -> Iterator[tuple[Case, Bound]]:
    """Each case, with what `bind` gives for its log. Successive cases that share a log are bound once."""
    log, kept = None, {}  # type: ignore[var-annotated]
    for case in cases:
        if case.log is not log:
            log, bound = case.log, bind(Context(case.log, config, stages[case.stage], kept=kept))
        yield case, bound


class Fit(NamedTuple):
    """What fitting a part gives."""

    learned: Any
    """The part's final state, which is saved in the model folder."""
    earlier: Sequence[Any] = ()
    """Its state at the end of each of the holdout's stages, if it went on to train on the held-out data."""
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
    counts: Iterable[Count] | Callable[[Context], Iterable[Count]] = ()
    """The sums over the whole log that it reads from `log.counted`. All that a run needs are made in one pass."""

    def counts_for(self, context: Context) -> set[Count]:
        return set(self.counts(context) if callable(self.counts) else self.counts)


@dataclass(frozen=True)
class Recommender(Part):
    """A part that scores courses."""

    bind: Callable[[Context], Scorer]
    """Gives the scorer for today's log. The scorer is pickled and sent to the executors."""
    description: str = ""
    """A few plain words, for the report."""
    needs_ratings: bool = False
    tunes: Callable[[Config], tuple[str, ...]] = lambda config: ()
    """Gives the sections of the settings that `tune` searches."""


@dataclass(frozen=True, kw_only=True)
class Signal(Recommender):
    """A recommender whose scores are features of the blend's ranker."""

    floor: float | Callable[[Log], float] | None
    """The ranker sees log(score + floor), so scores well under it look alike. None passes the score as it is."""
    horizon: Literal["next", "days", "any", "none"] = "any"
    """The blends that use it when they are trained: those for the next course, for some days, all, or none."""
    views: tuple[str, ...] = (LEVEL, RELATIVE)
    """The features that a new ranker takes from it."""
    family: str | None = None
    """Signals that say much the same are weighed together as the cause of a recommendation. None gives no causes."""
