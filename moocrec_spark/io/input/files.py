"""Prepares the files of an input table for Spark's readers."""

import atexit
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from pyspark.sql import SparkSession

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.layout import LONG_LINE, MAX_LINE_BYTES, file_format
from moocrec_spark.io.storage import HIDDEN, SAMPLE_BYTES, File, Folder

_GZIP_START = b"\x1f\x8b"
_MAX_UNPACKED_BYTES = 256 * 2**20


def readable_files(spark: SparkSession, folder: Folder, files: list[File]) -> list[File]:
    """The `files` of `folder`, under names that Spark reads. Text with a line that would fill the heap is refused."""
    files = [_readable(spark, file) for file in files]
    # Searching a gzipped file means unpacking it here on the driver, which is too slow for a cluster's worth of them.
    unpack = sum(file.size for file in files if file.compressed) <= _MAX_UNPACKED_BYTES
    for file in files:
        large = unpack and len(file.sample) == SAMPLE_BYTES if file.compressed else file.size > MAX_LINE_BYTES
        if large and file_format(file) != "parquet" and folder.has_long_line(file, MAX_LINE_BYTES):
            raise InputError(f"{file.name} {LONG_LINE}")
    return files


def _readable(spark: SparkSession, file: File) -> File:
    """Spark skips some names and knows gzip only by its ending. On one machine, a link gets round both."""
    base, gzipped = file.uri.rpartition("/")[2], file.sample.startswith(_GZIP_START)
    if not (gzipped or base.startswith(HIDDEN) or ":" in base):
        return file
    if not (file.uri.startswith("file:") and re.match(r"local(\[|$)", str(spark.sparkContext.master))):
        raise InputError(
            f"Spark cannot read {file.uri} under that name. Rename it: no leading _ or dot, no colon, .gz for gzip."
        )
    links = tempfile.mkdtemp(prefix="moocrec-")
    atexit.register(shutil.rmtree, links, ignore_errors=True)
    link = Path(links, *file.folders, "table.gz" if gzipped else "table" + base.replace(":", "-"))
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(file.uri.removeprefix("file:"))
    return replace(Folder(spark, f"file:{link}").files()[0], name=file.name, folders=file.folders)
