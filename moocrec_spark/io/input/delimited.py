"""Reads CSV and TSV files as text cells, and notices the damage that Spark's parser passes over."""

from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.cells import among, literal, matches
from moocrec_spark.io.input.layout import MAX_LINE_BYTES, Layout, find_layouts, wrong_encoding
from moocrec_spark.io.input.names import Role, plain
from moocrec_spark.io.storage import File

SPLIT_BYTES = 16 * 2**20
"""Above this size, it pays to scan for line breaks inside quotes, so that several tasks can share a file."""

UNBALANCED_QUOTE = (
    "has a double quote that is never closed, or one inside a quoted cell that is not doubled. "
    "For a database's tab-separated dump, set the table's tsv_quotes to false."
)
UNPARSED = "_unparsed_line"
_UNDECODED = literal("\ufffd")
_BETWEEN_CELLS = "\x1f"
# Spark 4 refuses windows-1252. It is ISO-8859-1 but for these bytes, so it is read as that and then translated.
_WINDOWS_BYTES = bytes(byte for byte in range(0x80, 0xA0) if bytes([byte]).decode("cp1252", "ignore"))


def read_delimited(spark: SparkSession, files: list[File], role: Role) -> tuple[DataFrame, Layout]:
    """The files' rows, as `Source.rows`, and the first file's layout, whose header orders the cells."""
    groups: dict[Layout, list[File]] = {}
    for file, layout in zip(files, find_layouts(files, role), strict=True):
        groups.setdefault(layout, []).append(file)
    first = next(iter(groups))
    frames = []
    for layout, members in groups.items():
        if sorted(map(plain, layout.header)) != sorted(map(plain, first.header)):
            raise InputError(f"{members[0].name} and {files[0].name} have different columns, so are not one table.")
        frames.append(_read(spark, members, role, layout, first))
    return reduce(DataFrame.unionByName, frames), first


def _read(spark: SparkSession, files: list[File], role: Role, layout: Layout, first: Layout) -> DataFrame:
    places = sorted(range(len(first.header)), key=lambda place: plain(first.header[place]))
    own_places = sorted(range(len(layout.header)), key=lambda place: plain(layout.header[place]))
    cells = [f"raw{place}" for _, place in sorted(zip(own_places, places, strict=True))]
    windows = role.settings.encoding == "windows-1252"
    split = _can_split(spark, files, role, layout)
    rows = spark.read.csv(
        [file.pattern for file in files],
        schema=_schema(layout),
        header=True,
        enforceSchema=True,
        sep=layout.delimiter,
        encoding="iso-8859-1" if windows else role.settings.encoding,
        quote='"' if layout.quoted else "",
        escape='"',
        lineSep=layout.line_end,
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        multiLine=not split,
        # An unclosed quote makes one cell of the rest of the file. The parser allocates the whole limit at once.
        maxCharsPerColumn=MAX_LINE_BYTES if not split and any(file.size > MAX_LINE_BYTES for file in files) else -1,
        mode="PERMISSIVE",
        columnNameOfCorruptRecord=UNPARSED,
        unescapedQuoteHandling="RAISE_ERROR",
    ).toDF(*cells, "broken")
    if windows:
        as_read, meant = (literal(_WINDOWS_BYTES.decode(encoding)) for encoding in ("iso-8859-1", "cp1252"))
        rows = rows.selectExpr(*(f"translate({cell}, {as_read}, {meant}) AS {cell}" for cell in cells), "broken")
    # Naming every cell also stops Spark from skipping columns, which would hide rows of the wrong length.
    joined = f"concat_ws({literal(_BETWEEN_CELLS)}, {', '.join(cells)})"
    # Spark trims a cell only if it is not quoted.
    rows_to_skip = [form for row in (*layout.above, layout.header) for form in (row, map(str.strip, row))]
    headings = {_BETWEEN_CELLS.join(filter(None, row)).strip(" ") for row in rows_to_skip}
    suspect = f"contains(joined, {_UNDECODED}) OR contains(joined, {literal(chr(10))})"
    return (
        rows.selectExpr("*", "input_file_name() AS file", f"trim({joined}) AS joined")
        .where(f"NOT {among('joined', ['', *sorted(headings)])} OR (joined = '' AND {_has_surplus(layout)})")
        .selectExpr(*cells, "file", "broken", f"{suspect} AS suspect")
    )


def _schema(layout: Layout) -> T.StructType:
    """Spark logs a warning unless the names are the header's own, and refuses names that repeat."""
    names = [label.strip() for label in layout.header]
    if len({name.lower() for name in names}) < len(names):
        names = [str(place) for place in range(len(names))]
    return T.StructType([T.StructField(name, T.StringType()) for name in (*names, UNPARSED)])


def _has_surplus(layout: Layout) -> str:
    """A row that is blank under the header may still hold something beyond the last column."""
    return "NOT " + matches("broken", rf'[\s"{layout.delimiter}]*')


def _can_split(spark: SparkSession, files: list[File], role: Role, layout: Layout) -> bool:
    """Whether the files are large, and every line is a whole row, so that several tasks can share each."""
    if role.settings.encoding != "utf-8" or all(file.compressed or file.size < SPLIT_BYTES for file in files):
        return False
    return not layout.quoted or _lines(spark, files).where(f"{_quotes()} % 2 = 1").isEmpty()


def verify_suspects(spark: SparkSession, files: list[File], role: Role, layout: Layout) -> None:
    """Refuse files that are in the wrong encoding or have an unclosed quote.

    For tables in which a cell held U+FFFD or a line break. Both can be meant, so this reads the files' bytes again.
    """
    if role.settings.encoding == "utf-16":
        return
    # `replace` works on bytes and takes out the real U+FFFD; the pattern then sees those that decoding makes.
    undecodable = f"replace(value, {_UNDECODED}, '') RLIKE {_UNDECODED}"
    lines = _lines(spark, files).selectExpr(
        "input_file_name() AS file", f"int({undecodable}) AS undecodable", f"{_quotes()} AS quotes"
    )
    for uri, undecodable_lines, quotes in sorted(lines.groupBy("file").sum("undecodable", "quotes").collect()):
        name = files[0].name if len(files) == 1 else uri
        if undecodable_lines and role.settings.encoding == "utf-8":
            raise wrong_encoding(name, role)
        if quotes % 2 and layout.quoted:
            raise InputError(f"{name} {UNBALANCED_QUOTE}")


def _lines(spark: SparkSession, files: list[File]) -> DataFrame:
    return spark.read.text([file.pattern for file in files])


def _quotes() -> str:
    return f"(octet_length(value) - octet_length(replace(value, {literal(chr(34))}, '')))"
