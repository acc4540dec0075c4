"""The parts of workflows' results that the page draws. None of them grows with the number of learners."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from moocrec_spark.dataset.log import Log
from moocrec_spark.evaluation.results import Results
from moocrec_spark.models.profiles.clusters import ProfileModel
from moocrec_spark.models.sodnn.model import NetworkModel
from moocrec_spark.recommend.examples import Example
from moocrec_spark.recommend.lister import Tally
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
    examples: list[Example] = field(default_factory=list)
    similar: list[dict[str, Any]] = field(default_factory=list)
    tested: Contents | None = None
    """Where lists were written after a comparison: the log and the clusters that the comparison had."""

    @staticmethod
    def of(results: Sequence[Result]) -> Contents:
        """The last result supplies the log and the model."""
        last = results[-1]
        if isinstance(last, Evaluated):
            return Contents(last.log, last.learned["profiles"], last.learned.get("sodnn"), last.results)
        assert isinstance(last, Written)
        tested = next((Contents.of([each]) for each in results if isinstance(each, Evaluated)), None)
        learned = last.model.learned
        return Contents(
            last.log,
            learned["profiles"],
            learned.get("sodnn"),
            tested.results if tested else None,
            last.tally,
            last.examples,
            last.similar,
            tested,
        )
