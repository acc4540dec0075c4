"""Says how far Spark has come while a long stage runs, so that a slow job is not taken for a stuck one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from py4j.protocol import Py4JError
from pyspark import SparkContext

from moocrec_spark.core.stages import logger


@contextmanager
def heartbeat(context: SparkContext, seconds: float = 15) -> Iterator[None]:
    """Every so many seconds, log the tasks of the Spark stages that have been running since the last time."""
    tracker, ended = context.statusTracker(), threading.Event()

    def beat() -> None:
        with suppress(Py4JError):  # a signal has stopped Spark
            running: set[int] = set()
            while not ended.wait(seconds):
                earlier, running = running, set(tracker.getActiveStageIds())
                stages = [stage for stage in map(tracker.getStageInfo, earlier & running) if stage]
                done, tasks = sum(each.numCompletedTasks for each in stages), sum(each.numTasks for each in stages)
                if tasks:
                    logger.info(f"Still working. Tasks done in this Spark stage: {done:,} of {tasks:,}.")

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
