"""Training and recommending, from a prepared log."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from moocrec_spark.artifact.folder import Fitted
from moocrec_spark.config import Config
from moocrec_spark.config.method import Sample
from moocrec_spark.core.stages import Stages
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.dataset.log import Log
from moocrec_spark.models.blend.scorer import Blend, Signals
from moocrec_spark.models.check import Check, K, check_model
from moocrec_spark.models.cluster_cf.scorer import ClusterCF
from moocrec_spark.models.profiles.clusters import ProfileModel, fit_profiles
from moocrec_spark.models.scores import Scorer
from moocrec_spark.models.sodnn.model import NetworkModel, train_network
from moocrec_spark.models.sodnn.ranks import choose_workers
from moocrec_spark.models.sodnn.scorer import Sodnn

Part = TypeVar("Part")


class Training:
    """Fits models on one log. Those that have a part in common, as in `evaluate` and `tune`, fit it once."""

    def __init__(self, log: Log, sample: Sample, stages: Stages) -> None:
        self.log, self.stages = log, stages
        self.holdout = Holdout.choose(log, sample)
        self.seen = self.holdout.hide(log)
        self.parts: dict[str, tuple[Any, float]] = {}
        self.seconds = 0.0
        """What the last fit would have taken with nothing shared."""

    def fit(self, config: Config, checked: bool = True) -> Fitted:
        """The blend is always checked, since that is how its ranker is fitted."""
        log, holdout, seen, self.seconds = self.log, self.holdout, self.seen, 0.0
        profiles = self.profiles(config)
        before, network = None, None
        if config.model != "cluster-cf":
            workers = choose_workers(log.histories.sparkSession.sparkContext, config.workers)
            key = (config.seed, config.profiles, config.network, config.reasons.min_learners)
            before, network = self._once(
                "network", key, lambda: train_network(seen, profiles, holdout, config, workers)
            )
        check, ranker = Check(used=config.model), None
        if checked or config.model == "blend":
            # A long list would multiply the candidates that come back to the driver.
            short = config.model_copy(update={"top": K})
            check, ranker = self._once(
                "blend" if config.model == "blend" else "check",
                config,
                lambda: check_model(seen, holdout, _sources(seen, profiles, before, short), config),
            )
        return Fitted(
            config=config,
            summary=log.summary,
            courses=[replace(course, description=None) for course in log.catalogue.courses],
            course_learners=log.counts.learners,
            profiles=profiles,
            network=network,
            ranker=ranker,
            check=check,
        )

    def profiles(self, config: Config) -> ProfileModel:
        key = (config.seed, config.profiles)
        return self._once("profiles", key, lambda: fit_profiles(self.seen, config.profiles, config.seed))

    def forget(self, *stages: str) -> None:
        self.parts = {key: part for key, part in self.parts.items() if not key.startswith(stages)}

    def _once(self, stage: str, settings: object, make: Callable[[], Part]) -> Part:
        key = f"{stage} {settings!r}"
        if key not in self.parts:
            with self.stages(stage):
                part = make()
            self.parts[key] = part, self.stages.last
        self.seconds += self.parts[key][1]
        return self.parts[key][0]


def build_scorer(fitted: Fitted, log: Log, config: Config) -> Scorer:
    """The model, with its neighbours and course-to-course counts taken from this log."""
    sources = _sources(log, fitted.profiles, fitted.network, config)
    if not isinstance(sources, Signals):
        return sources
    ranker = fitted.ranker and sources.tilted(fitted.ranker, "trending", config.blend.trend_power)
    return Blend(sources, ranker, fitted.check.used)


def build_network(network: NetworkModel, profiles: ProfileModel, log: Log, config: Config) -> Sodnn:
    return Sodnn(network.encoder(log, profiles, config), network.weights_for(len(log.catalogue)))


def _sources(log: Log, profiles: ProfileModel, network: NetworkModel | None, config: Config) -> Scorer | Signals:
    if network is None or config.model == "cluster-cf":
        return ClusterCF.build(log, profiles, config)
    sodnn = build_network(network, profiles, log, config)
    return (
        sodnn if config.model == "sodnn" else Signals.build(log, sodnn, ClusterCF.build(log, profiles, config), config)
    )
