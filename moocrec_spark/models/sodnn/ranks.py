"""Run Horovod's ranks as the tasks of a Spark barrier stage: choose their number, and connect them."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pyspark import BarrierTaskContext, SparkContext

from moocrec_spark.core.errors import InputError
from moocrec_spark.models.sodnn.runtime import given_gpu

if TYPE_CHECKING:
    from moocrec_spark.models.sodnn.trainer import SumOverRanks

Address = tuple[str, int]
EXECUTOR_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Rank:
    """Where a rank ran. `local_rank` is its number among the ranks on the same host."""

    number: int = 0
    local_rank: int = 0
    host: str | None = None
    gpu: str | None = None
    """The address of the GPU that Spark gave it."""
    device: str | None = None
    """What TensorFlow computed on, such as `CPU:0` or `GPU:0`."""


def choose_workers(context: SparkContext, wanted: int) -> int:
    """The number of ranks to train on: `wanted`, or, if that is 0, one for each GPU or else each executor.

    Raises InputError at once if they cannot all run together, which Spark would report only after minutes.
    """
    conf, horovod = context.getConf(), find_spec("horovod") is not None
    dynamic = conf.get("spark.dynamicAllocation.enabled", "false").lower() == "true"
    if wanted > 1 and not horovod:
        raise InputError(
            f"Training on {wanted} workers needs Horovod, which is not installed. "
            "Run scripts/install in a checkout (docs/cluster.md has the steps for pip), or use --workers 1."
        )
    if wanted == 1 or not horovod or (dynamic and not wanted):
        return 1
    if dynamic:
        raise InputError(
            "Horovod needs all its ranks at once, which dynamic allocation does not promise. "
            "Pass --conf spark.dynamicAllocation.enabled=false, or use --workers 1."
        )
    slots, executors = _capacity(context, wanted)
    if wanted > slots:
        raise InputError(
            f"--workers {wanted} needs {wanted} tasks to run at once, and Spark has room for {slots}. "
            "Lower --workers, or give Spark more executors or cores."
        )
    gpus = executors * int(conf.get("spark.executor.resource.gpu.amount", "0"))
    return wanted or max(1, min(slots, gpus or executors))


def is_local(context: SparkContext) -> bool:
    return str(context.master).partition("[")[0] == "local"


def _capacity(context: SparkContext, wanted: int) -> tuple[int, int]:
    """The numbers of task slots and of executors, after waiting a while for `wanted` slots to come up."""
    conf, jvm_context = context.getConf(), context._jsc.sc()
    most = int(int(conf.get("spark.cores.max", "0")) / float(conf.get("spark.task.cpus", "1")))
    if 0 < most < wanted:
        return most, 0
    deadline = time.monotonic() + (0 if is_local(context) else EXECUTOR_WAIT_SECONDS)
    while True:
        slots = jvm_context.maxNumConcurrentTasks(jvm_context.resourceProfileManager().defaultResourceProfile())
        if slots >= wanted or time.monotonic() >= deadline:
            return slots, len(jvm_context.statusTracker().getExecutorInfos()) - 1  # the driver is listed too
        time.sleep(0.2)


@contextmanager
def rendezvous(context: SparkContext, workers: int) -> Iterator[Address | None]:
    """Serve Horovod's rendezvous store on the driver, and yield its address, or None for a single worker.

    The store has no authentication, so it listens on one address only, and only until the context exits.
    """
    if workers == 1:
        yield None
        return
    from horovod.runner.http.http_server import RendezvousHandler, RendezvousHTTPServer

    conf = context.getConf()
    local = is_local(context)
    host = "127.0.0.1" if local else socket.gethostbyname(conf.get("spark.driver.host", ""))
    bound = socket.gethostbyname(conf.get("spark.driver.bindAddress", host))
    with RendezvousHTTPServer((host if local or bound == "0.0.0.0" else bound, 0), RendezvousHandler, 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield host, server.server_address[1]
        finally:
            server.shutdown()


def placement(hosts: list[str], rank: int) -> dict[str, int]:
    """Horovod's variables for a rank, given each rank's host.

    LOCAL is among the ranks on the same host, and CROSS is among the ranks with the same local rank.
    """
    local_ranks = [hosts[:i].count(host) for i, host in enumerate(hosts)]
    return {
        "RANK": rank,
        "SIZE": len(hosts),
        "LOCAL_RANK": local_ranks[rank],
        "LOCAL_SIZE": hosts.count(hosts[rank]),
        "CROSS_RANK": local_ranks[:rank].count(local_ranks[rank]),
        "CROSS_SIZE": local_ranks.count(local_ranks[rank]),
    }


@contextmanager
def joined(address: Address | None) -> Iterator[tuple[Rank, SumOverRanks]]:
    """Join this task to the others, and yield its `Rank` and a function that sums a list of tensors over all ranks.

    With no `address` the task trains alone, and Horovod is not imported.
    """
    gpu = given_gpu() or None
    if address is None:
        yield Rank(gpu=gpu), list
        return
    import horovod.tensorflow as hvd

    task = BarrierTaskContext.get()
    hosts, rank = [info.address.rpartition(":")[0] for info in task.getTaskInfos()], task.partitionId()
    variables = placement(hosts, rank) | {
        "HOSTNAME": hosts[rank],
        "CONTROLLER": "gloo",
        "CPU_OPERATIONS": "gloo",
        "GLOO_IFACE": _interface_towards(address),
        "GLOO_RENDEZVOUS_ADDR": address[0],
        "GLOO_RENDEZVOUS_PORT": address[1],
    }
    os.environ.update({f"HOROVOD_{name}": str(value) for name, value in variables.items()})
    os.environ.setdefault("HOROVOD_GLOO_TIMEOUT_SECONDS", "600")  # a rank with more learners arrives later
    os.environ.setdefault("HOROVOD_CYCLE_TIME", "0.5")
    hvd.init()
    yield (
        Rank(hvd.rank(), hvd.local_rank(), hosts[rank], gpu),
        lambda tensors: hvd.grouped_allreduce(tensors, op=hvd.Sum),
    )
    # Not in a `finally`: the other ranks would fail on the shutdown first, and hide this rank's own error.
    hvd.shutdown()


def _interface_towards(address: Address) -> str:
    """The name of the network interface through which this host reaches `address`."""
    import psutil

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(address)  # picks a route, and sends nothing
        own = probe.getsockname()[0]
    return next(name for name, found in psutil.net_if_addrs().items() if any(a.address == own for a in found))
