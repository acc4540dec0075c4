"""Fits models and baselines on the training side of a split, and measures them on its truth."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from moocrec_spark.config import Config
from moocrec_spark.core.arrays import lookup, padded
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.stages import Stages, logger
from moocrec_spark.dataset.counts import Count, Dated
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.dataset.enrolments import keyed
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import prepare
from moocrec_spark.dataset.nights import Replay
from moocrec_spark.dataset.rehearsal import Case, Rehearsal, Truth, dealt_by_key, in_blocks
from moocrec_spark.dataset.splits import Split
from moocrec_spark.dataset.timeline import TOTALS, Timeline, count_log
from moocrec_spark.evaluation.contenders import resolve
from moocrec_spark.evaluation.measurer import LISTS, Measurer, Totals
from moocrec_spark.evaluation.results import Results
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.contract import Context
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import history_factors, shares
from moocrec_spark.models.registry import RECOMMENDERS
from moocrec_spark.models.training import Fitter

DIVERSITY_FACTORS = 32
"""A list's diversity is measured in this many factors of the learner-course matrix."""


@dataclass(frozen=True)
class OneList:
    """A plan in which each learner gets one list, from the training log, for the courses in their `truth` column."""

    def groups(self, learners: Histories) -> Iterator[tuple[int, np.ndarray]]:
        return dealt_by_key(learners, np.ones(len(learners), bool))

    def cases(self, timeline: Timeline, groups: Iterable[tuple[int, Histories]]) -> Iterator[Case]:
        log = timeline.standing(None, timeline.log.sample)
        for group, members in groups:
            for learners in in_blocks(members):
                column = learners.column("truth")
                courses, ratings = (
                    lookup(column.flatten().field("course_id"), log.catalogue.ids),
                    column.flatten().field("rating"),
                )
                truth = Truth.of(column.value_lengths().to_numpy(), courses, ratings.to_numpy(zero_copy_only=False))
                yield Case(log, learners, truth, np.zeros(len(learners)), group)


class Comparison:
    """Reads, profiles and clusters once, however many models are then compared. `with` frees its cached tables."""

    def __init__(self, split: Split, config: Config, stages: Stages, scratch: Folder | None = None) -> None:
        """ALS needs `scratch`: a place that executors can write to, and that it deletes afterwards."""
        self.config, self.stages, self.replay = config, stages, split.replay
        with stages("histories"):
            self.log = self._tested = log = prepare(split.training, config)
            """The training side."""
            if split.whole:  # the log that `score` would be given on the last night
                self._tested = prepare(split.whole, config, log.catalogue.courses)
                self._learners = self._tested.histories
            else:
                self._learners = self._with_truth(split.truth)

        if split.truth.isEmpty():
            self.__exit__()
            raise InputError(f"Holding out {split.description} leaves nothing to test on. Try another --split.")
        self.fitter = Fitter(log, config, stages, scratch)
        self.learned = {"profiles": self.fitter.part("profiles", config).learned}
        """The first fit of each part, for the report."""
        self.warnings = list(self._tested.warnings)
        self._dated: dict[Count, Dated] = {}
        weights = shares(log.sample, Memory(log.summary, config.profiles.forgetting))[: 5 * config.profiles.learners]
        self._course_vectors = history_factors(weights, DIVERSITY_FACTORS, config.seed).astype(np.float32)

    def __enter__(self) -> Comparison:
        return self

    def __exit__(self, *_: object) -> None:
        self._learners.unpersist()
        self.log.release()

    def named(self, names: Sequence[str]) -> Results:
        """Compare the contenders with these names. One that needs ratings is left out if the log has none."""
        contenders = {name: resolve(name, self.config) for name in names}
        for name, settings in list(contenders.items()):
            if RECOMMENDERS[settings.model].needs_ratings and not self.log.summary.ratings:
                if len(contenders) == 1:
                    raise InputError(f"The {name} baseline needs ratings, and the log has none.")
                logger.info(f"The {name} baseline is left out, since the log has no ratings.")
                del contenders[name]
        return self.compare(contenders)

    def compare(self, contenders: Mapping[str, Config]) -> Results:
        """Fit and measure each contender, given by its name in the results and its settings."""
        log, config, tested = self.log, self.config, self._tested
        models = {name: self.fitter.fit(settings, checked=False) for name, settings in contenders.items()}
        counts: set[Count] = set()
        for model in models.values():
            self.learned = model.learned | self.learned
            counts |= RECOMMENDERS[model.config.model].counts_for(Context(log, model.config, model.learned))
            if model.check.warning and model.check.warning not in self.warnings:
                self.warnings.append(model.check.warning)
        takers, size = log.summary.learners - log.summary.new_learners, len(tested.catalogue)
        measurer = Measurer(
            contenders={name: (model.config, model.learned) for name, model in models.items()},
            eligibility=Eligibility.build(tested, config.rules),
            clusters=self.learned["profiles"].clusters(tested.catalogue),
            surprise=-np.log2((padded(log.counts.learners, size) + 1) / (takers + 1)),
            course_vectors=padded(self._course_vectors, size),
            config=config,
            tasks=2 * tested.histories.rdd.getNumPartitions(),
        )
        with self.stages("measure"):
            tried, lists = self.rehearsal(counts).map(measurer.try_cases), None
            if config.evaluate.lists:
                tried = tried.persisted()
                lists = tried.to_rows(measurer.rows, LISTS).drop(*["night"] * (self.replay is None))
            sums = Totals.total(tried.regroup(measurer.add_up).collect())
        seconds = {name: self.fitter.seconds(settings) for name, settings in contenders.items()}
        return Results(sums, seconds, measurer.lengths, config.top, tested.catalogue.active, lists)

    def rehearsal(self, counts: Iterable[Count] = ()) -> Rehearsal:
        """The test's cases, with these counts. Those that an earlier call added up are not counted again."""
        counts, tested = {*TOTALS, *counts}, self._tested
        first_night = self.replay.cuts[0].night if self.replay else tested.summary.night
        self._dated |= count_log(tested, counts - set(self._dated), first_night)
        timeline = Timeline(tested, {count: self._dated[count] for count in counts})
        plan: Replay | OneList = self.replay or OneList()
        return Rehearsal(plan, self._learners, timeline)

    def _with_truth(self, pairs: DataFrame) -> DataFrame:
        held = F.sort_array(F.collect_list(F.struct("course_id", "rating"))).alias("truth")
        partitions = self.log.histories.sparkSession.sparkContext.defaultParallelism
        truth = pairs.repartition(partitions, "learner_id").groupBy("learner_id").agg(held)
        # From the truth's side, so that a learner whom training never saw still counts.
        learners = truth.join(self.log.histories, "learner_id", "left").repartition(partitions, "learner_id")
        return keyed(learners, self.config.seed).persist()
