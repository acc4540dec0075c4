"""The Spark settings that the command line and jobs/ use where the user has set none."""

import os
import sys
from pathlib import Path

from pyspark.find_spark_home import _find_spark_home

GIB = 2**30
SMALL_LOG_BYTES = 30_000_000
JVM_OPTIONS = [
    "-XX:+UseParallelGC",
    "-XX:MetaspaceSize=256m",
    "-XX:InitialRAMPercentage=5",
    "-XX:-DontCompileHugeMethods",
]
"""A JVM that starts small makes full collections only to grow, and Spark makes one huge method of the reader's SQL."""
BUSIEST_JARS = ("spark-catalyst_", "breeze_", "spark-core_", "scala-", "spark-sql", "hadoop-client", "parquet-")
"""The JVM looks for each class in some 280 jars in turn, so those with most of the classes go first."""


def spark_defaults(master: str, submitted: bool, verbose: bool, log: Path) -> dict[str, str]:
    defaults = {
        "spark.app.name": "moocrec",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.legacy.parquet.nanosAsLong": "true",  # pandas writes its timestamps in nanoseconds
        "spark.sql.inMemoryColumnarStorage.compressed": "false",
        "spark.sql.constraintPropagation.enabled": "false",  # slow on the reader's long expressions, for no gain
        "spark.sql.icu.caseMappings.enabled": "false",  # ICU's first lower() goes through all of Unicode
    }
    if not verbose:
        defaults["spark.log.level"] = "ERROR"
    if master.startswith("local"):
        defaults |= {
            "spark.ui.enabled": "false",
            "spark.sql.artifact.isolation.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.buffer.pageSize": "4m",  # or every small sort and aggregation clears 64 MB
        }
        if sys.platform == "linux" and not submitted:  # only there is this known to import and to fork safely
            defaults["spark.python.daemon.module"] = "moocrec_spark.cli.daemon"
    return defaults if submitted else defaults | _jvm_defaults(log)  # spark-submit has already started the JVM


def _jvm_defaults(log: Path) -> dict[str, str]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // GIB
    # The JVM's optimising compiler pays for itself only on a large log.
    small = not log.name or (log.is_file() and log.stat().st_size < SMALL_LOG_BYTES)
    options = [*JVM_OPTIONS, *["-XX:+UseTransparentHugePages"] * (sys.platform == "linux")]
    jars = [jar for name in BUSIEST_JARS for jar in sorted(Path(_find_spark_home(), "jars").glob(f"{name}*.jar"))]
    return {
        "spark.driver.memory": f"{max(1, min(1 + (os.cpu_count() or 1), memory // 3))}g",
        "spark.driver.extraJavaOptions": " ".join(options + ["-XX:TieredStopAtLevel=1"] * small),
        "spark.sql.codegen.hugeMethodLimit": "65535",  # this JVM compiles them all, so the reader need set no limit
        "spark.driver.defaultExtraClassPath": os.pathsep.join(map(str, jars)),  # comes after the user's extraClassPath
    }
