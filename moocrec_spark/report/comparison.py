"""What `evaluate` and `tune` measured: by model and by list length."""

from moocrec_spark.core.metrics import Estimate
from moocrec_spark.evaluation.contenders import is_baseline
from moocrec_spark.evaluation.measurer import ALL
from moocrec_spark.evaluation.results import Results
from moocrec_spark.report.charts import Axis, Chart, Series
from moocrec_spark.report.words import model_name

BY_LENGTH = {"precision": "Precision", "recall": "Recall", "f1": "F1"}


class Measured:
    """The rows of metrics.csv, for look-up, so that the page and the file cannot disagree."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.ranked = sorted(results.models, key=results.ndcg, reverse=True)
        self._rows = {row[:4]: Estimate(*row[4:]) for row in results.rows()}

    def at_top(self, model: str, metric: str, segment: str = ALL) -> Estimate:
        return self._rows[model, segment, metric, self.results.top]

    def overall(self, model: str, metric: str) -> Estimate | None:
        """A measure that has no list length, where the model has it."""
        return self._rows.get((model, ALL, metric, None))

    @property
    def predicts_ratings(self) -> bool:
        return any(self.overall(model, "mae") for model in self.ranked)

    def by_list_length(self) -> list[Chart]:
        return [
            Chart(
                title,
                Axis("Courses in a list", whole=True),
                Axis("", zero=True),
                [self._by_length(model, metric) for model in self.ranked],
            )
            for metric, title in (BY_LENGTH.items() if len(self.results.lengths) > 1 else ())
        ]

    def _by_length(self, model: str, metric: str) -> Series:
        lengths, kind = self.results.lengths, "dashed" if is_baseline(model) else "marked"
        values = [self._rows[model, ALL, metric, k].value for k in lengths]
        return Series(model_name(model), lengths, values, self.ranked.index(model), kind)
