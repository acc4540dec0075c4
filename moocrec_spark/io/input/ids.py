"""Notices ids that pandas or a spreadsheet took for numbers, and wrote back in another form.

Ids are opaque text, so nothing is repaired. Each table's one aggregation collects the shapes of its ids, and the ids
themselves are compared only when those shapes are suspicious.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntFlag
from functools import reduce

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.cells import matches, replaced

_EXPONENT = r"-?\d([.,]\d+[Ee]\+?|[Ee]\+)\d\d?\d?"  # 2.024E+11, 1e+05 and 1.2E7; but 1e5 could be a hexadecimal id
_ZERO_FRACTION = r"-?\d+[.,]0+"
_PADDED = r"0\d+"
_ADVICE = "Export the ids again, as text. If they really are written so, set input.verify_ids=false."


class Shape(IntFlag):
    """What an id looks like. A column's shapes are those of its ids, joined by `|`."""

    ORDINARY = 1
    FLOAT = 2
    """101.0 or 2.024E+11."""
    PADDED = 4
    """007."""


@dataclass(frozen=True)
class IdColumn:
    """A column of ids in a table that has been read."""

    kind: str
    """What the ids name, as moocrec's column: only ids of one kind are compared."""
    where: str
    """The table and the column, for messages."""
    rows: DataFrame
    """As `Source.rows`."""
    ids: str
    """SQL for the array of ids in one of the `rows`."""
    shapes: Shape


def shape(cell: str) -> str:
    """SQL for the `Shape` of an id; 0 for a blank. The cheap tests spare most ids the patterns."""
    marked = f"contains({cell}, '.') OR contains({cell}, ',') OR contains({cell}, '+')"
    return (
        f"CASE WHEN {cell} IS NULL THEN 0 "
        f"WHEN ({marked}) AND {matches(cell, f'{_EXPONENT}|{_ZERO_FRACTION}')} THEN {Shape.FLOAT:d} "
        f"WHEN startswith({cell}, '0') AND {matches(cell, _PADDED)} THEN {Shape.PADDED:d} ELSE {Shape.ORDINARY:d} END"
    )


def verify_ids(columns: Sequence[IdColumn]) -> str | None:
    """Raise `InputError` where the columns, whose ids are all of one kind, show evident damage.

    Returns a warning if every number among the ids is written like 101.0: they still match each other.
    """
    columns = [column for column in columns if column.shapes]
    floats = any(Shape.FLOAT in column.shapes for column in columns)
    padded = [place for place, column in enumerate(columns) if Shape.PADDED in column.shapes]
    if not floats and len(padded) in (0, len(columns)):
        return None
    each = [
        column.rows.where("broken IS NULL").selectExpr(f"explode({column.ids}) AS id", f"{place} AS source")
        for place, column in enumerate(columns)
    ]
    ids = reduce(DataFrame.union, each).where(matches("id", r"-?\d[\d.,Ee+]*")).distinct().persist()

    def named(row: Row) -> str:
        return f"{columns[row.source].where} has {row.id!r}"

    def damage(rows: Sequence[Row], effect: str) -> InputError:
        found = ", and ".join(map(named, rows))
        return InputError(f"Pandas or a spreadsheet took ids for numbers, which {effect}: {found}. {_ADVICE}")

    try:
        if padded and (pair := _lost_zeros(ids, padded)):
            raise damage(pair, "lost their leading zeros")
        if not floats:
            return None
        if rounded := _least(ids.where(matches("id", _EXPONENT))):
            raise damage([rounded], "lost digits")
        pointed, whole = ids.where(matches("id", _ZERO_FRACTION)), ids.where(matches("id", r"-?\d+"))
        if pair := _twins(pointed, replaced("id", "[.,]0+$", ""), whole, "id"):
            raise damage(pair, "gained a decimal point")
        # An id such as 6.01 shows that fractions are a part of these ids.
        if not ids.where(matches("id", r"\d+[.,]0*[1-9]\d*")).isEmpty() or not (example := _least(pointed)):
            return None
        if other := _least(whole):
            raise damage([example, other], "gained a decimal point")
        # A warning reaches the report, which names no learner.
        where = columns[example.source].where
        return f"Ids may have gained a decimal point from pandas, as in '1.0', and keep it in the output: see {where}."
    finally:
        ids.unpersist()


def _lost_zeros(ids: DataFrame, padded: list[int]) -> tuple[Row, Row] | None:
    """7 in a column without leading zeros, when the columns that have them, at `padded`, know only 007."""
    intact = ids.where(F.col("source").isin(padded))
    unknown = ids.join(intact.select("id"), "id", "left_anti")
    return _twins(unknown, "id", intact.where(matches("id", _PADDED)), replaced("id", r"^0+(?=\d)", ""))


def _twins(first: DataFrame, first_key: str, second: DataFrame, second_key: str) -> tuple[Row, Row] | None:
    left = first.selectExpr(f"{first_key} AS key", "struct(id, source) AS one")
    right = second.selectExpr(f"{second_key} AS key", "struct(id, source) AS other")
    found = left.join(right, "key", "inner").orderBy("one", "other").first()
    return (found.one, found.other) if found else None


def _least(ids: DataFrame) -> Row | None:
    return ids.orderBy("id", "source").first()
