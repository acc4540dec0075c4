"""Spark MLlib's implicit ALS: `run` trains and scores, `train` saves a model, `score` uses the one in --model."""

from pathlib import Path

from pyspark.ml.recommendation import ALS, ALSModel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.peers import TOP, arguments
from benchmarks.peers.spark_job import CORES, Log, read_log, session, write_lists

SHORT_HISTORY = 20


def fit(log: Log) -> ALSModel:
    als = ALS(rank=64, maxIter=10, implicitPrefs=True, alpha=10, numUserBlocks=CORES, numItemBlocks=CORES, seed=0)
    return als.fit(log.pairs.withColumn("rating", F.lit(1.0)))


def candidates(model: ALSModel, log: Log) -> DataFrame:
    """ALS can't leave out taken courses. Only long histories get long lists, so that a few don't slow everyone."""
    lengths = log.pairs.groupBy("user").count().where(F.col("count") > SHORT_HISTORY).cache()
    longest = lengths.agg(F.max("count")).collect()[0][0] or 0
    lists = model.recommendForAllUsers(TOP + SHORT_HISTORY).join(F.broadcast(lengths), "user", "left_anti")
    covered = SHORT_HISTORY
    while covered < longest:
        limit = min(10 * covered, longest)
        users = lengths.where(F.col("count").between(covered + 1, limit))
        lists = lists.union(model.recommendForUserSubset(users, TOP + limit))
        covered = limit
    return lists.select("user", F.col("recommendations.item").alias("items"))


def main() -> None:
    parser = arguments()
    parser.add_argument("step", choices=["run", "train", "score"])
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    log = read_log(session(options.interactions), options.interactions, options.learners, options.model)
    model = ALSModel.load(str(options.model / "model")) if options.step == "score" else fit(log)
    if options.step == "train":
        model.save(str(options.output / "model"))
        log.users.write.parquet(str(options.output / "users"))
        log.items.write.parquet(str(options.output / "items"))
    else:
        write_lists(log, candidates(model, log), options.output)


if __name__ == "__main__":
    main()
