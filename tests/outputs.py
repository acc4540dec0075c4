"""Writes the least that makes a finished output, so that what reads outputs is tested without scoring."""

import json
import os

import pandas as pd

from moocrec_spark.config import Config


def seconds(time):
    return pd.Timestamp(time, tz="UTC").timestamp()


def write_output(folder, as_of, lists=None, model=False, model_id="m", settings=None, seen=False, finished=None):
    """`lists` maps a learner to their arm and courses. With `seen`, the run saw an event at exactly `as_of`."""
    folder.mkdir(parents=True)
    config = Config().changed(settings or {})
    if lists is not None:
        rows = [
            (learner, rank, course, arm)
            for learner, (arm, courses) in lists.items()
            for rank, course in enumerate(courses, 1)
        ]
        table = pd.DataFrame(rows, columns=["learner_id", "rank", "course_id", "arm"])
        if config.format == "csv":
            table.to_csv(folder / "recommendations.csv", index=False)
        else:
            (folder / "recommendations").mkdir()
            table.to_parquet(folder / "recommendations/part.parquet")
    if model:
        (folder / "model").mkdir()
        (folder / "model/model.json").write_text("{}")
    log = {"clock": "timestamp", "now": seconds(as_of), "newest": seconds(as_of) - (not seen)}
    log |= {"courses_table_folds": False, "learners_table_removes": False}
    record = {"moocrec": "0", "settings": config.model_dump(), "log": log, "model_id": model_id}
    (folder / "run.json").write_text(json.dumps(record))
    (folder / "_SUCCESS").write_text("".join(f"{path.relative_to(folder)}\n" for path in folder.rglob("*")))
    if finished:
        os.utime(folder / "_SUCCESS", (finished, finished))
    return folder
