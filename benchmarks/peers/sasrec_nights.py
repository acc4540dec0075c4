"""SASRec as a nightly job: fitted once, then given each night's histories. Trending courses serve everyone else.

It writes lists/, with a list for each learner and date in the truth, made from the events before that date.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from rectools.models import SASRecModel

from benchmarks.peers import EPOCHS, TOP, arguments
from benchmarks.peers.sasrec import LIST_COLUMNS, fit, lists_in_order, read, to_dataset

TREND_HALF_LIFE = pd.Timedelta(days=7)


def lists_of_night(model: SASRecModel, log: pd.DataFrame, night: pd.Timestamp, visitors: pd.Index) -> pd.DataFrame:
    """`log` holds only events before the night."""
    known = log[log["learner_id"].isin(visitors) & log["course_id"].isin(model.data_preparator.get_known_item_ids())]
    served, lists = known["learner_id"].unique(), []
    if len(served):
        # All of their courses are passed, since the model leaves out only the taken ones that it is told of.
        dataset = to_dataset(log[log["learner_id"].isin(served)])
        lists.append(model.recommend(served, dataset, TOP, filter_viewed=True).rename(columns=LIST_COLUMNS))
    weights = np.exp2((log["timestamp"] - night) / TREND_HALF_LIFE)
    trending = weights.groupby(log["course_id"]).sum().sort_values(ascending=False).index
    lists.append(lists_in_order(trending, log, visitors.difference(served)))
    return pd.concat(lists)[["learner_id", "rank", "course_id"]].assign(night=f"{night:%Y-%m-%d}")


def main() -> None:
    parser = arguments()
    parser.add_argument("--truth", type=Path, required=True)
    parser.add_argument("--courses", type=Path)
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    options = parser.parse_args()

    log, truth = read(options.interactions), read(options.truth)
    model = fit(to_dataset(log, options.courses and read(options.courses)), skip_padding=True, epochs=options.epochs)
    events = pd.concat([log, truth], ignore_index=True)
    events["timestamp"] = pd.to_datetime(events["timestamp"], utc=True)
    later = events[len(log) :]
    lists = [
        lists_of_night(model, events[events["timestamp"] < night], night, pd.Index(visitors.unique()))
        for night, visitors in later.groupby(later["timestamp"].dt.floor("D"))["learner_id"]
    ]
    (options.output / "lists").mkdir(parents=True)
    pd.concat(lists).assign(model="sasrec").to_parquet(options.output / "lists" / "part-0.parquet", index=False)


if __name__ == "__main__":
    main()
