"""What the catalog and a database have in common, as places to publish tables to."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from pyspark.sql import DataFrame

from moocrec_spark.core.errors import InputError

KEY_COLUMNS = 3
"""An output table's first columns, such as `learner_id`, `rank` and `course_id`, are what it cannot do without."""


class Destination(Protocol):
    def require_reachable(self) -> None:
        """Raise `InputError` if it cannot be reached, so that a run fails before its work and not after."""

    def replace(self, tables: Mapping[str, DataFrame]) -> dict[str, int]:
        """Replace the rows of the tables of these names, making any that are missing. Gives the number in each."""


def shared_columns(name: str, table: DataFrame, existing: Iterable[str]) -> dict[str, str]:
    """Each column of an output `table` that the existing table `name` has too, with its spelling there.

    A table without the key columns is refused, since it is likely the platform's own, with the same name.
    """
    theirs = {column.lower(): column for column in existing}
    if missing := [column for column in table.columns[:KEY_COLUMNS] if column not in theirs]:
        raise InputError(
            f"The table {name} has no column {missing[0]}, so it is not taken for moocrec's, and was left alone. "
            "Choose other names with publish.prefix."
        )
    return {column: theirs[column] for column in table.columns if column in theirs}
