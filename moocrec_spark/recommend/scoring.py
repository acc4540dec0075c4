"""What the output tables share: one count of the log, the bound model, and the rows that it makes for any learners."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa
from pyspark import Accumulator
from pyspark.sql import DataFrame
from threadpoolctl import threadpool_limits

from moocrec_spark.config import Config
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log
from moocrec_spark.dataset.parcels import map_histories
from moocrec_spark.dataset.timeline import with_counts
from moocrec_spark.models.contract import Context
from moocrec_spark.models.registry import RECOMMENDERS
from moocrec_spark.models.trained import TrainedModel
from moocrec_spark.recommend.chooser import Chooser
from moocrec_spark.recommend.claims import claim_counts
from moocrec_spark.recommend.lister import SCHEMA, Lister, Tally
from moocrec_spark.recommend.reasons import Explainer

ROWS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Scoring:
    """A model and today's log. Each part is made when a table first needs it."""

    log: Log
    config: Config
    model: TrainedModel
    _listers: dict[str, Lister] = field(default_factory=dict)

    @cached_property
    def context(self) -> Context:
        """With the counts of the model, of the control arm's and of the reasons, all from one pass over the log."""
        context, control = Context(self.log, self.config, self.model.learned), self.config.control
        models = [RECOMMENDERS[name] for name in (self.config.model, *[control.model] * (control.share > 0))]
        counts = claim_counts(context).union(*(model.counts_for(context) for model in models))
        return replace(context, log=with_counts(self.log, counts))

    @cached_property
    def chooser(self) -> Chooser:
        return Chooser.build(self.log, self.config)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer.build(self.context)

    def lists(self, histories: DataFrame, model: str, tally: Accumulator[Tally] | None = None) -> DataFrame:
        """The named model's lists for these rows of histories, as a lazy DataFrame. Computing it adds to `tally`."""
        if model not in self._listers:
            with threadpool_limits(1):  # on a shared machine, BLAS's threads fight for the cores
                scorer = RECOMMENDERS[model].bind(self.context)
            self._listers[model] = Lister.build(self.log, self.config, scorer, self.chooser, self.explainer)
        lister = self._listers[model]

        def recommend(batches: Iterator[Histories]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                for learners in batch.blocks(max(ROWS_AT_ONCE // lister.top, 16)):
                    rows, counted = lister.lists(learners)
                    if tally is not None:
                        tally.add(counted)
                    yield rows

        return map_histories(histories, self.log.catalogue.ids, recommend, SCHEMA)
