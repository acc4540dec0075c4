"""Fits models and baselines on the training side of a split, and measures them on its truth."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from pyspark.sql import functions as F

from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.stages import Stages, logger
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.enrolments import keyed
from moocrec_spark.dataset.histories import Histories, gather
from moocrec_spark.dataset.log import prepare
from moocrec_spark.dataset.splits import Split
from moocrec_spark.evaluation.contenders import resolve
from moocrec_spark.evaluation.measure import Measurer, Sums
from moocrec_spark.evaluation.results import Results
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import history_factors, shares
from moocrec_spark.models.registry import RECOMMENDERS
from moocrec_spark.models.training import Fitter

DIVERSITY_FACTORS = 32
"""A list's diversity is measured in this many factors of the learner-course matrix."""


class Comparison:
    """Reads, profiles and clusters once, however many models are then compared."""

    def __init__(self, split: Split, config: Config, stages: Stages, scratch: Folder | None = None) -> None:
        """ALS needs `scratch`: a place that executors can write to, and that it deletes afterwards."""
        self.config, self.stages = config, stages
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
        self.fitter = Fitter(log, config, stages, scratch)
        self.learned = {"profiles": self.fitter.part("profiles", config).learned}
        """The first fit of each part, for the report."""
        self.memory = Memory(log.summary, config.profiles.forgetting)
        weights = shares(log.sample, self.memory)[: 5 * config.profiles.learners]
        self.course_vectors = history_factors(weights, DIVERSITY_FACTORS, config.seed).astype(np.float32)

    def __enter__(self) -> "Comparison":
        return self

    def __exit__(self, *_: object) -> None:
        self.learners.unpersist()
        self.log.release()

    def named(self, names: Sequence[str]) -> Results:
        """Compare the contenders with these names. One that needs ratings is left out if the log has none."""
        contenders = {name: resolve(name, self.config) for name in names}
        for name, settings in list(contenders.items()):
            if RECOMMENDERS[settings.model].needs_ratings and len(contenders) > 1 and not self.log.summary.ratings:
                logger.info(f"The {name} baseline is left out, since the log has no ratings.")
                del contenders[name]
        return self.compare(contenders)

    def compare(self, contenders: Mapping[str, Config]) -> Results:
        """Fit and measure each contender, given by its name in the results and its settings."""
        log, config, scorers, seconds = self.log, self.config, {}, {}
        lengths = sorted({config.top, *config.evaluate.lengths})
        for name, settings in contenders.items():
            model = self.fitter.fit(settings, checked=False)
            self.learned = model.learned | self.learned
            with self.stages("indexes", quiet=True):
                scorers[name] = model.bind(log, settings.model_copy(update={"top": lengths[-1]}))
            seconds[name] = self.fitter.seconds(settings) + self.stages.last
        measurer = Measurer(
            scorers=scorers,
            eligibility=Eligibility.build(log, config.rules),
            clusters=self.learned["profiles"].clusters(log.catalogue),
            memory=self.memory,
            surprise=-np.log2((log.counts.learners + 1) / (log.summary.learners - log.summary.new_learners + 1)),
            course_vectors=self.course_vectors,
            lengths=lengths,
            top=config.top,
        )
        with self.stages("measure"):
            return Results(self.total(measurer), seconds, lengths, config.top, log.catalogue.active)

    def total(self, kernel: Callable[[Iterator[Histories]], Iterable[Sums]]) -> Sums:
        """Run a kernel over the learners who have a truth, and add up what it yields."""
        return Sums.total(gather(self.learners, self.log.catalogue.ids, kernel))
