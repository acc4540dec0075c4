"""RecTools' SASRec, as shipped or with its loss taken over unpadded positions only.

With fewer --epochs it still scores everyone, and projection.json says how long the rest of the training would take.
"""

import json
import os
import re
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback, Trainer, seed_everything
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel
from rectools.models.nn.transformers.lightning import TransformerLightningModule

from benchmarks.peers import EPOCHS, POPULAR_COURSES, TOP, arguments

LEARNERS_AT_ONCE = 100_000
"""A million in one call do not fit in 24 GB."""
LIST_COLUMNS = {Columns.User: "learner_id", Columns.Item: "course_id"}
TRAITS = ("subject", "level", "language", "software", "audience", "format")
TITLE_TERM = re.compile(r"(?=([\u3400-\u9fff]{2}))|([^\W\u3400-\u9fff]+)")
"""Two Chinese characters in a row, or a word."""


class PaddingSkipped(TransformerLightningModule):
    """The same loss, without scoring the whole catalogue at positions that it then ignores."""

    def training_step(self, batch: dict[str, torch.Tensor], batch_idx: int) -> torch.Tensor:
        courses = self.torch_model.item_model.get_all_embeddings()
        real = batch["y"] != 0
        sessions = self.torch_model.encode_sessions(batch, courses)[real]
        return torch.nn.functional.cross_entropy(sessions @ courses.T, batch["y"][real])


class BatchClock(Callback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_train_batch_end(self, *_: Any) -> None:
        self.ends.append(time.perf_counter())


def read(path: Path) -> pd.DataFrame:
    if path.suffix == ".csv":
        return pd.read_csv(path, dtype={"learner_id": str, "course_id": str}, keep_default_na=False)
    return pd.read_parquet(path)


def course_features(courses: pd.DataFrame) -> pd.DataFrame:
    """A row for each trait and title word of a course, where another course has it too."""
    texts = courses.set_index("course_id").filter(["title", *TRAITS]).fillna("").astype(str)
    terms = [
        (course, "term", f"{column}: {term}")
        for (course, column), text in texts.stack().items()
        for term in (map("".join, TITLE_TERM.findall(text.lower())) if column == "title" else text.split("|"))
        if term
    ]
    features = pd.DataFrame(terms, columns=["id", "feature", "value"]).drop_duplicates()
    return features[features.duplicated("value", keep=False)]


def to_dataset(log: pd.DataFrame, courses: pd.DataFrame | None = None) -> Dataset:
    when = pd.to_datetime(log["timestamp"] if "timestamp" in log else log.get("position", log.index), utc=True)
    events = log.assign(when=when).sort_values("when", kind="stable").drop_duplicates(["learner_id", "course_id"])
    features = None if courses is None else course_features(courses[courses["course_id"].isin(log["course_id"])])
    return Dataset.construct(
        pd.DataFrame(
            {
                Columns.User: events["learner_id"],
                Columns.Item: events["course_id"],
                Columns.Datetime: events["when"].dt.tz_localize(None),
                Columns.Weight: 1.0,
            }
        ),
        item_features_df=features if features is not None and len(features) else None,
        cat_item_features=["term"],
    )


def fit(dataset: Dataset, skip_padding: bool, epochs: int) -> SASRecModel:
    def trainer() -> Trainer:
        return Trainer(
            max_epochs=epochs,
            accelerator="cpu",
            callbacks=[BatchClock()],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    seed_everything(0)
    model = SASRecModel(
        loss="softmax",
        n_factors=64,
        n_blocks=1,
        n_heads=2,
        lr=0.003,
        dropout_rate=0.2,
        session_max_len=15,
        batch_size=256,
        lightning_module_type=PaddingSkipped if skip_padding else TransformerLightningModule,
        get_trainer_func=trainer,
        recommend_torch_device="cpu",
    )
    return model.fit(dataset)


def seconds_of_training_left(trainer: Trainer) -> float:
    ends = next(callback.ends for callback in trainer.callbacks if isinstance(callback, BatchClock))
    # The median leaves out the slow first batches, which would flatter moocrec.
    return (EPOCHS * trainer.num_training_batches - len(ends)) * pd.Series(ends).diff().median()


def lists_in_order(order: pd.Index, log: pd.DataFrame, learners: pd.Index) -> pd.DataFrame:
    """Each learner's first courses in this order that they have not taken."""
    taken = log[log["learner_id"].isin(learners)].groupby("learner_id")["course_id"].agg(set).to_dict()
    popular = order[:POPULAR_COURSES].tolist()
    rows = []
    for learner in learners:
        own = taken.get(learner, set())
        untaken = [course for course in popular[: TOP + len(own)] if course not in own]
        rows += [(learner, rank, course) for rank, course in enumerate(untaken[:TOP], 1)]
    return pd.DataFrame(rows, columns=["learner_id", "rank", "course_id"]).astype({"rank": int})


def main() -> None:
    parser = arguments()
    parser.add_argument("--skip-padding", action="store_true")
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    options = parser.parse_args()

    log = read(options.interactions)
    dataset = to_dataset(log)
    model = fit(dataset, options.skip_padding, options.epochs)
    everyone = pd.Index(dataset.user_id_map.external_ids)
    blocks = (
        model.recommend(learners, dataset, TOP, filter_viewed=True, on_unsupported_targets="ignore")
        for learners in np.split(everyone.to_numpy(), range(LEARNERS_AT_ONCE, len(everyone), LEARNERS_AT_ONCE))
    )
    options.output.mkdir(parents=True)
    if options.epochs < EPOCHS:
        projection = {"seconds_left": seconds_of_training_left(model.fit_trainer)}
        (options.output / "projection.json").write_text(json.dumps(projection))
    lists = pd.concat(blocks).rename(columns=LIST_COLUMNS).drop(columns=Columns.Score)
    if options.learners:
        everyone = everyone.append(pd.Index(read(options.learners)["learner_id"]))
    unserved = everyone[~everyone.isin(lists["learner_id"].unique())].unique()

    (options.output / "recommendations").mkdir()
    pd.concat([lists, lists_in_order(log["course_id"].value_counts().index, log, unserved)]).to_parquet(
        options.output / "recommendations" / "part-0.parquet", index=False
    )


if __name__ == "__main__":
    main()
