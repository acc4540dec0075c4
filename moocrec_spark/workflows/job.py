"""What the commands share: reading the input, and publishing a folder with its record and report."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from moocrec_spark import __version__
from moocrec_spark.config import Config
from moocrec_spark.core.stages import Stages, logger
from moocrec_spark.dataset.log import Log, prepare
from moocrec_spark.io.input.read import read_tables
from moocrec_spark.io.publish import publishing
from moocrec_spark.io.storage import Folder
from moocrec_spark.io.tables import Course, Tables
from moocrec_spark.models.profiles.scope import left_out
from moocrec_spark.report import Contents, render


@dataclass
class Job:
    spark: SparkSession
    command: str
    config: Config
    interactions: str
    courses: str | None = None
    learners: str | None = None
    stages: Stages = field(default_factory=Stages)
    record: dict[str, Any] = field(default_factory=lambda: {"warnings": []})
    """Becomes run.json."""
    contents: Contents = field(default_factory=Contents)
    """What the report shows besides the record."""

    @contextmanager
    def output(self, path: str, overwrite: bool, *more_inputs: str | None) -> Iterator[Folder]:
        """A folder to write in, which is published with run.json and report.html if the block succeeds."""
        inputs = [self.interactions, self.courses, self.learners, *self.config.input.paths(), *more_inputs]
        with publishing(self.spark, path, overwrite, [source for source in inputs if source]) as folder:
            yield folder
            record = {"moocrec": __version__, "command": self.command, "settings": self.config.model_dump()}
            record |= self.record | {"stage_seconds": self.stages.seconds}
            if self.contents.log:
                with self.stages("report"):
                    folder.write_bytes("report.html", render(record, self.contents).encode())
            folder.write_bytes("run.json", json.dumps(record, indent=2, ensure_ascii=False).encode())

    def read(self, folder: Folder | None = None) -> Tables:
        """With a folder, the unreadable rows that were tolerated are written there."""
        with self.stages("read"):
            tables = read_tables(self.spark, self.config.input, self.interactions, self.courses, self.learners)
            if folder and tables.rejected is not None:
                self.write(folder, "rejected_rows", tables.rejected)
        self.record["inputs"] = [asdict(report) for report in tables.reports]
        for warning in tables.warnings:
            self.warn(warning)
        return tables

    def prepare(self, tables: Tables, known: Sequence[Course] = ()) -> Log:
        with self.stages("histories"):
            log = prepare(tables, self.config, known)
        tables.release()
        self.note(log)
        return log

    def note(self, log: Log) -> None:
        summary = log.summary
        self.record["log"] = asdict(summary) | {"courses": len(log.catalogue), "sampled_learners": len(log.sample)}
        self.record["left_out"] = left_out(log)
        logger.info(f"{summary.learners:,} learners, {len(log.catalogue):,} courses, {summary.enrolments:,} enrolments")
        for part in self.record["left_out"]:
            logger.info(part)

    def warn(self, text: str) -> None:
        self.record["warnings"].append(text)
        logger.warning(text)

    def write(self, folder: Folder, name: str, table: DataFrame) -> None:
        folder.write_table(name, table, self.config.format)
