"""NDCG at TOP against a case's truth, by none of moocrec's own code. A missing list scores zero."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases import PAIR, read_table
from benchmarks.peers import TOP


def ndcg(recommendations: Path, truth: Path) -> float:
    """Of one list for each learner."""
    wanted = read_table(truth)[PAIR].astype(str)
    scored = [("learner_id", "in", wanted["learner_id"].unique().tolist())]
    return _mean(pd.read_parquet(recommendations, columns=[*PAIR, "rank"], filters=scored), wanted, ["learner_id"])


def nightly_ndcg(lists: Path, truth: Path) -> dict[str, float]:
    """Of each model's list for each learner and date in the truth."""
    events = read_table(truth)
    wanted = events[PAIR].astype(str).assign(night=pd.to_datetime(events["timestamp"], utc=True).dt.strftime("%F"))
    models = pd.read_parquet(lists).astype({"night": str}).groupby("model")
    return {str(model): _mean(rows, wanted, ["learner_id", "night"]) for model, rows in models}


def _mean(lists: pd.DataFrame, wanted: pd.DataFrame, key: list[str]) -> float:
    """`key` is the columns that tell one list from another."""
    wanted = wanted.drop_duplicates()
    sizes = wanted.groupby(key).size().rename("size").reset_index()
    hits = lists[lists["rank"] <= TOP].merge(wanted).merge(sizes)
    discount = 1 / np.log2(np.arange(TOP) + 2)
    ideal = discount.cumsum()[np.minimum(hits["size"], TOP) - 1]
    return float((discount[hits["rank"] - 1] / ideal).sum() / len(sizes))
