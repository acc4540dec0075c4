"""Finds twins: learners who differ in nothing but their id, so that one list or one example serves them all."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from moocrec_spark.core.arrays import mixed, offsets
from moocrec_spark.dataset.histories import Histories


def distinct_learners(learners: Histories) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the first of each kind of learner, and for every learner the place of their twin among those rows.

    Learners are compared by a 64-bit hash of their events and of every column of `people` but the id and the key.
    """
    events = [learners.course, learners.time, learners.rating, learners.completed, learners.dropped]
    hashes = _of_lists(hashed_rows(events), learners.lengths)
    columns = [name for name in learners.people.column_names if name not in ("learner_id", "key")]
    hashes = _combined([hashes, *(_hashed(learners.column(name)) for name in columns)])
    _, firsts, twin = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts, twin


def prefix_hashes(learners: Histories, timed: bool) -> np.ndarray:
    """(events,): a hash of all that the event's learner took before it, which does not depend on the block.

    If `timed`, it includes how long after the learner's first course each one came, but not when that was.
    """
    first = learners.starts[learners.row]
    elapsed = (learners.time - learners.time[first]) * timed
    events = hashed_rows([learners.position, learners.course, elapsed, learners.rating, learners.completed])
    sums = np.cumsum(events) - events
    return sums - sums[first]


def hashed_rows(columns: Iterable[np.ndarray]) -> np.ndarray:
    """A hash of each row of one or more columns of numbers."""
    return _combined(column.astype(float).view(np.uint64) for column in columns)


def _hashed(cells: pa.Array) -> np.ndarray:
    """A number for each cell of an Arrow column. Equal cells get equal numbers."""
    if pa.types.is_list(cells.type):
        return _of_lists(_hashed(cells.flatten()), pc.list_value_length(cells).fill_null(0).to_numpy())
    if pa.types.is_struct(cells.type):
        return _combined([_hashed(field) for field in cells.flatten()])
    return cells.dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.uint64)


def _of_lists(items: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The hash of each list, given those of all the lists' items in turn."""
    starts = offsets(lengths)
    places = np.arange(len(items)) - np.repeat(starts[:-1], lengths)
    sums = np.append(np.uint64(0), np.cumsum(_combined([items, places.astype(np.uint64)])))
    return np.diff(sums[starts])


def _combined(parts: Iterable[np.ndarray]) -> np.ndarray:
    hashes = np.zeros(1, np.uint64)
    for part in parts:
        hashes = mixed(hashes ^ part, 0)
    return hashes
