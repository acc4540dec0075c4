"""Starts TensorFlow in a Python worker: quietly, with the task's threads and the task's GPU."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from pyspark import TaskContext


@contextmanager
def stderr_to(file: IO[bytes]) -> Iterator[None]:
    """Redirect file descriptor 2 to `file`, which also captures native code and child processes."""
    sys.stderr.flush()
    original = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def start_tensorflow(threads: int = 0) -> None:
    """Import TensorFlow with this many `threads`, or one for each of the task's cores if 0.

    TensorFlow reads its settings once, so only the first call in a process has an effect.
    """
    task = TaskContext.get()
    gpu = task.resources()["gpu"].addresses[0] if task and "gpu" in task.resources() else ""
    if "tensorflow" in sys.modules:
        if gpu and gpu != os.environ.get("CUDA_VISIBLE_DEVICES"):
            raise RuntimeError("This worker is tied to another GPU. Pass --conf spark.python.worker.reuse=false.")
        return
    if task:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
        # Sums depend on how many threads share one op, so that number is the same in every worker.
        os.environ["TF_NUM_INTRAOP_THREADS"], os.environ["TF_NUM_INTEROP_THREADS"] = (
            "1",
            str(threads or math.ceil(task.cpus())),
        )
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with open(os.devnull, "wb") as nowhere, stderr_to(nowhere):  # noqa: PTH123
        import tensorflow as tf

    tf.get_logger().setLevel("ERROR")
