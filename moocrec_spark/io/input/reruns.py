"""Gives every run of a course the same id, on the driver and in Spark alike."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.cells import literal, replaced
from moocrec_spark.io.literals import literal_rows


class Reruns:
    """Maps the id of a run to the id of its course.

    The (regular expression, replacement) pairs of `rewrites` apply first, and then the first group of `pattern`. Then
    the (run, original) pairs of `rerun_of` are followed to the course that is not a rerun itself.
    """

    def __init__(
        self, pattern: str | None, rerun_of: Iterable[tuple[str, str]] = (), rewrites: Sequence[Sequence[str]] = ()
    ) -> None:
        self._pattern, self._rewrites = pattern, rewrites
        parents: dict[str, str] = {}
        for run, parent in sorted((self._stem(run), self._stem(parent)) for run, parent in rerun_of):
            if run != parent and parents.setdefault(run, parent) != parent:
                raise InputError(f"Course {run!r} is a rerun_of both {parents[run]!r} and {parent!r}.")
        self._originals = {run: _original(run, parents) for run in parents}

    @property
    def listed(self) -> bool:
        """Whether any course is named as a rerun, rather than matched by the pattern."""
        return bool(self._originals)

    def fold(self, course_id: str) -> str:
        """The id of the course that this is a run of."""
        stem = self._stem(course_id)
        return self._originals.get(stem, stem)

    def fold_column(self, rows: DataFrame) -> DataFrame:
        """The rows with `fold` applied to their `course_id`."""
        for pattern, replacement in self._rewrites:
            rows = rows.withColumn("course_id", F.expr(replaced("course_id", pattern, replacement)))
        if self._pattern:
            stem = f"regexp_extract(course_id, {literal(self._pattern)}, 1)"
            rows = rows.withColumn("course_id", F.expr(f"coalesce(nullif({stem}, ''), course_id)"))
        if self._originals:
            rows = translate(rows, self._originals).withColumn("course_id", F.coalesce("translated", "course_id"))
        return rows.drop("translated") if self._originals else rows

    def _stem(self, course_id: str) -> str:
        # ASCII makes \w and \d mean what they do in Java.
        for pattern, replacement in self._rewrites:
            course_id = re.sub(pattern, re.sub(r"\$(\d)", r"\\g<\1>", replacement), course_id, flags=re.ASCII)
        match = re.search(self._pattern, course_id, re.ASCII) if self._pattern else None
        return (match and match.group(1)) or course_id


def _original(run: str, parents: dict[str, str]) -> str:
    seen = {run}
    while run in parents:
        run = parents[run]
        if run in seen:
            raise InputError(f"The rerun_of column goes round in a circle through course {run!r}.")
        seen.add(run)
    return run


def translate(rows: DataFrame, ids: Mapping[str, str | None]) -> DataFrame:
    """The rows with `translated`, the entry of `ids` for each `course_id`, and `listed`, null where it has none."""
    entries = [{"listed": listed, "translated": translated} for listed, translated in ids.items()]
    table = literal_rows(rows.sparkSession, entries, "listed: string, translated: string")
    return rows.drop("listed").join(F.broadcast(table), F.expr("course_id = listed"), "left")
