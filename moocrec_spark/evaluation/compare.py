"""Fits models and baselines on the training side of a split, and measures them on its truth."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from pyspark.sql import functions as F

from moocrec_spark.artifact.folder import Fitted
from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.stages import Stages, logger
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.enrolments import keyed
from moocrec_spark.dataset.histories import Histories, gather
from moocrec_spark.dataset.log import prepare
from moocrec_spark.dataset.splits import Split
from moocrec_spark.evaluation.contenders import OWN_CODE, resolve
from moocrec_spark.evaluation.measure import Measurer, Sums
from moocrec_spark.evaluation.results import Results
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.baselines import Als, Bias, item_cf
from moocrec_spark.models.cluster_cf.ratings import Baseline
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import history_factors, shares
from moocrec_spark.models.scores import Scorer, popular, trending
from moocrec_spark.models.training import Training, build_scorer

DIVERSITY_FACTORS = 32


class Comparison:
    """Reads, profiles and clusters once, however many models are then compared."""

    def __init__(self, split: Split, config: Config, stages: Stages, scratch: Folder | None = None) -> None:
        """ALS needs `scratch`: a place that executors can write to, and that it deletes afterwards."""
        self.config, self.stages, self.scratch = config, stages, scratch
        with stages("histories"):
            self.log = log = prepare(split.training, config)
            held = F.sort_array(F.collect_list(F.struct("course_id", "rating"))).alias("truth")
            partitions = log.histories.sparkSession.sparkContext.defaultParallelism
            truth = split.truth.repartition(partitions, "learner_id").groupBy("learner_id").agg(held)
            # From the truth's side, so that a learner whom training never saw still counts.
            learners = truth.join(log.histories, "learner_id", "left").repartition(partitions, "learner_id")
            self.learners = keyed(learners, config.seed).persist()
            if not self.learners.count():
                raise InputError(f"Holding out {split.description} leaves nothing to test on. Try another --split.")
        self.training = Training(log, config.sample, stages)
        self.fitted: dict[str, Fitted] = {}
        self.memory = Memory(log.summary, config.profiles.forgetting)
        weights = shares(log.sample, self.memory)[: 5 * config.profiles.learners]
        self.course_vectors = history_factors(weights, DIVERSITY_FACTORS, config.seed).astype(np.float32)

    def named(self, names: Sequence[str]) -> Results:
        if "bias" in names and len(set(names)) > 1 and not self.log.summary.ratings:
            logger.info("The bias baseline is left out, since the log has no ratings.")
            names = [name for name in names if name != "bias"]
        return self.compare({name: resolve(name, self.config) for name in names})

    def compare(self, contenders: Mapping[str, tuple[str, Config]]) -> Results:
        """Each contender is a plain name, as `resolve` gives it, and its settings."""
        log, config, scorers, seconds = self.log, self.config, {}, {}
        lengths = sorted({config.top, *config.evaluate.lengths})
        for name, (plain, settings) in contenders.items():
            self.training.seconds = 0
            if plain not in OWN_CODE:
                self.fitted[name] = self.training.fit(settings, checked=False)
            with self.stages("indexes and baselines", quiet=True):
                fitted, longest = self.fitted.get(name), settings.model_copy(update={"top": lengths[-1]})
                scorers[name] = build_scorer(fitted, log, longest) if fitted else self._baseline(plain, settings)
            seconds[name] = self.training.seconds + self.stages.last
        measurer = Measurer(
            scorers=scorers,
            eligibility=Eligibility.build(log, config.rules),
            clusters=self.training.profiles(config).clusters(log.catalogue),
            memory=self.memory,
            surprise=-np.log2((log.counts.learners + 1) / (log.summary.learners - log.summary.new_learners + 1)),
            course_vectors=self.course_vectors,
            lengths=lengths,
            top=config.top,
        )
        with self.stages("measure"):
            return Results(self.total(measurer), seconds, lengths, config.top, log.catalogue.active)

    def total(self, kernel: Callable[[Iterator[Histories]], Iterable[Sums]]) -> Sums:
        return Sums.total(gather(self.learners, self.log.catalogue.ids, kernel))

    def release(self) -> None:
        self.learners.unpersist()
        self.log.release()

    def _baseline(self, name: str, config: Config) -> Scorer:
        log = self.log
        match name:
            case "popular":
                return popular(log)
            case "trending":
                return trending(log, config.blend.trend_days)
            case "item-cf":
                return item_cf(log)
            case "als":
                assert self.scratch
                return Als.fit(log, config.seed, self.scratch)
        if log.summary.ratings is None:
            raise InputError("The bias baseline needs ratings, and the log has none.")
        return Bias(Baseline.bias(log.summary.ratings, log.counts))
