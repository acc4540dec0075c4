"""Brings files of any format, and users' own DataFrames, to one shape: rows of text cells."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.cells import literal, replaced
from moocrec_spark.io.input.delimited import UNPARSED, read_delimited
from moocrec_spark.io.input.files import readable_files
from moocrec_spark.io.input.json_lines import read_json_lines
from moocrec_spark.io.input.lakes import read_lake_table, require_loose_files
from moocrec_spark.io.input.layout import Layout, file_format
from moocrec_spark.io.input.names import Role, plain
from moocrec_spark.io.input.partitions import partition_columns
from moocrec_spark.io.storage import File, Folder

Kind = Literal["text", "integer", "fraction", "seconds"]


@dataclass(frozen=True)
class Source:
    """A table as rows of text. `name` is for messages, and `labels` are the table's own names of its columns."""

    name: str
    rows: DataFrame
    """`raw0`, `raw1`, ...; `file`; `broken`, the text of a malformed row; `suspect`, for `verify_suspects`."""
    labels: list[str]
    kinds: list[Kind]
    """What each column was before it became text."""
    files: list[File] = field(default_factory=list)
    layout: Layout | None = None
    """For CSV and TSV."""


def open_source(spark: SparkSession, table: str | DataFrame, role: Role) -> Source:
    """Open a path or a DataFrame. `role` gives a text file's encoding, and the columns by which its header is found."""
    if isinstance(table, DataFrame):
        return _from_typed(f"the {role.name} DataFrame", table, [])
    folder = Folder(spark, table)
    if (current := read_lake_table(spark, folder)) is not None:
        return _from_typed(table, current, [])
    if not (found := folder.files()):
        raise InputError(f"{table} is empty.")
    if any(file.sample.startswith(b"PAR1") for file in found):
        require_loose_files(folder, found)
    return _with_partitions(_from_files(spark, table, readable_files(spark, folder, found), role))


def _from_files(spark: SparkSession, name: str, files: list[File], role: Role) -> Source:
    formats = {file_format(file): file.name for file in files}
    if len(formats) > 1:
        raise InputError(f"{name} holds files of different formats: {' and '.join(formats.values())}.")
    if "csv" in formats:
        rows, layout = read_delimited(spark, files, role)
        labels = [label.strip() for label in layout.header]
        return Source(name, rows, labels, ["text"] * len(labels), files, layout)
    if "parquet" in formats:
        patterns = [file.pattern for file in files]
        return _from_typed(name, spark.read.parquet(*patterns, mergeSchema=len(files) > 1), files)
    return _from_typed(name, read_json_lines(spark, name, files), files)


def _with_partitions(source: Source) -> Source:
    """Adds the columns that are in the names of the files' folders, unless the files have them too."""
    own = set(map(plain, source.labels))
    columns = {label: value for label, value in partition_columns(source.files).items() if plain(label) not in own}
    if not columns:
        return source
    added = [f"{value} AS raw{place}" for place, value in enumerate(columns.values(), len(source.labels))]
    rows = source.rows.selectExpr("*", *added)
    return replace(source, rows=rows, labels=[*source.labels, *columns], kinds=source.kinds + ["text"] * len(columns))


def _from_typed(name: str, frame: DataFrame, files: list[File]) -> Source:
    fields = frame.schema.fields
    frame = frame.toDF(*(f"field{place}" for place in range(len(fields))))
    broken = "CAST(NULL AS STRING)"
    leaves: list[tuple[str, str, Kind]] = []
    for place, each in enumerate(fields):
        if each.name == UNPARSED:
            broken = f"field{place}"
        else:
            leaves += _leaves(each.name, f"field{place}", each.dataType)
    rows = frame.selectExpr(
        *(f"{text} AS raw{place}" for place, (_, text, _) in enumerate(leaves)),
        f"{'input_file_name()' if files else literal(name)} AS file",
        f"{broken} AS broken",
        "false AS suspect",
    )
    return Source(name, rows, [label for label, _, _ in leaves], [kind for _, _, kind in leaves], files)


def _leaves(label: str, value: str, data_type: T.DataType) -> Iterator[tuple[str, str, Kind]]:
    """The label, SQL for the text, and kind of each plain column in `value`. Nested fields get dotted labels."""
    text = f"CAST({value} AS STRING)"
    if isinstance(data_type, T.StructType):
        for each in data_type.fields:
            yield from _leaves(f"{label}.{each.name}", f"{value}.`{each.name.replace('`', '``')}`", each.dataType)
    elif isinstance(data_type, T.ArrayType | T.MapType):
        yield label, f"to_json({value})", "text"
    elif isinstance(data_type, T.TimestampType):
        yield label, f"CAST(unix_micros({value}) / 1e6 AS STRING)", "seconds"
    elif isinstance(data_type, T.FloatType | T.DoubleType):
        # pandas turns a column of whole ids with one blank into floats: 7.0 must match 7.
        exact = f"abs({value}) < {2**24 if isinstance(data_type, T.FloatType) else 2**53}"
        digits = f"CAST(CAST({text} AS DECIMAL(38, 20)) AS STRING)"
        plainly = f"WHEN {exact} AND abs({value}) >= 1 THEN {_without_zeros(digits)} WHEN {value} = 0 THEN '0'"
        yield label, f"CASE WHEN isnan({value}) THEN NULL {plainly} ELSE {text} END", "fraction"
    elif isinstance(data_type, T.DecimalType):
        yield label, _without_zeros(text), "fraction"
    else:
        yield label, text, "integer" if isinstance(data_type, T.IntegralType) else "text"


def _without_zeros(digits: str) -> str:
    return replaced(digits, r"\.0*$|(\.\d*[1-9])0+$", "$1")
