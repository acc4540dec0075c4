"""Pruning: delete old outputs, which hold learners' histories and lists."""

import time
from dataclasses import dataclass

from pyspark.sql import SparkSession

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.outputs import Output, find_outputs
from moocrec_spark.io.storage import Folder
from moocrec_spark.io.tables import DAY


@dataclass(frozen=True)
class Pruned:
    deleted: list[str]
    """The folders that were deleted, or that a dry run would delete."""
    spared: dict[str, str]
    """The folders that are old enough but stay, each with the reason."""


def prune(spark: SparkSession, folder: str, keep_days: int, dry_run: bool = False) -> Pruned:
    """Delete the outputs of `run`, `train` and `score` under `folder`, but for those of the last `keep_days` days."""
    if keep_days < 1:
        raise InputError("Keep at least 1 day of outputs.")
    root = Folder(spark, folder)
    outputs = [output for output in find_outputs(root) if root.contains(output.folder)]  # not where a link leads
    if not outputs:
        raise InputError(f"There is no finished output with lists or a model in {root}.")
    old = _old(outputs, keep_days)
    lists, models = [each for each in outputs if each.has_lists], [each for each in outputs if each.has_model]
    used = {each.record.get("model_id") for each in lists if each not in old or each is lists[-1]} - {None}
    deleted, spared = [], {}
    for output in old:
        name = str(output.folder)
        if output.has_lists and output is lists[-1]:
            spared[name] = "it has the newest lists"
        elif output.has_model and output is models[-1]:
            spared[name] = "it has the newest model"
        elif output.has_model and output.record.get("model_id") in used:
            spared[name] = "its model made lists that are kept"
        elif foreign := output.foreign_file():
            spared[name] = f"it holds {foreign}, which moocrec did not write"
        else:
            if not dry_run:
                output.delete()
            deleted.append(name)
    return Pruned(deleted, spared)


def _old(outputs: list[Output], days: int) -> list[Output]:
    """Those that were written `days` ago or more, or whose present is that long before the newest output's."""
    now = time.time()
    # One run with a mistyped --as-of, years ahead, must not make all the others old.
    newest = max((each.as_of for each in outputs if each.as_of is not None and each.as_of <= now), default=0)
    return [
        each
        for each in outputs
        if each.finished <= now - days * DAY or (each.as_of is not None and each.as_of <= newest - days * DAY)
    ]
