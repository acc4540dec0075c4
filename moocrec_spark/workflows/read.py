"""Reading the input, which every workflow starts with. On its own it is `moocrec check`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from moocrec_spark.config import Config
from moocrec_spark.core.plurals import counted, verb
from moocrec_spark.core.stages import Stages, logger
from moocrec_spark.dataset.log import Log, prepare
from moocrec_spark.io.input.describe import describe_tables
from moocrec_spark.io.input.read import read_tables
from moocrec_spark.io.tables import Course, Tables
from moocrec_spark.models.profiles.scope import left_out


@dataclass(frozen=True)
class Inputs:
    """The user's tables, as paths or DataFrames."""

    spark: SparkSession
    interactions: str | DataFrame
    courses: str | DataFrame | None = None
    learners: str | DataFrame | None = None
    rule_tables: Mapping[str, DataFrame] = field(default_factory=dict)
    """Those that are DataFrames, as `read_tables` takes them."""


@dataclass(frozen=True)
class Result:
    """What every workflow's result holds: the settings, the input as it was understood, and the time taken."""

    config: Config
    stages: Stages
    tables: Tables
    log: Log

    def record(self) -> dict[str, Any]:
        """This result's entries in run.json."""
        log = self.log
        return {
            "settings": self.config.shareable().model_dump(),
            "warnings": self.tables.warnings,
            "inputs": [asdict(report) for report in self.tables.reports],
            "log": asdict(log.summary) | {"courses": len(log.catalogue), "sampled_learners": len(log.sample)},
            "left_out": left_out(log),
            "stage_seconds": self.stages.seconds,
        }

    def describe(self) -> list[str]:
        """How the input was understood, as lines of text."""
        summary, catalogue = self.log.summary, self.log.catalogue
        new, enrolments = summary.new_learners, counted(summary.enrolments, "enrolment")
        repeats = self.tables.event_count - summary.enrolments - summary.assigned
        return [
            *describe_tables(self.tables),
            "",
            f"{counted(summary.learners, 'learner')} would get a list; {new:,} of them "
            f"{verb(new, 'has', 'have')} no history.",
            f"{self.log.available.sum():,} of {counted(len(catalogue), 'course')} may be recommended.",
            f"{enrolments}, not counting {summary.assigned:,} assigned and {repeats:,} repeated.",
            "",
            *(left_out(self.log) or ["Every part of the method applies."]),
        ]


def read_inputs(inputs: Inputs, config: Config, stages: Stages, needs_present: bool = True) -> Tables:
    """The checked tables. They stay cached until they are released."""
    with stages("read"):
        tables = read_tables(
            inputs.spark,
            config.input,
            inputs.interactions,
            inputs.courses,
            inputs.learners,
            needs_present,
            inputs.rule_tables,
        )
    for warning in tables.warnings:
        logger.warning(warning)
    return tables


def read_log(inputs: Inputs, config: Config, known: Sequence[Course] = (), replayed: bool = True) -> Result:
    """Read the input and prepare its log, which stays cached until it is released. The rest is as in `prepare`."""
    tables = read_inputs(inputs, config, stages := Stages())
    try:
        config = config.settled(tables.clock == "timestamp")
        with stages("histories"):
            log = prepare(tables, config, known, replayed)
    finally:
        tables.release()
    sizes = {"learner": log.summary.learners, "course": len(log.catalogue), "enrolment": log.summary.enrolments}
    logger.info(", ".join(counted(count, noun) for noun, count in sizes.items()))
    for warning in log.warnings:
        logger.warning(warning)
    return Result(config, stages, replace(tables, warnings=tables.warnings + log.warnings), log)
