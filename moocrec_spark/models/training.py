"""Fits a model's parts in turn, and checks it on the held-out courses."""

from dataclasses import replace

from moocrec_spark.config import Config
from moocrec_spark.core.stages import Stages
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.dataset.log import Log
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.check import RIVAL, Check, K, observe_held_out
from moocrec_spark.models.contract import Fit, Training
from moocrec_spark.models.registry import PARTS, RECOMMENDERS, fitted_parts
from moocrec_spark.models.trained import TrainedModel


class Fitter:
    """Fits models on one log. Models that have a part in common, as in `evaluate` and `tune`, fit it once."""

    def __init__(self, log: Log, config: Config, stages: Stages, scratch: Folder | None = None) -> None:
        self.log, self.stages, self.scratch = log, stages, scratch
        self.holdout = Holdout.choose(log, config.sample)
        self.seen = self.holdout.hide(log)
        self._fits: dict[tuple[str, str], tuple[Fit, float]] = {}

    def fit(self, config: Config, checked: bool = True) -> TrainedModel:
        """Train `config.model`. Without `checked`, it has a check only if fitting made one anyway."""
        fits = {name: self.part(name, config) for name in fitted_parts(config.model)}
        check = fits[config.model].check if config.model in fits else None
        return TrainedModel(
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
            with self.stages(part.stage):
                fit = part.fit(training)
            self._fits[key] = fit, self.stages.last
        return self._fits[key][0]

    def seconds(self, config: Config) -> float:
        """How long fitting this model would have taken with no part shared."""
        names = {*PARTS[config.model].needs, config.model} & {*fitted_parts(config.model)}
        return sum(self._fits[self._key(name, config)][1] for name in names)

    def keep_only(self, name: str) -> None:
        """Free the fits of every other part."""
        self._fits = {key: fit for key, fit in self._fits.items() if key[0] == name}

    def _key(self, name: str, config: Config) -> tuple[str, str]:
        return name, repr(PARTS[name].depends_on(config))

    def _training(self, parts: tuple[str, ...], config: Config) -> Training:
        fits = {name: self.part(name, config) for name in parts}
        learned = {name: fit.before or fit.learned for name, fit in fits.items()}
        # A long list would multiply the candidates that come back to the driver.
        return Training(self.seen, config.model_copy(update={"top": K}), learned, self.holdout, self.scratch)

    def _check(self, config: Config) -> Check:
        training = self._training(tuple(fitted_parts(config.model)), config)
        with self.stages("check"):
            scorers = {name: RECOMMENDERS[name].bind(training) for name in (config.model, RIVAL)}
            found = observe_held_out(
                self.seen,
                self.holdout,
                config,
                lambda learners, allowed: ({name: each.score(learners, allowed) for name, each in scorers.items()}, {}),
            )
        return Check.of({name: found[name] for name in scorers}, config.model) if found else Check(config.model)
