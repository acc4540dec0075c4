"""Runs kernels on Spark: plain functions of learners, whose results are table rows or Python objects."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark import Broadcast, cloudpickle
from pyspark.sql import DataFrame

from moocrec_spark.core.arrow import collect_batches, map_in_arrow
from moocrec_spark.dataset.broadcasts import broadcast
from moocrec_spark.dataset.histories import Histories

Addressed = Iterable[tuple[int, Any]]
"""Python objects, each with the number of the group that it belongs to."""
Groups = Iterator[tuple[int, Iterator[Any]]]
_SCHEMA = "address long, parcel binary"


def map_histories(
    histories: DataFrame,
    course_ids: pa.Array,
    kernel: Callable[[Iterator[Histories]], Iterable[pa.RecordBatch]],
    schema: str,
) -> DataFrame:
    """Run `kernel` once on each partition of `histories`, and return its batches as a DataFrame with this `schema`."""
    return mapped(histories, lambda batches: kernel(_learners(batches, course_ids)), schema)[0]


def gather(
    histories: DataFrame,
    course_ids: pa.Array,
    kernel: Callable[[Iterator[Histories]], Iterable[Any]],
    barrier: bool = False,
) -> list[Any]:
    """Like `map_histories`, but collect the Python objects that `kernel` yields. With `barrier`, all tasks run at once.

    They all come to the driver, so their size must not grow with the log.
    """
    return Parcels.of(histories, course_ids, lambda batches: ((0, each) for each in kernel(batches)), barrier).collect()


@dataclass(frozen=True)
class Parcels:
    """Python objects that stay in Spark, each addressed to a group. Arrays shuffle far faster whole than as rows."""

    frame: DataFrame
    broadcasts: tuple[Broadcast, ...] = ()

    @staticmethod
    def of(
        histories: DataFrame,
        course_ids: pa.Array,
        kernel: Callable[[Iterator[Histories]], Addressed],
        barrier: bool = False,
    ) -> Parcels:
        """What `kernel` yields for each partition of `histories`."""
        frame, shared = mapped(histories, lambda rows: _packed(kernel(_learners(rows, course_ids))), _SCHEMA, barrier)
        return Parcels(frame, (shared,))

    def regroup(self, kernel: Callable[[Groups], Addressed], tasks: int | None = None) -> Parcels:
        """Bring each group's parcels to one task. `kernel` gets a task's groups in rising order, one at a time.

        By default, there are as many `tasks` as cores.
        """

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            groups = groupby(_unpacked(batches), itemgetter(0))
            return _packed(kernel((address, map(itemgetter(1), group)) for address, group in groups))

        tasks = tasks or self.frame.sparkSession.sparkContext.defaultParallelism
        dealt = self.frame.repartitionById(tasks, (self.frame.address % tasks).cast("int"))  # a hash is less even
        frame, shared = mapped(dealt.sortWithinPartitions("address"), run, _SCHEMA)
        return Parcels(frame, (*self.broadcasts, shared))

    def persisted(self) -> Parcels:
        """The same parcels, cached so that they can be used more than once."""
        return Parcels(self.frame.persist())

    def to_rows(self, convert: Callable[[Any], Iterable[pa.RecordBatch]], schema: str) -> DataFrame:
        """A lazy table of the batches that `convert` makes of each parcel."""
        return mapped(self.frame, lambda rows: (out for _, each in _unpacked(rows) for out in convert(each)), schema)[0]

    def collect(self) -> list[Any]:
        """Bring the objects to the driver. The parcels cannot be used again."""
        try:
            return [each for _, each in _unpacked(collect_batches(self.frame))]
        finally:
            for shared in self.broadcasts:
                shared.destroy()


def mapped(
    frame: DataFrame,
    function: Callable[[Iterable[pa.RecordBatch]], Iterable[pa.RecordBatch]],
    schema: str,
    barrier: bool = False,
) -> tuple[DataFrame, Broadcast]:
    """`mapInArrow`, with the function and all that it refers to broadcast once rather than sent with each task."""
    shared = broadcast(frame.sparkSession.sparkContext, cloudpickle.dumps(function))
    return map_in_arrow(frame, lambda batches: iter(pickle.loads(shared.value)(batches)), schema, barrier), shared


def _learners(batches: Iterable[pa.RecordBatch], course_ids: pa.Array) -> Iterator[Histories]:
    return (Histories.from_arrow(batch, course_ids) for batch in batches)


def _packed(objects: Addressed) -> Iterator[pa.RecordBatch]:
    for address, each in objects:
        parcel = pa.array([cloudpickle.dumps(each)], pa.binary())
        yield pa.record_batch({"address": pa.array([address], pa.int64()), "parcel": parcel})


def _unpacked(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Any]]:
    for batch in batches:
        for address, parcel in zip(batch["address"].to_pylist(), batch["parcel"], strict=True):
            yield address, pickle.loads(parcel.as_buffer())
