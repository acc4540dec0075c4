"""Finds the files of an input table, under names that Spark's readers accept."""

import atexit
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from pyspark.sql import SparkSession

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.storage import HIDDEN, File, Folder

_GZIP_START = b"\x1f\x8b"


def find_files(spark: SparkSession, path: str) -> list[File]:
    """The files that `path` names, as `Folder.files` lists them, each of which Spark can read."""
    return [_readable(spark, file) for file in Folder(spark, path).files()]


def _readable(spark: SparkSession, file: File) -> File:
    """Spark skips some names and knows gzip only by its ending. On one machine, a link gets round both."""
    base, gzipped = file.uri.rpartition("/")[2], file.sample.startswith(_GZIP_START)
    if not (gzipped or base.startswith(HIDDEN) or ":" in base):
        return file
    if not (file.uri.startswith("file:") and re.match(r"local(\[|$)", str(spark.sparkContext.master))):
        raise InputError(
            f"Spark cannot read {file.uri} under that name. Rename it: no leading _ or dot, no colon, .gz for gzip."
        )
    link = Path(tempfile.mkdtemp(prefix="moocrec-"), "table.gz" if gzipped else "table" + base.replace(":", "-"))
    atexit.register(shutil.rmtree, link.parent, ignore_errors=True)
    link.symlink_to(file.uri.removeprefix("file:"))
    return replace(Folder(spark, f"file:{link}").files()[0], name=file.name)
