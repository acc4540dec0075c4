"""Runs Spark jobs that do not depend on each other at the same time."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from pyspark import inheritable_thread_target
from pyspark.sql import SparkSession


def side_by_side[T](spark: SparkSession, first: Callable[[], T], *others: Callable[[], object]) -> T:
    """Call `first` in this thread, for its result, and each of the `others` in its own. All end before this does.

    A small job is mostly planning on the driver, or a single task, and on its own would leave the other cores idle.
    Python's warnings are off meanwhile, since threads that each hide some would undo one another's filters.
    """
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(max(len(others), 1)) as threads:
        started = [threads.submit(inheritable_thread_target(spark)(call)) for call in others]
        result = first()
    for each in started:
        each.result()
    return result
