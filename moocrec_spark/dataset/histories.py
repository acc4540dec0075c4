"""Learners' histories as NumPy arrays, which every kernel takes, and the Arrow UDFs that run kernels on Spark."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import cloudpickle
from pyspark.sql import DataFrame

from moocrec_spark.core.arrays import Sparse, lookup, offsets, ranges

Result = TypeVar("Result")
_PER_EVENT = ("course", "time", "rating", "completed")


@dataclass(frozen=True)
class Histories:
    """A block of learners and their enrolments ("events"), laid out like a CSR matrix.

    Learner i's events are `starts[i]:starts[i + 1]` of each (events,) array, oldest first, with one for each course.
    """

    people: pa.Table
    """One row for each learner, with every column of the Spark table except `history`."""
    catalogue_size: int
    starts: np.ndarray
    """(learners + 1,)"""
    course: np.ndarray
    """(events,): the course's number in the catalogue."""
    time: np.ndarray
    """(events,): seconds since 1970 if the log has timestamps; otherwise it only gives the order."""
    rating: np.ndarray
    """(events,): NaN where there is none."""
    completed: np.ndarray
    """(events,): True unless the log says otherwise."""

    @staticmethod
    def from_arrow(batch: pa.RecordBatch, course_ids: pa.Array) -> "Histories":
        """Convert a batch of `build_histories` rows. A course's number is its index in `course_ids`."""
        history = batch.column("history")
        events = history.flatten()
        course = lookup(events.field("course_id"), course_ids)
        if (course < 0).any():
            raise RuntimeError("The log changed while it was being used: it has a course that it did not have.")
        return Histories(
            people=pa.Table.from_batches([batch]).drop_columns("history"),
            catalogue_size=len(course_ids),
            starts=offsets(pc.list_value_length(history).fill_null(0).to_numpy()),
            course=course,
            time=events.field("time").to_numpy(zero_copy_only=False),
            rating=events.field("rating").to_numpy(zero_copy_only=False).astype(np.float32),
            completed=events.field("completed").to_numpy(zero_copy_only=False),
        )

    @staticmethod
    def concat(parts: Sequence["Histories"]) -> "Histories":
        """Join one or more blocks, and sort the learners by `key` so that the blocks' order does not matter."""
        columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_EVENT}
        whole = replace(
            parts[0],
            people=pa.concat_tables([part.people for part in parts]),
            starts=offsets(np.concatenate([part.lengths for part in parts])),
            **columns,
        )
        return whole.take(np.argsort(whole.key, kind="stable"))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def column(self, name: str) -> pa.Array:
        """One column of `people`, (learners,)."""
        return self.people.column(name).combine_chunks()

    @cached_property
    def key(self) -> np.ndarray:
        """(learners,): a seeded 64-bit hash of each learner's id."""
        return self.column("key").to_numpy()

    @cached_property
    def lengths(self) -> np.ndarray:
        """(learners,): how many courses each has taken."""
        return np.diff(self.starts)

    @cached_property
    def row(self) -> np.ndarray:
        """(events,): the index of each event's learner."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def position(self) -> np.ndarray:
        """(events,): how many of the learner's courses came before each event."""
        return np.arange(len(self.course)) - self.starts[self.row]

    @cached_property
    def steps_back(self) -> np.ndarray:
        """(events,): how many of the learner's courses came after each event; 0 for the latest."""
        return self.lengths[self.row] - 1 - self.position

    def matrix(self, values: np.ndarray | None = None) -> Sparse:
        """The sparse (learners, courses) matrix of `values`, (events,), or of ones."""
        data = np.ones(len(self.course), np.float32) if values is None else values.astype(np.float32)
        # Copied, because SciPy may sort a matrix's indices in place.
        return Sparse((data, self.course.copy(), self.starts.astype(np.int32)), shape=(len(self), self.catalogue_size))

    def take(self, rows: np.ndarray) -> "Histories":
        """The learners at these indices, in this order."""
        return self._select(self.people.take(rows), self.starts[rows], self.lengths[rows])

    def first(self, counts: np.ndarray | int) -> "Histories":
        """The same learners with only their earliest `counts` courses: one number, or one for each learner."""
        return self._select(self.people, self.starts[:-1], np.minimum(self.lengths, counts))

    def latest(self, counts: np.ndarray | int) -> "Histories":
        """The same learners with only their latest `counts` courses: one number, or one for each learner."""
        lengths = np.minimum(self.lengths, counts)
        return self._select(self.people, self.starts[1:] - lengths, lengths)

    def blocks(self, size: int) -> Iterator["Histories"]:
        """Split into consecutive blocks of at most `size` learners."""
        for start in range(0, len(self), size):
            yield self.take(np.arange(start, min(start + size, len(self))))

    def _select(self, people: pa.Table, starts: np.ndarray, lengths: np.ndarray) -> "Histories":
        _, events = ranges(starts, lengths)
        columns = {name: getattr(self, name)[events] for name in _PER_EVENT}
        return replace(self, people=people, starts=offsets(lengths), **columns)


def map_histories(
    histories: DataFrame,
    course_ids: pa.Array,
    kernel: Callable[[Iterator[Histories]], Iterable[pa.RecordBatch]],
    schema: str,
    barrier: bool = False,
) -> DataFrame:
    """Run `kernel` once on each partition of `histories`, and return its batches as a DataFrame with this `schema`.

    The kernel is broadcast once, with everything that it refers to. With `barrier`, all the tasks run at once.
    """
    shared = histories.sparkSession.sparkContext.broadcast(cloudpickle.dumps((course_ids, kernel)))

    def udf(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        ids, run = pickle.loads(shared.value)
        yield from run(Histories.from_arrow(batch, ids) for batch in batches)

    return histories.mapInArrow(udf, schema, barrier=barrier)


def gather(
    histories: DataFrame,
    course_ids: pa.Array,
    kernel: Callable[[Iterator[Histories]], Iterable[Result]],
    barrier: bool = False,
) -> list[Result]:
    """Like `map_histories`, but collect the Python objects that `kernel` yields.

    They all come to the driver, so their size must not grow with the log.
    """

    def pack(batches: Iterator[Histories]) -> Iterator[pa.RecordBatch]:
        for result in kernel(batches):
            yield pa.record_batch({"result": pa.array([cloudpickle.dumps(result)], pa.binary())})

    rows = map_histories(histories, course_ids, pack, "result binary", barrier).collect()
    return [pickle.loads(row.result) for row in rows]
