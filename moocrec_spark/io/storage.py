"""Files and folders on any file system that Spark reaches: the one wrapper of Hadoop's clients."""

import errno
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, cast

from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession

from moocrec_spark.core.errors import InputError
from moocrec_spark.io import spreadsheet

TableFormat = Literal["parquet", "csv"]

HAS_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:/")
HIDDEN = ("_", ".")  # Spark skips names that start so
GLOB_CHARACTER = r"[*?\[\]{}\\]"
SAMPLE_BYTES = 65_536  # enough to find a format and a header
CHUNK_BYTES = 4 << 20  # Py4J holds several copies of each message in the driver's heap
# Hadoop's usual local file system puts a hidden .crc file beside each file that it writes.
NO_CHECKSUM_FILES = {"fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem", "fs.file.impl.disable.cache": "true"}
# Rows are in the order of a hash, so a column's range would let no reader skip anything.
NO_STATISTICS: dict[str, Any] = {"parquet.column.statistics.enabled": False, "parquet.size.statistics.enabled": False}
# These columns have so many values that a dictionary of them would only be built and thrown away.
NO_DICTIONARIES: dict[str, Any] = {
    f"parquet.enable.dictionary#{name}": False for name in ("learner_id", "score", "predicted_rating")
}


@dataclass(frozen=True)
class File:
    """A file that `Folder.files` found."""

    name: str
    """Its path for messages."""
    uri: str
    size: int
    compressed: bool
    sample: bytes
    """The first `SAMPLE_BYTES` of the content, decompressed."""
    folders: tuple[str, ...]
    """The names of the folders between the path that was given and the file."""

    @property
    def pattern(self) -> str:
        """The glob that matches only this file, since Spark's readers take every path for a glob."""
        return _escaped(self.uri)


def _escaped(uri: str) -> str:
    return re.sub(GLOB_CHARACTER, r"\\\g<0>", uri)


class Folder:
    """A path, usually a folder's, which need not exist yet. One with no scheme is on Spark's default file system.

    `uri` is absolute. `local` is the same place with links resolved, or None when it is not on this machine's disk.
    """

    def __init__(self, spark: SparkSession, uri: str) -> None:
        if not uri:
            raise InputError("A folder's path is empty.")
        self._spark, self._given = spark, uri
        self._jvm = cast(Any, spark._jvm)
        self._hadoop_settings = spark._jsparkSession.sessionState().newHadoopConf()
        self._hadoop_path = hadoop_path = self._jvm.org.apache.hadoop.fs.Path
        # The three-part form keeps the colon of a name like 2025-01-01T02:00 from ending a scheme.
        path = hadoop_path(uri) if HAS_SCHEME.match(uri) else hadoop_path(None, None, uri)
        try:
            self._files = path.getFileSystem(self._hadoop_settings)
        except Py4JJavaError as error:
            cause = error.java_exception.getMessage()
            raise InputError(f"Spark cannot reach {uri}: {cause}. Add any connector by spark.jars.packages.") from None
        self.scheme: str = self._files.getUri().getScheme()
        self.local: Path | None = None
        if self.scheme == "file":
            absolute = Path(path.toUri().getPath()).expanduser().absolute()
            self.local, path = absolute.resolve(), hadoop_path("file", None, str(absolute))
            if self._jvm.java.lang.Class.forName("org.apache.hadoop.fs.ChecksumFileSystem").isInstance(self._files):
                self._files = self._files.getRawFileSystem()
        self._unresolved = self._files.makeQualified(path)  # a link's own name tells Spark how a file is compressed
        self._path = hadoop_path("file", None, str(self.local)) if self.local else self._unresolved
        self.uri: str = self._path.toString()

    def __str__(self) -> str:
        return str(self.local or self.uri)

    def __truediv__(self, name: str) -> Folder:
        return Folder(self._spark, f"{self.uri.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return self._path.getName()

    @property
    def parent(self) -> Folder:
        return Folder(self._spark, (self._path.getParent() or self._path).toString())

    def contains(self, other: Folder) -> bool:
        """Whether `other` is this folder or lies somewhere inside it."""
        return f"{other.uri}/".startswith(f"{self.uri.rstrip('/')}/")

    def exists(self) -> bool:
        return self._files.exists(self._path)

    def is_file(self) -> bool:
        return self._files.isFile(self._path)

    def modified(self) -> float:
        """The time of the last change, in Unix seconds."""
        return self._files.getFileStatus(self._path).getModificationTime() / 1000

    def names(self) -> list[str]:
        """The sorted names of what lies directly inside; none when the folder does not exist."""
        return sorted(entry.getPath().getName() for entry in self._entries())

    def folders(self) -> list[Folder]:
        """The folders that lie directly inside."""
        return [self / entry.getPath().getName() for entry in self._entries() if entry.isDirectory()]

    def walk(self) -> Iterator[str]:
        """The relative path of every file and folder inside, each folder before its contents."""
        for entry in self._entries():
            name = entry.getPath().getName()
            yield name
            if entry.isDirectory():
                yield from (f"{name}/{inner}" for inner in (self / name).walk())

    def files(self) -> list[File]:
        """The file at this path, the visible files under the folder, or those that it matches as a glob.

        They are sorted by name, and empty ones are left out. Raises `InputError` if there is nothing at the path.
        """
        if single := self.is_file():
            entries = [self._files.getFileStatus(self._unresolved)]
        elif self.exists():
            entries = self._visible_files(self._files.listStatus(self._unresolved))
        elif re.search(GLOB_CHARACTER, self._given) and (matches := self._files.globStatus(self._unresolved)):
            entries = self._visible_files(matches)
        else:
            raise InputError(f"{self._given} does not exist.")
        given, files = self._unresolved.toString().split("/"), []
        for entry in entries:
            if size := entry.getLen():
                path = entry.getPath()
                uri = path.toString()
                with self._opened(path) as (stream, compressed):
                    sample = bytes(stream.readNBytes(SAMPLE_BYTES))
                name = (self._given if single else uri).removeprefix("file:")
                folders = tuple(part for part in uri.split("/")[:-1] if part not in given)
                files.append(File(name, uri, size, compressed, sample, folders))
        return sorted(files, key=lambda file: file.name)

    def has_match(self, uri: str, glob: str) -> bool:
        """Whether anything matches `glob` inside the folder `uri`, which is on the same file system as this one."""
        return bool(self._files.globStatus(self._hadoop_path(f"{_escaped(uri)}/{glob}")))

    def has_long_line(self, file: File, limit: int) -> bool:
        """Whether one of `files()` has a line of over `limit` bytes. One that is under half as long again may pass.

        It measures one line in each stretch of half the limit, and skips the rest.
        """
        hadoop = self._jvm.org.apache.hadoop
        line_reader, unused = hadoop.util.LineReader, hadoop.io.Text()
        with self._opened(self._hadoop_path(file.uri)) as (stream, _):
            while 0 < (length := line_reader(stream).readLine(unused, 0, limit + 1)) <= limit:
                stream.skip(limit // 2)
        return length > limit

    def create(self, permissions_of: Folder) -> None:
        """Make the folder and its parents, no more open than `permissions_of` if that exists."""
        try:
            if not self._files.mkdirs(self._path):
                raise InputError(f"Cannot write in {self.parent}. Check its permissions, or choose another folder.")
            if permissions_of.exists():
                self._files.setPermission(self._path, self._files.getFileStatus(permissions_of._path).getPermission())
        except Py4JJavaError as error:
            raise InputError(f"Cannot write in {self.parent}: {error.java_exception.getMessage()}") from None

    def delete(self) -> None:
        """Delete the folder with all that is in it, if it exists."""
        if self.local:  # without the JVM, which a signal or a lack of memory may have ended
            shutil.rmtree(self.local, ignore_errors=True)
        else:
            self._files.delete(self._path, True)

    def move_to(self, target: Folder) -> bool:
        """Take the place of `target` if that is missing or empty; otherwise change nothing and return False."""
        if self.local and target.local:
            # Where this fails, Hadoop's local rename would go on to copy one folder into the other.
            try:
                self.local.replace(target.local)
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOENT):
                    raise
                return False
            return True
        with suppress(Py4JJavaError):  # raised when the target has contents
            self._files.delete(target._path, False)
        if target.exists() or not self._files.rename(self._path, target._path):
            return False
        nested = target / self.name
        if nested.exists():  # the target appeared just then, and Hadoop moved this folder inside it
            self._files.rename(nested._path, self._path)
            return False
        return True

    def read_bytes(self, name: str) -> bytes:
        """The content of the file `name` in this folder. Raises FileNotFoundError when there is none."""
        file = self / name
        if not file.is_file():
            raise FileNotFoundError(str(file))
        size = self._files.getFileStatus(file._path).getLen()
        read = self._jvm.org.apache.commons.io.IOUtils.toByteArray
        with closing(self._files.open(file._path)) as stream:
            return b"".join(read(stream, min(CHUNK_BYTES, size - start)) for start in range(0, size, CHUNK_BYTES))

    def write_bytes(self, name: str, data: bytes) -> None:
        """Write the file `name` in this folder, making any missing folders and replacing a file of that name."""
        with closing(self._files.create((self / name)._path)) as stream:
            for start in range(0, len(data), CHUNK_BYTES):
                stream.write(data[start : start + CHUNK_BYTES])

    def read_table(self, name: str, format: TableFormat) -> DataFrame:
        """A table that `write_table` wrote. Every cell of a CSV file is text."""
        if format == "parquet":
            return self._spark.read.parquet((self / name).uri)
        return self._spark.read.csv((self / f"{name}.csv").uri, header=True, multiLine=True, escape='"')

    def write_table(self, name: str, frame: DataFrame, format: TableFormat) -> None:
        """Write the Parquet folder `name`, or the single file `name.csv`."""
        if format == "parquet":
            frame.write.options(**NO_CHECKSUM_FILES, **NO_STATISTICS, **NO_DICTIONARIES).parquet((self / name).uri)
            return
        # Parts are written side by side and then joined: coalesce(1) would compute the whole table in one task.
        parts = self / f"{name}.csv-parts"
        try:
            with spreadsheet.refusing_formula_ids():
                spreadsheet.cells(frame).write.options(**NO_CHECKSUM_FILES, **spreadsheet.CSV_OPTIONS).csv(parts.uri)
            with closing(self._files.create((self / f"{name}.csv")._path)) as stream:
                stream.write(spreadsheet.header(frame.columns))
                for part in parts.names():
                    if part.startswith("part-"):
                        with closing(self._files.open((parts / part)._path)) as source:
                            self._jvm.org.apache.hadoop.io.IOUtils.copyBytes(source, stream, 1 << 16, False)
        finally:
            parts.delete()

    @cached_property
    def _codecs(self) -> Any:
        return self._jvm.org.apache.hadoop.io.compress.CompressionCodecFactory(self._hadoop_settings)

    @contextmanager
    def _opened(self, path: Any) -> Iterator[tuple[Any, bool]]:
        """A Java stream of the file's content, and whether that has to be decompressed."""
        codec = self._codecs.getCodec(path)
        with closing(self._files.open(path)) as stream:
            yield codec.createInputStream(stream) if codec else stream, codec is not None

    def _visible_files(self, entries: Any) -> list[Any]:
        found = []
        for entry in entries:
            if not entry.getPath().getName().startswith(HIDDEN):
                found += [entry] if entry.isFile() else self._visible_files(self._files.listStatus(entry.getPath()))
        return found

    def _entries(self) -> list[Any]:
        return list(self._files.listStatus(self._path)) if self._files.isDirectory(self._path) else []
