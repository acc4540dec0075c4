"""The bounded set of latest courses that training holds out, to fit the blend and to check the model."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from moocrec_spark.config.method import Sample
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log, in_share, key_limit, with_events_hidden


@dataclass(frozen=True)
class Holdout:
    """The last course of the learners with the lowest keys, if it is not their only one."""

    share: float

    @staticmethod
    def choose(log: Log, settings: Sample) -> "Holdout":
        eligible = (log.sample.lengths > 1).sum() / log.sampled_share
        return Holdout(float(min(settings.held_out_share, log.sampled_share, settings.held_out / max(eligible, 1))))

    def counts(self, learners: Histories) -> np.ndarray:
        """How many of each learner's latest courses are held out."""
        return ((learners.key <= key_limit(self.share)) & (learners.lengths > 1)).astype(np.int64)

    def hide(self, log: Log) -> Log:
        return with_events_hidden(log, self.counts(log.sample))

    def learners(self, log: Log) -> DataFrame:
        return log.histories.where(in_share(self.share) & (F.size("history") > 1))

    def split(self, learners: Histories) -> tuple[Histories, Histories]:
        """What may be seen, and what is held out."""
        counts = self.counts(learners)
        return learners.first(learners.lengths - counts), learners.latest(counts)
