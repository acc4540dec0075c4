"""Runs the training loop on Spark. Examples go from the executors' cache to the ranks; only weights come back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from moocrec_spark.core.stages import logger
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Log, in_share
from moocrec_spark.dataset.parcels import gather
from moocrec_spark.models.sodnn.loop import Loop, Progress, Task
from moocrec_spark.models.sodnn.ranks import Address, Rank, is_local, joined, rendezvous
from moocrec_spark.models.sodnn.runtime import start_tensorflow

ATTEMPTS = 3
"""Training gives up after losing a worker in this many rounds in a row."""
MAX_THREADS = 8
# What Spark reports when an executor or a Python worker goes away, and what the remaining ranks then raise.
_LOST = re.compile(
    "ExecutorLostFailure|worker exited unexpectedly|FetchFailed|Connection (closed|reset)|Horovod has been shut down"
)


def launch(log: Log, task: Task, workers: int, share: float = 1.0) -> tuple[Progress, list[Rank]]:
    """Train on this `share` of the learners. Gives the final progress, with the weights, and where each rank ran.

    Training runs in rounds. Each is a Spark job that ends with a checkpoint on the driver, so losing an executor costs
    one round at most.
    """
    context = log.histories.sparkSession.sparkContext
    histories = log.histories.where(in_share(share)).select("key", "history", "job", "company", "categories", "numbers")
    histories = histories.repartition(workers, "key")
    nobody = log.sample.take(np.zeros(0, np.int64))
    # A rank may use its share of the cores, since nothing else of this job runs meanwhile.
    cores = int(context.getConf().get("spark.executor.cores", str(context.defaultParallelism)))
    threads = max(1, min(cores, context.defaultParallelism // workers, MAX_THREADS))
    progress, failures = Progress(), 0
    logger.info(
        f"The network trains on {'one rank' if workers == 1 else f'{workers} ranks'}, with "
        + ("all the learners." if share == 1 else f"{share:.1%} of the learners, as the settings in `sample` allow.")
    )
    while not progress.finished:
        try:
            with rendezvous(context, workers) as address:
                rank = partial(
                    run_rank, task, progress, address, partial(start_tensorflow, threads, is_local(context)), nobody
                )
                progress, *ranks = gather(histories, log.catalogue.ids, rank, barrier=workers > 1)
            failures = 0
            if not progress.finished:
                logger.info(f"Training made a checkpoint at {progress.place}.")
        except Exception as error:
            failures += 1
            if failures == ATTEMPTS or not _LOST.search(str(error)):
                raise
            logger.warning(f"Training lost a worker, and goes on from {progress.place}.")
    if len({(rank.host, rank.gpu) for rank in ranks if rank.gpu}) < sum(rank.gpu is not None for rank in ranks):
        logger.warning("Spark gave several ranks the same GPU. Give each executor one GPU, and lower --workers.")
    return progress, ranks


def run_rank(
    task: Task,
    progress: Progress,
    address: Address | None,
    start: Callable[[], str],
    nobody: Histories,
    batches: Iterator[Histories],
) -> Iterator[Any]:
    """One rank's part in a round. Rank 0 yields the new `Progress`, and then every rank yields its `Rank`.

    `start` starts TensorFlow and gives its device.
    `nobody` is an empty block of learners, for a rank whose partition is empty but which must still join each step.
    """
    device = start()
    learners = Histories.concat(list(batches) or [nobody])
    with joined(address) as (rank, sum_over_ranks):
        progress = Loop(task, learners, rank.number, sum_over_ranks).run(progress)
    if rank.number == 0:
        yield progress
    yield replace(rank, device=device)
