"""Works out a file's format, and a text table's delimiter and header, from its first bytes."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode
from typing import Literal

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.input.partitions import partition_keys
from moocrec_spark.io.storage import File

Format = Literal["csv", "json", "parquet"]
_DELIMITERS = ",;\t|"
_ROWS_TO_SEARCH = 50
MAX_LINE_BYTES = 16 * 2**20  # Spark holds several copies of a line, in a heap that may be 1 GB
LONG_LINE = (
    f"has a line or a cell of over {MAX_LINE_BYTES >> 20} MB, which is the limit. "
    "Look for missing line breaks, an embedded file, or a double quote that is never closed."
)


@dataclass(frozen=True)
class Layout:
    """How a CSV or TSV file is written. `quoted` is whether double quotes enclose cells."""

    delimiter: str
    quoted: bool
    line_end: str
    header: tuple[str, ...]
    above: tuple[tuple[str, ...], ...]
    """The title rows above the header."""


def file_format(file: File) -> Format:
    """The format that the file's first bytes show. Raises `InputError` for known ones that cannot be read."""
    start = file.sample.removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(b"PAR1"):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{file.name} is a spreadsheet or a zip archive. Save it as CSV or .xlsx, or unpack it.")
    if start.startswith(b"[") and start[1:].lstrip().startswith(b"{"):
        raise InputError(f"{file.name} is one JSON array. Write it as JSON Lines, with one object on each line.")
    return "json" if start.startswith(b"{") else "csv"


def find_layouts(files: list[File], role: Role) -> Iterator[Layout]:
    """Each text file's layout. One that starts with an earlier file's header line is not searched again."""
    known: dict[str, Layout] = {}
    for file in files:
        text = _decode(file, role)
        layout = known.get(line := text.partition("\n")[0]) or _find_layout(file, text, role)
        if line.strip() and not layout.above:
            known[line] = layout
        yield layout


def _find_layout(file: File, text: str, role: Role) -> Layout:
    """The header is the first row that, with some delimiter, has the role's columns."""
    # Splitting at LF alone also reads files that mix LF with CRLF, since cells are trimmed.
    line_end = "\r" if re.match(r"[^\n\r]*\r+[^\n\r]", text) else "\n"
    candidates = []
    for delimiter in _DELIMITERS:
        quoted = delimiter != "\t" or role.settings.tsv_quotes
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, quoting=quoting, skipinitialspace=True)
        rows = [tuple(row) for row in islice(filter(any, reader), _ROWS_TO_SEARCH)]
        # A row counts as no wider than most, or one with a cell too many would be shown as the header.
        usual_width = mode(map(len, rows)) if rows else 0
        for place, row in enumerate(rows):
            lacking = role.lacking((*row, *partition_keys(file)))
            rank = (len(lacking), -min(len(row), usual_width) if lacking else -len(row), place)
            candidates.append((rank, lacking, Layout(delimiter, quoted, line_end, row, tuple(rows[:place]))))
    if not candidates:
        raise InputError(f"{file.name} is empty.")
    _, lacking, best = min(candidates, key=lambda candidate: candidate[0])
    if lacking:
        raise role.missing_column(file.name, lacking[0], best.header)
    return best


def wrong_encoding(name: str, role: Role) -> InputError:
    """The error for a file, called `name`, that is not in its table's encoding."""
    setting = f", or set input.{role.name}.encoding to windows-1252, iso-8859-1 or utf-16" if role.configurable else ""
    return InputError(f"{name} is not {role.settings.encoding.upper()} text. Save it as UTF-8{setting}.")


def _decode(file: File, role: Role) -> str:
    try:
        # Incremental, because the sample may end in the middle of a character.
        text = codecs.getincrementaldecoder(role.settings.encoding)().decode(file.sample)
    except UnicodeError:
        raise wrong_encoding(file.name, role) from None
    if "\0" in text:
        raise wrong_encoding(file.name, role)
    return text.removeprefix("\ufeff")
