"""The Spark session of the command line and of jobs/. Nothing else makes one."""

import os
import re
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from moocrec_spark.cli.defaults import spark_defaults
from moocrec_spark.cli.heartbeat import heartbeat
from moocrec_spark.cli.stopping import stoppable
from moocrec_spark.config.databases import CATALOG
from moocrec_spark.core.errors import InputError, QualityError
from moocrec_spark.core.streams import stderr_to

TASK_GPUS = "spark.task.resource.gpu.amount"
# What a stack trace says when the machine has run out of something, and the one line that is shown for it.
EXHAUSTED = {
    "No space left on device|Disk quota exceeded|QuotaExceededException": (
        "No space is left on the disk of the output, or of Spark's scratch folder (SPARK_LOCAL_DIRS; /tmp by default)."
    ),
    r"java\.lang\.OutOfMemoryError: (Java heap|GC overhead)": (
        "Spark ran out of memory. Give spark-submit a larger --driver-memory, or on a cluster --executor-memory."
    ),
}


@contextmanager
def spark_session(
    command: str, master: str | None = None, verbose: bool = False, log: str = "", addresses: Iterable[str | None] = ()
) -> Iterator[SparkSession]:
    """Yield the active Spark session, or start one. Under spark-submit, whatever the user set is kept.

    `command` labels the jobs in Spark's UI. `master` defaults to spark-submit's, or else to every core of this machine.
    `verbose` shows Spark's own log. `log` is the path of the interactions, for `spark_defaults`.
    If any of the `addresses` is in the catalog, the session uses the Hive metastore.
    """
    if session := SparkSession.getActiveSession():
        yield session
        return
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    if submitted:
        SparkContext._ensure_initialized()  # so that SparkConf sees spark-submit's settings
    elif not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17, which was not found. On Debian: apt-get install openjdk-17-jre-headless")
    conf = SparkConf()
    master = master or conf.get("spark.master") or "local[*]"
    for key, value in spark_defaults(master, submitted, verbose, Path(log)).items():
        conf.setIfMissing(key, value)
    if re.match(r"local(\[|$)", master) and conf.contains(TASK_GPUS):
        conf.set(TASK_GPUS, "0")  # local mode schedules no GPUs, so a task that asked for one would wait for ever
    if any(address and address.startswith(CATALOG) for address in addresses):
        conf.setIfMissing("spark.sql.catalogImplementation", "hive")  # Spark's default forgets its tables on exit
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # The JVM and its workers inherit the redirected stderr, so their log goes to `noise` for the whole run.
    with _explaining_failures() as noise:
        # A JVM whose launch is interrupted never ends.
        with stoppable(interrupt=False), nullcontext() if verbose else stderr_to(noise), _private_files():
            session = SparkSession.builder.config(conf=conf).master(master).getOrCreate()
        if master.startswith("local") and not conf.contains("spark.sql.shuffle.partitions"):
            session.conf.set("spark.sql.shuffle.partitions", str(session.sparkContext.defaultParallelism))
        session.sparkContext.setJobDescription(f"moocrec {command}")
        with stoppable(session.sparkContext.stop), ExitStack() as stack:
            stack.enter_context(session)
            with heartbeat(session.sparkContext):
                yield session
            if not submitted:
                stack.pop_all()  # this JVM tidies up and ends with its parent, which need not wait for that


@contextmanager
def _private_files() -> Iterator[None]:
    """A JVM that starts in this block keeps its scratch folders, which hold the log, from other users.

    The output is not affected, since Hadoop sets the permissions of what it writes.
    """
    earlier = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(earlier)


@contextmanager
def _explaining_failures() -> Iterator[IO[bytes]]:
    """Yield a file for the JVM's log. It is shown if the block fails, unless one line can name the cause."""
    with tempfile.TemporaryFile() as noise:
        try:
            yield noise
        except InputError, QualityError:
            raise
        except Exception as error:
            noise.seek(0)
            printed = noise.read().decode(errors="replace")
            trace = "".join(traceback.format_exception(error)) + printed
            for sign, message in EXHAUSTED.items():
                if re.search(sign, trace):
                    sys.exit(f"moocrec: {message}")
            sys.stderr.write(printed)
            raise
