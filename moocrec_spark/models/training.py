"""Fits a model's parts in turn, and checks it on the held-out data."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from moocrec_spark import __version__
from moocrec_spark.config import Config
from moocrec_spark.core.side_by_side import side_by_side
from moocrec_spark.core.stages import Stages
from moocrec_spark.dataset.counts import Count, Dated
from moocrec_spark.dataset.holdout import Holdout, LastCourses
from moocrec_spark.dataset.log import Log, in_share
from moocrec_spark.dataset.nights import RecentNights
from moocrec_spark.dataset.rehearsal import Rehearsal
from moocrec_spark.dataset.timeline import TOTALS, Timeline
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.check import RIVALS, Check, K
from moocrec_spark.models.contract import Context, Fit, Training
from moocrec_spark.models.observe import check_of, observe, scores_by_name
from moocrec_spark.models.registry import PARTS, RECOMMENDERS, fitted_parts
from moocrec_spark.models.trained import TrainedModel


class Fitter:
    """Fits models on one log. Models that have a part in common, as in `evaluate` and `tune`, fit it once."""

    def __init__(self, log: Log, config: Config, stages: Stages, scratch: Folder | None = None) -> None:
        """`config` must have its horizon settled; every model that is fitted shares it."""
        self.log, self.stages, self.scratch = log, stages, scratch
        self.holdout: Holdout = (
            RecentNights.choose(log, config.horizon, config.sample)
            if isinstance(config.horizon, int)
            else LastCourses.choose(log, config.sample)
        )
        self.seen = log.seeing(log.sample.first(self.holdout.visible(log.sample)[0]).with_history())
        self._fits: dict[tuple[str, str], tuple[Fit, float]] = {}
        self._dated: dict[Count, Dated] = {}

    def fit(self, config: Config, checked: bool = True) -> TrainedModel:
        """Train `config.model`. Without `checked`, it has a check only if fitting made one anyway."""
        control = fitted_parts(config.control.model) if config.control.share else []
        names, context = [*dict.fromkeys([*fitted_parts(config.model), *control])], Context(self.seen, config, {})
        rehearsed = [*names, *[config.model, *RIVALS] * checked]
        if any(self._key(name, config) not in self._fits for name in names) or checked:
            counts = {count for name in rehearsed for count in PARTS[name].counts_for(context)}
            spark = self.log.histories.sparkSession
            side_by_side(spark, partial(self.part, names[0], config), partial(self._count, counts))
        fits = {name: self.part(name, config) for name in names}
        check = fits[config.model].check if config.model in fits else None
        made_of = repr(
            (__version__, config.model_dump(exclude={"workers", "format", "evaluate", "tune"}), self.log.summary)
        )
        return TrainedModel(
            id=hashlib.sha256(made_of.encode() + self.log.counts.learners.tobytes()).hexdigest()[:12],
            config=config,
            summary=self.log.summary,
            courses=[replace(course, description=None) for course in self.log.catalogue.courses],
            course_learners=self.log.counts.learners,
            learned={name: fit.learned for name, fit in fits.items()},
            check=check or (self._check(config) if checked else Check(config.model)),
        )

    def part(self, name: str, config: Config) -> Fit:
        """One part's fit, which is made only if no earlier call had the settings that it depends on."""
        part, key = PARTS[name], self._key(name, config)
        if key not in self._fits:
            assert part.fit
            training = self._training(part.needs, config)
            # The driver's matrices are small, and on a shared machine BLAS's threads fight for the cores.
            with self.stages(part.stage) as timing, threadpool_limits(1):
                fit = part.fit(training)
            self._fits[key] = fit, timing.seconds
        return self._fits[key][0]

    def seconds(self, config: Config) -> float:
        """How long fitting this model would have taken with no part shared."""
        names = {*PARTS[config.model].needs, config.model} & {*fitted_parts(config.model)}
        return sum(self._fits[self._key(name, config)][1] for name in names)

    def keep_only(self, *names: str) -> None:
        """Free the fits of every other part."""
        self._fits = {key: fit for key, fit in self._fits.items() if key[0] in names}

    def _key(self, name: str, config: Config) -> tuple[str, str]:
        return name, repr(PARTS[name].depends_on(config))

    def _count(self, counts: Iterable[Count]) -> None:
        """Add up those that no earlier call did. Asking for many at once saves passes over the log."""
        if missing := {*TOTALS, *counts} - set(self._dated):
            with self.stages("counts"):
                self._dated |= self.holdout.count(self.log, missing)

    def _rehearse(self, holdout: Holdout, counts: Iterable[Count]) -> Rehearsal:
        self._count(counts := {*TOTALS, *counts})
        timeline = Timeline(self.log, {count: self._dated[count] for count in counts})
        return Rehearsal(holdout, self.log.histories.where(in_share(holdout.share)), timeline)

    def _training(self, parts: tuple[str, ...], config: Config) -> Training:
        fits = {name: self.part(name, config) for name in parts}
        stages = [
            {name: fit.earlier[stage] if fit.earlier else fit.learned for name, fit in fits.items()}
            for stage in range(len(self.holdout.visible(self.seen.sample)))
        ]
        short = config.model_copy(update={"top": K})  # a long list would multiply the candidates that are collected
        return Training(self.seen, short, stages[0], self.log, stages, self.holdout, self._rehearse, self.scratch)

    def _check(self, config: Config) -> Check:
        training, holdout = self._training(tuple(fitted_parts(config.model)), config), self.holdout.only_checked()
        tried = {name: RECOMMENDERS[name] for name in (config.model, *RIVALS)}
        counts = {count for each in tried.values() for count in each.counts_for(training)}
        with self.stages("check"):
            found = observe(training, holdout, counts, partial(scores_by_name, {k: v.bind for k, v in tried.items()}))
        if not found:
            return Check(config.model, held_out=holdout.describe())
        return check_of(
            found, np.arange(len(found["key"])), {name: found[name] for name in tried}, config.model, holdout
        )
