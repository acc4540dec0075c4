"""Finds a table's files and reads their first bytes, through Hadoop so that any URI of Spark's works."""

import atexit
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from moocrec_spark.core.errors import InputError

SAMPLE_BYTES = 65_536
_HIDDEN = ("_", ".")
_GLOB = r"[*?\[\]{}\\]"


@dataclass(frozen=True)
class File:
    name: str
    """As the user knows it."""
    uri: str
    """As Spark's readers need it."""
    size: int
    compressed: bool
    sample: bytes
    """The start of the content, decompressed."""


def find_files(spark: SparkSession, path: str) -> list[File]:
    """The file, the visible files under the folder, or those that the glob matches. Empty files are left out."""
    hadoop = _Hadoop(spark)
    location = hadoop.path(path)
    system = location.getFileSystem(hadoop.settings)
    if not system.exists(location):
        matches = system.globStatus(location) if re.search(_GLOB, path) else None
        if not matches:
            raise InputError(f"{path} does not exist.")
        statuses = _visible_files(system, matches)
    elif (status := system.getFileStatus(location)).isFile():
        return [hadoop.file(system, status, path)] if status.getLen() else []
    else:
        statuses = _visible_files(system, system.listStatus(location))
    files = [hadoop.file(system, status, status.getPath().toString()) for status in statuses if status.getLen()]
    return sorted(files, key=lambda file: file.name)


def _visible_files(system: Any, statuses: Any) -> list[Any]:
    found = []
    for status in statuses:
        if not status.getPath().getName().startswith(_HIDDEN):
            found += [status] if status.isFile() else _visible_files(system, system.listStatus(status.getPath()))
    return found


class _Hadoop:
    def __init__(self, spark: SparkSession) -> None:
        jvm: Any = spark._jvm
        self._spark = spark
        self.settings = spark._jsparkSession.sessionState().newHadoopConf()
        # Each dot in `jvm.org.apache...` would be a round trip to the JVM.
        self.path = getattr(jvm, "org.apache.hadoop.fs.Path")
        self._codecs = getattr(jvm, "org.apache.hadoop.io.compress.CompressionCodecFactory")(self.settings)

    def file(self, system: Any, status: Any, name: str) -> File:
        location = status.getPath()
        uri = location.toString()
        base = uri.rpartition("/")[2]
        if base.startswith(_HIDDEN) or ":" in base:
            location = self._link(uri, "table" + base.replace(":", "-"))
        codec, sample = self._sample(system, location)
        if sample.startswith(b"\x1f\x8b"):
            location = self._link(uri, "table.gz")
            codec, sample = self._sample(system, location)
        escaped = re.sub(_GLOB, r"\\\g<0>", location.toString())
        return File(name.removeprefix("file:"), escaped, status.getLen(), codec is not None, sample)

    def _sample(self, system: Any, location: Any) -> tuple[Any, bytes]:
        codec = self._codecs.getCodec(location)
        stream = system.open(location)
        try:
            return codec, bytes((codec.createInputStream(stream) if codec else stream).readNBytes(SAMPLE_BYTES))
        finally:
            stream.close()

    def _link(self, uri: str, name: str) -> Any:
        """Spark skips some names and knows gzip only by its ending. On one machine, a link gets round both."""
        if not (uri.startswith("file:") and re.match(r"local(\[|$)", str(self._spark.sparkContext.master))):
            raise InputError(
                f"Spark cannot read {uri} under that name. Rename it: no leading _ or dot, no colon, .gz for gzip."
            )
        folder = tempfile.mkdtemp(prefix="moocrec-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        Path(folder, name).symlink_to(uri.removeprefix("file:"))
        return self.path(f"file:{folder}/{name}")
