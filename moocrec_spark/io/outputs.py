"""Finds the finished outputs of earlier runs under a folder, on any file system, and reads their tables."""

import math
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.publish import FILE_BROWSER_LITTER, SUCCESS, finished_run
from moocrec_spark.io.storage import HIDDEN, Folder
from moocrec_spark.io.tables import DAY

MAX_DEPTH = 4  # enough for 2025/03/01/lists


@dataclass(frozen=True)
class Output:
    """The folder of a finished run, with its run.json."""

    folder: Folder
    record: dict[str, Any]
    written: frozenset[str]
    """The relative path of everything that the run wrote."""
    finished: float
    """The Unix time at which it was finished."""

    @property
    def has_lists(self) -> bool:
        return self.has_table("recommendations")

    @property
    def has_model(self) -> bool:
        return "model" in self.written

    @property
    def as_of(self) -> float | None:
        """The present of the run that made these lists or this model, in Unix seconds. None without timestamps."""
        log = self.record["log"]
        return log["now"] if log["clock"] == "timestamp" else None

    @property
    def start(self) -> float:
        """The time from which the lists are in force: their present, but after every event that the run saw."""
        log = self.record["log"]
        return max(log["now"], math.nextafter(log["newest"], math.inf))

    @property
    def recency(self) -> tuple[float, float, str]:
        """Sorts outputs by the last day of their log, and then by when they were finished.

        So a run for an earlier date, or a copy of an old folder, does not pass for the newest.
        """
        return 0 if self.as_of is None else self.record["log"]["newest"] // DAY, self.finished, self.folder.uri

    def has_table(self, name: str) -> bool:
        return name in self.written or f"{name}.csv" in self.written

    def table(self, name: str) -> DataFrame:
        """One of the output tables. If it was written as CSV, every column is text."""
        return self.folder.read_table(name, self.record["settings"]["format"])

    def foreign_file(self) -> str | None:
        """Something in the folder that the run did not write, if there is any."""
        foreign = (path for path in self.folder.walk() if path not in self.written)
        return next((path for path in foreign if PurePosixPath(path).name not in FILE_BROWSER_LITTER), None)

    def delete(self) -> None:
        """It is renamed first, so that nobody reads half of it. A later run removes what a kill leaves behind."""
        discarded = self.folder.parent / f".{self.folder.name}.{uuid.uuid4().hex}.discarded"
        if self.folder.move_to(discarded):
            discarded.delete()
        if self.folder.exists() or discarded.exists():
            raise InputError(f"Cannot delete {self.folder}. Check its permissions.")


def find_outputs(folder: Folder) -> list[Output]:
    """The outputs with lists or a model that `folder` is or holds, oldest first. Unfinished ones are passed over."""
    found = {each.folder.uri: each for each in _search(folder, MAX_DEPTH)}  # a link such as `latest` repeats one
    return sorted((each for each in found.values() if each.has_lists or each.has_model), key=lambda each: each.recency)


def find_lists(folder: Folder) -> list[Output]:
    """Those of `find_outputs` that have lists. Raises `InputError` if there are none."""
    if not (found := [output for output in find_outputs(folder) if output.has_lists]):
        raise InputError(f"There is no finished output of `moocrec run` or `moocrec score` in {folder}.")
    return found


def _search(folder: Folder, depth: int) -> Iterator[Output]:
    names: list[str] = []
    with suppress(Py4JJavaError):  # a folder that is closed to this user, such as lost+found
        names = folder.names()
    if SUCCESS in names:
        if run := finished_run(folder):
            yield Output(folder, *run, (folder / SUCCESS).modified())
    elif depth and names:
        for inner in folder.folders():
            if not inner.name.startswith(HIDDEN):
                yield from _search(inner, depth - 1)
