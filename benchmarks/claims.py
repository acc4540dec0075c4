"""Test the two papers' claims, with their settings, on the cases in a data folder. Prints Markdown.

usage: python -m benchmarks.claims DATA_FOLDER [CASE ...]
"""

import sys
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from moocrec_spark.cli.session import spark_session
from moocrec_spark.config import Config
from moocrec_spark.core.metrics import f1
from moocrec_spark.core.stages import Stages
from moocrec_spark.dataset.splits import split
from moocrec_spark.evaluation.compare import Comparison
from moocrec_spark.evaluation.measurer import ALL, PAIRED
from moocrec_spark.evaluation.results import Results
from moocrec_spark.io.input.read import read_tables

CF, SODNN = "cluster-cf-paper", "sodnn-paper"
ONE_NETWORK = f"{SODNN}:network.per_cluster=nothing"
CLAIMS = {
    "Cluster-CF over Learner-CF": (CF, "learner-cf", ALL),
    "Cluster-CF over Item-CF": (CF, "item-cf", ALL),
    "Cluster-CF over NoCluster-CF": (CF, "nocluster-cf", ALL),
    "Forgetting curve over none": (CF, f"{CF}:profiles.forgetting=false", ALL),
    "SODNN over YouTube": (SODNN, "youtube", ALL),
    "Sequence alone over YouTube": (ONE_NETWORK, "youtube", ALL),
    "Per-cluster networks over one": (SODNN, ONE_NETWORK, ALL),
    "BPR pretraining over none": (f"{SODNN}:network.bpr_epochs=5", SODNN, ALL),
    "New learners: SODNN over popular": (SODNN, "popular", "new learners"),
}
PROTOCOLS: dict[str, dict[str, Any]] = {
    "The papers' protocol": {"split": "random", "min_courses": 10},
    "By time": {"split": "time", "days": 120},
}
TABLES = ("interactions.csv", "courses.csv", "learners.csv")
CASES = {
    "MARS en, rated": ("mars-as-published", ("explicit_ratings_en.csv", "items_en.csv", "users_en.csv")),
    "MARS en": ("mars-en-next", TABLES),
    "MARS fr": ("mars-fr-future", TABLES),
    "Canvas": ("canvas-published", TABLES),
    "XuetangX": ("xuetangx-future", TABLES),
}
FEWEST_LEARNERS = 30


def gain(results: Results, model: str, other: str, segment: str) -> str:
    """The relative gain in F1@10, in bold where its paired 95% interval excludes zero."""
    if segment not in results.segments or (moments := results.moments(PAIRED, segment)).count < FEWEST_LEARNERS:
        return ""
    names = [f"{name} {measure}" for name in (model, other) for measure in ("precision", "recall")]
    if not moments.mean(names[2]):
        return "no hits"
    value, low, high = moments.estimate(*names, function=lambda p, r, q, s: f1(p, r) / f1(q, s) - 1)
    text = f"{value:+.0%} ±{(high or 0) - value:.0%}"
    return f"**{text}**" if (low or 0) * (high or 0) > 0 else text


def column(spark: SparkSession, paths: list[str | None], protocol: dict[str, Any]) -> dict[str, str]:
    # An all-time count of views would leak the held-out events.
    leaks = ["nb_views"] if "items_en" in str(paths[1]) else []
    config = Config(horizon="next").changed(
        {"evaluate": protocol | {"lengths": [10]}, "input": {"courses": {"ignore": leaks}}}
    )
    tables = read_tables(spark, config.input, str(paths[0]), paths[1], paths[2])
    if tables.clock != "timestamp" and protocol["split"] == "time":
        config = config.changed({"evaluate": {"split": "last"}})
    with Comparison(split(tables, config, config.seed), config, Stages()) as comparison:
        comparison.named([CF])  # so that loading the kernels is not timed
        results = comparison.named(list(dict.fromkeys(name for *pair, _ in CLAIMS.values() for name in pair)))
    tables.release()
    seconds = [results.sums.values["seconds", name] for name in (CF, "nocluster-cf")]
    cells = {"Learners tested": f"{results.moments(CF).learners:,}"}
    for title, name in (("Cluster-CF", CF), ("SODNN", SODNN), ("most popular", "popular")):
        moments = results.moments(name)
        cells[f"F1@10 of {title}"] = f"{f1(moments.mean('precision@10'), moments.mean('recall@10')):.3f}"
    cells |= {claim: gain(results, *compared) for claim, compared in CLAIMS.items()}
    return cells | {"Cluster-CF's scoring time over NoCluster-CF's": f"{seconds[0] / seconds[1]:.2f}"}


def main(folder: str, *chosen: str) -> None:
    cases = {name: case for name, case in CASES.items() if not chosen or name in chosen}
    with spark_session("evaluate") as spark:
        for title, protocol in PROTOCOLS.items():
            columns = {}
            for name, (case, files) in cases.items():
                paths = [str(path) if (path := Path(folder, case, file)).exists() else None for file in files]
                columns[name] = column(spark, paths, protocol)
                print(f"{title}: {name} is done", file=sys.stderr)
            print(f"\n### {title}\n\n| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
            for row in next(iter(columns.values())):
                print(f"| {row} | {' | '.join(cells[row] for cells in columns.values())} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
