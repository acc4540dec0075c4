"""Writes the files of an output folder, for the command line and the Python API alike."""

import json
from typing import Any

import pandas as pd
import tomli_w

from moocrec_spark.config import merge
from moocrec_spark.io.storage import Folder
from moocrec_spark.report import measurement_html, report_html, run_record
from moocrec_spark.workflows.evaluate import Evaluated
from moocrec_spark.workflows.measure import Measurement
from moocrec_spark.workflows.read import Result
from moocrec_spark.workflows.score import Scored, Written
from moocrec_spark.workflows.tune import Tuned


def write_tables(folder: Folder, scored: Scored) -> Written:
    titles = {course.id: course.title for course in scored.log.catalogue.courses if course.title}
    folder.write_bytes("titles.json", json.dumps(titles, ensure_ascii=False).encode())
    return scored.write(lambda name, table: folder.write_table(name, table, scored.config.format))


def write_description(folder: Folder, command: str, *results: Result, report: bool = True) -> None:
    """Write the files that tell of the run: rejected rows, metrics, tuned settings, the report and run.json."""
    first, last = results[0], results[-1]
    if last.tables.rejected is not None:
        folder.write_table("rejected_rows", last.tables.rejected, last.config.format)
    if isinstance(first, Evaluated):
        write_csv(folder, "metrics.csv", first.metrics)
        if first.lists is not None:
            folder.write_table("lists", first.lists, last.config.format)
    if isinstance(first, Tuned):
        folder.write_bytes("tuned.toml", tomli_w.dumps(merge({"model": first.config.model}, first.best)).encode())
        if first.alpha_study:
            write_csv(folder, "sensitivity.csv", pd.DataFrame(first.alpha_study))
    if report:
        with last.stages("report"):
            folder.write_bytes("report.html", report_html(command, *results).encode())
    write_record(folder, run_record(command, *results))


def write_measurement(folder: Folder, measurement: Measurement) -> None:
    if measurement.tables.rejected is not None:
        folder.write_table("rejected_rows", measurement.tables.rejected, measurement.config.format)
    write_csv(folder, "metrics.csv", measurement.metrics)
    folder.write_bytes("report.html", measurement_html(measurement).encode())
    write_record(folder, run_record("measure", measurement))


def write_csv(folder: Folder, name: str, table: pd.DataFrame) -> None:
    folder.write_bytes(name, table.to_csv(index=False).encode())


def write_record(folder: Folder, record: dict[str, Any]) -> None:
    folder.write_bytes("run.json", json.dumps(record, indent=2, ensure_ascii=False).encode())
