"""What the Spark peers share: a session sized for this machine, integer ids, and the final table."""

import os
import runpy
import sys
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from benchmarks.peers import POPULAR_COURSES, TOP

CORES = len(os.sched_getaffinity(0))
DEFAULTS = Path(__file__).parents[2] / "moocrec_spark" / "cli" / "defaults.py"


@dataclass(frozen=True)
class Log:
    pairs: DataFrame
    """user, item"""
    users: DataFrame
    """learner_id, user"""
    items: DataFrame
    """course_id, item"""

    def taken(self) -> DataFrame:
        return self.pairs.groupBy("user").agg(F.collect_list("item").alias("taken"))


def session(interactions: Path) -> SparkSession:
    """With the Spark and JVM settings that moocrec uses on this log, and more heap, since these peers work in it."""
    spark_defaults = runpy.run_path(str(DEFAULTS))["spark_defaults"]  # by path: moocrec is not installed here
    os.environ["PYSPARK_PYTHON"] = sys.executable
    half_of_memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    return (
        SparkSession.builder.master(f"local[{CORES}]")
        .config(map=spark_defaults("local", submitted=False, verbose=False, log=interactions))
        .config("spark.driver.memory", f"{half_of_memory >> 20}m")
        .config("spark.sql.shuffle.partitions", 3 * CORES)  # the default of 200 is slow on one machine
        .getOrCreate()
    )


def read_log(spark: SparkSession, interactions: Path, learners: Path | None, ids_from: Path | None = None) -> Log:
    """`ids_from` is a folder where an earlier run saved its numbering."""
    pairs = _read(spark, interactions).select("learner_id", "course_id").distinct().cache()
    if ids_from:
        users, items = (spark.read.parquet(str(ids_from / name)) for name in ["users", "items"])
    else:
        everyone = pairs.select("learner_id")
        if learners:
            everyone = everyone.union(_read(spark, learners).select("learner_id"))
        users, items = _numbered(everyone, "learner_id", "user"), _numbered(pairs, "course_id", "item")
    numbered = pairs.join(users, "learner_id").join(F.broadcast(items), "course_id").select("user", "item")
    return Log(numbered.cache(), users, items)


def write_lists(log: Log, candidates: DataFrame, output: Path) -> None:
    """`candidates` has a user and that user's items, best first."""
    counts = log.pairs.groupBy("item").count().orderBy(F.desc("count")).limit(POPULAR_COURSES)
    popular = F.lit([row.item for row in counts.collect()])
    nothing = F.array().cast("array<int>")
    taken, proposed = F.coalesce("taken", nothing), F.coalesce("items", nothing)
    own = F.array_except(proposed, taken)
    filled = F.when(F.size(own) >= TOP, own).otherwise(F.array_except(F.concat(proposed, popular), taken))
    lists = log.users.join(log.taken(), "user", "left").join(candidates, "user", "left")
    rows = lists.select("learner_id", F.posexplode(F.slice(filled, 1, TOP)).alias("place", "item"))
    named = rows.join(F.broadcast(log.items), "item")
    table = named.select("learner_id", (F.col("place") + 1).alias("rank"), "course_id")
    table.write.parquet(str(output / "recommendations"))


def _read(spark: SparkSession, path: Path) -> DataFrame:
    if path.suffix == ".csv":
        return spark.read.csv(str(path), header=True, escape='"')
    return spark.read.parquet(str(path))


def _numbered(frame: DataFrame, column: str, number: str) -> DataFrame:
    return frame.select(column).distinct().withColumn(number, F.row_number().over(Window.orderBy(column)) - 1).cache()
