"""Measuring: did the published lists change what learners did?"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from moocrec_spark.config import Changes, Config, nest
from moocrec_spark.config.inputs import RULE_TABLES
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.metrics import Estimate
from moocrec_spark.core.stages import Stages, logger
from moocrec_spark.evaluation.effect import RATES, Experiment
from moocrec_spark.evaluation.finding import Finding, with_control, without_control
from moocrec_spark.evaluation.outcomes import Outcomes, count_outcomes
from moocrec_spark.io.outputs import Output, find_lists
from moocrec_spark.io.storage import Folder
from moocrec_spark.io.tables import DAY, Tables, date_of
from moocrec_spark.workflows.read import Inputs, read_inputs

STALE_AFTER_DAYS = 8  # longer than between the runs of a weekly job


@dataclass(frozen=True)
class Measurement:
    """What learners did from `start` to `end`, which are Unix times, and what that says of the lists."""

    config: Config
    stages: Stages
    tables: Tables
    outputs: list[Output]
    """Those whose lists were in force, in order."""
    end: float
    outcomes: Outcomes
    has_completions: bool
    warnings: list[str]

    @property
    def start(self) -> float:
        return self.outputs[0].start

    @property
    def experiment(self) -> Experiment | None:
        """None unless both arms have learners."""
        arms = self.outcomes.arms
        return Experiment(arms["model"], arms["control"], (self.end - self.start) / DAY) if len(arms) == 2 else None

    @property
    def finding(self) -> Finding:
        if experiment := self.experiment:
            return with_control(experiment, self.config.measure.smallest_lift)
        return without_control(*self.outcomes.arms.values())

    @property
    def verdict(self) -> str:
        return f"{self.finding.headline}. {self.finding.detail}"

    @property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """Each rate for each arm, and with a control arm its `difference`. Enrolments also have a `lift`."""
        found: dict[str, dict[str, Estimate | None]] = {}
        for rate in (rate for rate in RATES if rate != "completions" or self.has_completions):
            found[rate] = {name: arm.estimate(rate) for name, arm in self.outcomes.arms.items()}
            if experiment := self.experiment:
                found[rate]["difference"] = experiment.difference(rate)
        if experiment := self.experiment:
            found["enrolments"]["lift"] = experiment.lift()
        return {rate: {name: each for name, each in row.items() if each} for rate, row in found.items()}

    @property
    def metrics(self) -> pd.DataFrame:
        """The rows of metrics.csv."""
        rows = [(rate, name, *each) for rate, row in self.estimates.items() for name, each in row.items()]
        return pd.DataFrame(rows, columns=["metric", "arm", *Estimate._fields])

    def record(self) -> dict[str, Any]:
        """This result's entries in run.json."""
        totals = ["learners", "enrolments", "on_list", *["completions"] * self.has_completions]
        measurement = {
            "start": datetime.fromtimestamp(self.start, UTC).isoformat(),
            "end": datetime.fromtimestamp(self.end, UTC).isoformat(),
            "outputs": [str(output.folder) for output in self.outputs],
            "standing": self.finding.standing,
            "more_days": self.finding.more_days,
            "verdict": self.verdict,
            "arms": {name: {each: int(arm.total(each)) for each in totals} for name, arm in self.outcomes.arms.items()},
            "not_counted": {"assigned": self.outcomes.assigned, "before_a_first_list": self.outcomes.unlisted},
            "metrics": {rate: {name: e._asdict() for name, e in row.items()} for rate, row in self.estimates.items()},
        }
        return {
            "settings": {"input": self.config.input.shareable().model_dump(), "measure": dict(self.config.measure)},
            "warnings": self.tables.warnings + self.warnings,
            "inputs": [asdict(report) for report in self.tables.reports],
            "stage_seconds": self.stages.seconds,
            "measurement": measurement,
        }


def published_outputs(spark: SparkSession, sources: Sequence[str]) -> list[Output]:
    """The outputs with lists that the `sources` are or hold, in the order in which they came into force."""
    found = {output.folder.uri: output for source in sources for output in find_lists(Folder(spark, source))}
    if not found:
        raise InputError("Give at least one folder of published lists.")
    if undated := [output.folder for output in found.values() if output.as_of is None]:
        raise InputError(f"The lists in {undated[0]} come from a log without timestamps, and measuring needs them.")
    return sorted(found.values(), key=lambda output: (output.start, output.finished))


def measuring_config(outputs: Sequence[Output], *changes: Changes) -> Config:
    """The newest output's way of reading the input, under today's changes, less what only scoring needs."""
    carried = {"input": outputs[-1].record["settings"]["input"] | {"as_of": None}}
    unused = [nest(key, None) for name, key in RULE_TABLES.items() if name not in ("lookup", "opt_outs")]
    return Config().changed(carried, *changes, *unused, {"input": {"learner_categories": [], "learner_numbers": []}})


def measure(inputs: Inputs, outputs: Sequence[Output], config: Config) -> Measurement:
    """`outputs` come from `published_outputs`, and `config` from `measuring_config`."""
    tables = read_inputs(inputs, config, stages := Stages())
    try:
        _require_same_reading(outputs[-1], tables)
        newest, completions = tables.events.agg(F.max("time"), F.count("completed")).collect()[0]
        end = newest if tables.as_of is None else tables.as_of
        if not (in_force := [output for output in outputs if output.start <= end]):
            raise InputError(
                f"The log ends on {date_of(end)}, and has nothing after the first lists, of "
                f"{date_of(outputs[0].start)}. Give a later log, or earlier outputs."
            )
        measured, end, warnings = _latest_experiment(in_force, end)
        with stages("outcomes"):
            days = max(math.ceil((end - measured[0].start) / DAY), 1)
            outcomes = count_outcomes(measured, tables.events, tables.removed, end, days)
    finally:
        tables.release()
    if not outcomes.known:
        raise InputError("No learner who had a list is in the log. Check that both have the same kind of id.")
    for warning in warnings:
        logger.warning(warning)
    return Measurement(config, stages, tables, measured, end, outcomes, completions > 0, warnings)


def _require_same_reading(output: Output, tables: Tables) -> None:
    if tables.clock != "timestamp":
        raise InputError("Measuring needs a log with timestamps, to know which list was in force at each enrolment.")
    if output.record["log"]["courses_table_folds"] and not tables.courses_table_folds:
        raise InputError("The lists were made with a courses table that names reruns. Pass it with --courses.")
    if output.record["log"]["learners_table_removes"] and not tables.learners_table_removes:
        raise InputError("The lists were made with a learners table that can leave learners out. Pass --learners.")


def _latest_experiment(outputs: list[Output], end: float) -> tuple[list[Output], float, list[str]]:
    """The last unbroken series of outputs with the same control arm, the end of its period, and any warnings.

    Other control settings put learners in other arms, so those nights cannot be added. With no control, all count.
    """
    controls = [output.record["settings"].get("control", {}) for output in outputs]
    controls = [control if control.get("share") else None for control in controls]
    last = max((place for place, control in enumerate(controls) if control), default=len(outputs) - 1)
    first = max((place + 1 for place in range(last) if controls[place] != controls[last]), default=0)
    measured, warnings = outputs[first : last + 1], []
    if last + 1 < len(outputs):
        end = math.nextafter(outputs[last + 1].start, 0)
    if left_out := len(outputs) - len(measured):
        warnings.append(f"Outputs with another control arm or none were left out: {left_out:,} of {len(outputs):,}.")
    ends = [*(output.start for output in measured[1:]), end]
    longest, since = max((until - output.start, output.start) for output, until in zip(measured, ends, strict=True))
    if longest > STALE_AFTER_DAYS * DAY:
        warnings.append(
            f"The lists of {date_of(since)} count as in force for {longest / DAY:.0f} days. "
            "If later ones were published, add them with --from."
        )
    return measured, max(end, measured[0].start), warnings
