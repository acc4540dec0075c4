"""Learners' histories as NumPy arrays, which every kernel takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moocrec_spark.core.arrays import Sparse, lookup, offsets, ranges
from moocrec_spark.io.tables import DAY

_PER_EVENT = ("course", "time", "rating", "completed", "first_rating", "rated_at", "completed_at", "dropped_at")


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
    first_rating: np.ndarray
    """(events,): the rating at `time`, which a later event may have changed."""
    rated_at: np.ndarray
    """(events,): the time of the event that gave `rating`."""
    completed_at: np.ndarray
    """(events,): the time from which `completed` is known."""
    dropped_at: np.ndarray
    """(events,): when the learner is known to have left the course; infinite if they have not."""

    @staticmethod
    def from_arrow(batch: pa.RecordBatch, course_ids: pa.Array) -> Histories:
        """Convert a batch of `build_histories` rows. A course's number is its index in `course_ids`."""
        history = batch.column("history")
        events = history.flatten()
        course = lookup(events.field("course_id"), course_ids)
        if (course < 0).any():
            raise RuntimeError("The log changed while it was being used: it has a course that it did not have.")
        found = {
            name: events.field(name).to_numpy(zero_copy_only=False) for name in _PER_EVENT if name in events.type.names
        }
        time, rating = found["time"], found.get("rating", np.full(len(course), np.nan)).astype(np.float32)
        return Histories(
            people=pa.Table.from_batches([batch]).drop_columns("history"),
            catalogue_size=len(course_ids),
            starts=offsets(pc.list_value_length(history).fill_null(0).to_numpy()),
            course=course,
            time=time,
            rating=rating,
            completed=found.get("completed", np.ones(len(course), bool)),
            first_rating=found.get("first_rating", rating).astype(np.float32),
            rated_at=found.get("rated_at", time),
            completed_at=found.get("completed_at", time),
            dropped_at=found.get("dropped_at", np.full(len(time), np.inf)),
        )

    @staticmethod
    def joined(parts: Sequence[Histories]) -> Histories:
        """One or more blocks, one after another."""
        columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_EVENT}
        return replace(
            parts[0],
            people=pa.concat_tables([part.people for part in parts]),
            starts=offsets(np.concatenate([part.lengths for part in parts])),
            **columns,
        )

    @staticmethod
    def concat(parts: Sequence[Histories]) -> Histories:
        """Like `joined`, with the learners sorted by `key` so that the blocks' order does not matter."""
        whole = Histories.joined(parts)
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

    @cached_property
    def visit(self) -> np.ndarray:
        """(events,): the number of each event's visit within the block. A visit is a learner's day, in UTC."""
        return np.cumsum((self.position == 0) | (np.diff(self.time // DAY, prepend=0) != 0)) - 1

    @cached_property
    def visit_position(self) -> np.ndarray:
        """(events,): how many courses of the same visit came before each event."""
        return np.arange(len(self.visit)) - self.visit_start

    @cached_property
    def visit_start(self) -> np.ndarray:
        """(events,): the index of the first event of each event's visit."""
        return offsets(np.bincount(self.visit))[self.visit]

    @cached_property
    def by_course(self) -> np.ndarray:
        """(events,): the events' indices, sorted by course."""
        return np.argsort(self.course.astype(np.min_scalar_type(self.catalogue_size)), kind="stable")

    def matrix(self, values: np.ndarray | None = None) -> Sparse:
        """The sparse (learners, courses) matrix of `values`, (events,), or of ones."""
        data = np.ones(len(self.course), np.float32) if values is None else values.astype(np.float32)
        # Copied, because SciPy may sort a matrix's indices in place.
        return Sparse((data, self.course.copy(), self.starts.astype(np.int32)), shape=(len(self), self.catalogue_size))

    def take(self, rows: np.ndarray) -> Histories:
        """The learners at these indices, in this order."""
        return self._select(self.people.take(rows), self.starts[rows], self.lengths[rows])

    def first(self, counts: np.ndarray | int) -> Histories:
        """The same learners with only their earliest `counts` courses: one number, or one for each learner."""
        return self._select(self.people, self.starts[:-1], np.minimum(self.lengths, counts))

    def latest(self, counts: np.ndarray | int) -> Histories:
        """The same learners with only their latest `counts` courses: one number, or one for each learner."""
        lengths = np.minimum(self.lengths, counts)
        return self._select(self.people, self.starts[1:] - lengths, lengths)

    def before(self, time: float) -> Histories:
        """The same learners as they were before a Unix time: without later courses, ratings and completions."""
        seen = self.first(np.bincount(self.row, self.time < time, len(self)).astype(np.int64))
        rating = np.where(seen.rated_at < time, seen.rating, seen.first_rating)
        dropped_at = np.where(seen.dropped_at < time, seen.dropped_at, np.inf)
        return replace(
            seen, rating=rating, completed=seen.completed & (seen.completed_at < time), dropped_at=dropped_at
        )

    @property
    def dropped(self) -> np.ndarray:
        """(events,): whether the learner left the course."""
        return self.dropped_at < np.inf

    def kept(self) -> Histories:
        """The same learners without the courses that they dropped."""
        if not (dropped := self.dropped).any():
            return self
        lengths = np.bincount(self.row[~dropped], minlength=len(self))
        return replace(self, starts=offsets(lengths), **{name: getattr(self, name)[~dropped] for name in _PER_EVENT})

    def with_history(self) -> Histories:
        """The learners who have taken something."""
        return self.take(np.flatnonzero(self.lengths))

    def blocks(self, size: int) -> Iterator[Histories]:
        """Split into consecutive blocks of at most `size` learners."""
        for start in range(0, len(self), size):
            yield self.take(np.arange(start, min(start + size, len(self))))

    def _select(self, people: pa.Table, starts: np.ndarray, lengths: np.ndarray) -> Histories:
        _, events = ranges(starts, lengths)
        columns = {name: getattr(self, name)[events] for name in _PER_EVENT}
        return replace(self, people=people, starts=offsets(lengths), **columns)
