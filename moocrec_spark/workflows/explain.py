"""`moocrec explain`: one learner's history, cluster, list and reasons, from a finished run."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moocrec_spark.core.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Rows = list[dict[str, Any]]
_TEXT_COLUMNS = "learner_id course_id title history cluster reason because_of weights preferences capabilities"


def explain_local(learner: str, folder: Path) -> list[str]:
    """Reads with Arrow, since Spark would take several seconds to start."""
    import pyarrow as pa
    from pyarrow import csv, dataset

    def rows(table: str, as_csv: bool) -> Rows:
        layout: Any = "parquet"
        if as_csv:
            texts = dict.fromkeys(_TEXT_COLUMNS.split(), pa.string())
            numbers = dict.fromkeys(("score", "predicted_rating"), pa.float32())
            layout = dataset.CsvFileFormat(
                csv.ParseOptions(newlines_in_values=True),
                convert_options=csv.ConvertOptions(column_types=texts | numbers),
            )
        found = dataset.dataset(folder / (f"{table}.csv" if as_csv else table), format=layout)
        return found.to_table(filter=dataset.field("learner_id") == learner).to_pylist()

    return _explain(learner, str(folder), lambda name: (folder / name).read_bytes(), rows)


def explain_remote(learner: str, uri: str, spark: SparkSession) -> list[str]:
    from pyspark.sql import functions as F

    from moocrec_spark.io.storage import Folder

    folder = Folder(spark, uri)

    def rows(table: str, as_csv: bool) -> Rows:
        found = folder.read_table(table, "csv" if as_csv else "parquet")
        return [row.asDict() for row in found.where(F.col("learner_id") == learner).collect()]

    return _explain(learner, uri, folder.read_bytes, rows)


def _explain(learner: str, place: str, read: Callable[[str], bytes], rows: Callable[[str, bool], Rows]) -> list[str]:
    try:
        read("_SUCCESS")
        record, titles = json.loads(read("run.json")), json.loads(read("titles.json"))
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{place} is not the output of a finished `moocrec run` or `moocrec score`.") from None
    as_csv = record["settings"]["format"] == "csv"
    if not (found := rows("learners", as_csv)):
        raise InputError(f"There is no learner {learner!r} in {place}.")
    history, cluster = found[0]["history"] or [], found[0]["cluster"]
    if isinstance(history, str):  # from CSV
        history = json.loads(history) if history.startswith("[") else history.split("|")

    def named(course: str) -> str:
        return f"{titles[course]} ({course})" if course in titles else course

    lines = [f"Learner {learner}, " + (f"in cluster {cluster}" if history else "who has no history yet")]
    if history:
        lines += ["", "History, oldest first", *(f"  {named(course)}" for course in history)]
    lines += ["", "Recommended"]
    for row in sorted(rows("recommendations", as_csv), key=lambda row: int(row["rank"])):
        rating = (
            f"; predicted rating {float(row['predicted_rating']):.1f}" if row["predicted_rating"] is not None else ""
        )
        lines += [f"  {row['rank']:>2}. {named(row['course_id'])}", f"      {row['reason']}{rating}"]
    return lines
