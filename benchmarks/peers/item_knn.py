"""RePlay's ItemKNN with 100 neighbours."""

from pyspark.sql import functions as F
from replay.data import Dataset, FeatureHint, FeatureInfo, FeatureSchema, FeatureType
from replay.models import ItemKNN
from replay.utils.session_handler import State

from benchmarks.peers import TOP, arguments
from benchmarks.peers.spark_job import read_log, session, write_lists


def main() -> None:
    options = arguments().parse_args()
    spark = session(options.interactions)
    State(spark)
    log = read_log(spark, options.interactions, options.learners)
    schema = FeatureSchema(
        [
            FeatureInfo("user_idx", FeatureType.CATEGORICAL, FeatureHint.QUERY_ID),
            FeatureInfo("item_idx", FeatureType.CATEGORICAL, FeatureHint.ITEM_ID),
            FeatureInfo("rating", FeatureType.NUMERICAL, FeatureHint.RATING),
        ]
    )
    pairs = log.pairs.toDF("user_idx", "item_idx")  # RePlay uses the name `item` itself
    dataset = Dataset(schema, pairs.withColumn("rating", F.lit(1.0)), check_consistency=False)
    scores = ItemKNN(num_neighbours=100).fit_predict(dataset, k=TOP, filter_seen_items=True)
    scores = scores.toDF("user", "item", "rating")
    best_first = F.sort_array(F.collect_list(F.struct("rating", "item")), asc=False)
    write_lists(log, scores.groupBy("user").agg(best_first["item"].alias("items")), options.output)


if __name__ == "__main__":
    main()
