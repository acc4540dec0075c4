"""The parts of workflows' results that the page draws. None of them grows with the number of learners."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from moocrec_spark.dataset.log import Log
from moocrec_spark.evaluation.results import Results
from moocrec_spark.models.profiles.clusters import ProfileModel
from moocrec_spark.models.sodnn.model import NetworkModel
from moocrec_spark.recommend.recommendations import Tally
from moocrec_spark.workflows.evaluate import Evaluated
from moocrec_spark.workflows.read import Result
from moocrec_spark.workflows.score import Written


@dataclass(frozen=True)
class Contents:
    log: Log
    profiles: ProfileModel | None = None
    network: NetworkModel | None = None
    results: Results | None = None
    """None unless models were compared."""
    tally: Tally | None = None
    """None unless lists were written."""
    similar: list[dict[str, Any]] = field(default_factory=list)

    @staticmethod
    def of(results: Sequence[Result]) -> "Contents":
        """The last result supplies the log and the model."""
        last, compared = results[-1], next((each.results for each in results if isinstance(each, Evaluated)), None)
        if isinstance(last, Evaluated):
            return Contents(last.log, last.learned["profiles"], last.learned.get("sodnn"), compared)
        assert isinstance(last, Written)
        learned = last.model.learned
        return Contents(last.log, learned["profiles"], learned.get("sodnn"), compared, last.tally, last.similar)
