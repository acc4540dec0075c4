"""The Spark settings that the command line and jobs/ use where the user has set none.

The benchmark's Spark peers run this file to get the same settings, so it imports only the standard library.
"""

import os
import sys
from pathlib import Path

GIB = 2**30
SMALL_LOG_BYTES = 30_000_000
"""On a smaller log, the run is over before the JVM's optimising compiler has paid for itself."""
JVM_OPTIONS = [
    "-XX:+UseParallelGC",
    # A JVM that starts with little memory makes full collections only in order to grow.
    "-XX:MetaspaceSize=256m",
    "-XX:InitialRAMPercentage=5",
    "-XX:-DontCompileHugeMethods",  # Spark generates one huge method from the reader's SQL
]


def spark_defaults(master: str, submitted: bool, verbose: bool, log: Path) -> dict[str, str]:
    """Spark's settings by key. The JVM's are left out if `submitted`, since spark-submit has already started it.

    `verbose` keeps Spark's own log. `log` is the interactions file, whose size chooses the JVM's compiler.
    """
    defaults = {
        "spark.app.name": "moocrec",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.legacy.parquet.nanosAsLong": "true",  # pandas writes its timestamps in nanoseconds
        "spark.sql.inMemoryColumnarStorage.compressed": "false",
        "spark.sql.constraintPropagation.enabled": "false",  # slow on the reader's long expressions, for no gain
        "spark.sql.icu.caseMappings.enabled": "false",  # ICU's first lower() goes through all of Unicode
        "spark.sql.codegen.cache.maxEntries": "1000",  # a run has hundreds of generated classes, and uses many again
        # glibc would hand each large array back to the system, and then fault its pages in again for the next one.
        "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(GIB // 8),
        "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(GIB // 4),
        "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own allocator does the same
    }
    if not verbose:
        defaults["spark.log.level"] = "ERROR"
    if master.startswith("local"):
        defaults |= {
            "spark.ui.enabled": "false",
            # Or every job would describe the reader's long plan, several times, for a UI that is off.
            "spark.sql.ui.explainMode": "simple",
            "spark.sql.maxPlanStringLength": "1000",
            "spark.sql.artifact.isolation.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.buffer.pageSize": "4m",  # or every small sort and aggregation clears 64 MB
            # Or a table in thousands of files is listed with a task for each.
            "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(os.cpu_count() or 1),
        }
    return defaults if submitted else defaults | _jvm_defaults(log)


def _jvm_defaults(log: Path) -> dict[str, str]:
    """The heap is 1 GB and another for each core, up to a third of the machine: Python's workers need the rest."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // GIB
    # Path.is_file raises an error on a name as long as a query can be.
    small = not log.name or (os.path.isfile(log) and log.stat().st_size < SMALL_LOG_BYTES)  # noqa: PTH113
    options = [*JVM_OPTIONS, *["-XX:+UseTransparentHugePages"] * (sys.platform == "linux")]
    return {
        "spark.driver.memory": f"{max(1, min(1 + (os.cpu_count() or 1), memory // 3))}g",
        "spark.driver.extraJavaOptions": " ".join(options + ["-XX:TieredStopAtLevel=1"] * small),
        "spark.sql.codegen.hugeMethodLimit": "65535",  # this JVM compiles them all, so the reader need set no limit
    }
