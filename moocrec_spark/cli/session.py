"""The Spark session of the command line and of jobs/. Nothing else makes one."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from moocrec_spark.cli.defaults import spark_defaults
from moocrec_spark.core.errors import InputError, QualityError
from moocrec_spark.models.sodnn.runtime import stderr_to


@contextmanager
def spark_session(
    command: str, master: str | None = None, verbose: bool = False, log: str = ""
) -> Iterator[SparkSession]:
    """Yield the active Spark session, or start one. Under spark-submit, whatever the user set is kept.

    `command` labels the jobs in Spark's UI. `master` defaults to spark-submit's, or else to every core of this machine.
    `verbose` shows Spark's own log. `log` is the path of the interactions, for `spark_defaults`.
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
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # The JVM and its workers inherit the redirected stderr, so their log goes to `noise` for the whole run.
    with tempfile.TemporaryFile() as noise, ExitStack() as stack:
        try:
            with nullcontext() if verbose else stderr_to(noise):
                session = stack.enter_context(SparkSession.builder.config(conf=conf).master(master).getOrCreate())
            if master.startswith("local") and not conf.contains("spark.sql.shuffle.partitions"):
                session.conf.set("spark.sql.shuffle.partitions", str(session.sparkContext.defaultParallelism))
            session.sparkContext.setJobDescription(f"moocrec {command}")
            yield session
            if not submitted:
                stack.pop_all()  # this JVM tidies up and ends with its parent, which need not wait for that
        except (InputError, QualityError):
            raise
        except Exception:  # the cause may be only in what the JVM printed
            noise.seek(0)
            sys.stderr.write(noise.read().decode(errors="replace"))
            raise
