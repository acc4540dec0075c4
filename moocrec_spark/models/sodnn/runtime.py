"""Starts TensorFlow in a Python worker: quietly, with the rank's threads and the rank's GPU."""

import os
import sys

from pyspark import TaskContext

from moocrec_spark.core.streams import stderr_to


def given_gpu() -> str:
    """The address of the GPU that Spark gave this task; empty if it gave none."""
    task = TaskContext.get()
    return task.resources()["gpu"].addresses[0] if task and "gpu" in task.resources() else ""


def start_tensorflow(threads: int = 1, owns_machine: bool = False) -> str:
    """Import TensorFlow with this many `threads`, and return the device that it computes on, such as `GPU:0`.

    On a cluster, that is the GPU that Spark gave the task, or else the CPU. Local mode schedules no GPUs, so a rank
    that `owns_machine` takes one of those that TensorFlow sees. TensorFlow reads its settings once, so only the first
    call in a process sets them.
    """
    task, given, first = TaskContext.get(), given_gpu(), "tensorflow" not in sys.modules
    if first and task:
        if not owns_machine:
            os.environ["CUDA_VISIBLE_DEVICES"] = given
        os.environ["TF_NUM_INTEROP_THREADS"] = str(threads)
        os.environ["TF_NUM_INTRAOP_THREADS"] = str(max(1, threads - 1))  # the step's other half needs a core too
    elif given and given != os.environ.get("CUDA_VISIBLE_DEVICES"):
        raise RuntimeError("This worker is tied to another GPU. Pass --conf spark.python.worker.reuse=false.")
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with open(os.devnull, "wb") as nowhere, stderr_to(nowhere):  # noqa: PTH123
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")
        if first and task and (gpus := tf.config.list_physical_devices("GPU")):
            tf.config.set_visible_devices(gpus[task.partitionId() % len(gpus)], "GPU")
        device = tf.Variable(0.0).device.rpartition("device:")[2]
    if given and not device.startswith("GPU"):
        cause = "cannot open it. Check the driver" if tf.test.is_built_with_cuda() else "is the build for CPUs"
        raise RuntimeError(
            f"Spark gave this rank GPU {given}, but its TensorFlow {cause}. Use the archive of `scripts/pack --gpu`."
        )
    return device
