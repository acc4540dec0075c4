"""What a command hands to the report besides the record that becomes run.json. All of it is bounded."""

from dataclasses import dataclass, field
from typing import Any

from moocrec_spark.dataset.log import Log
from moocrec_spark.evaluation.results import Results
from moocrec_spark.models.profiles.clusters import ProfileModel
from moocrec_spark.models.sodnn.model import NetworkModel
from moocrec_spark.recommend.recommendations import Tally


@dataclass
class Contents:
    log: Log | None = None
    """Without it, as in `train`, no report is written."""
    profiles: ProfileModel | None = None
    network: NetworkModel | None = None
    tally: Tally | None = None
    """When lists were written."""
    similar: list[dict[str, Any]] = field(default_factory=list)
    """The rows of `similar_courses` for a few of the largest courses."""
    results: Results | None = None
    """When models were compared."""
