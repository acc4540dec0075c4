"""Charts of training and tuning: loss curves, the trials, and how much each setting matters."""

from typing import Any

import numpy as np

from moocrec_spark.models.sodnn.loop import Loss
from moocrec_spark.report.charts import Axis, Chart, Series

EPOCH = Axis("Epoch", whole=True)


def loss_curves(losses: list[Loss]) -> list[Chart]:
    """Charts of the loss in each epoch.

    BPR gets its own chart, as its loss is on another scale. With several networks, so do training, validation and the
    finish, whose curves would otherwise hide one another.
    """
    networks = sorted({loss.network for loss in losses})

    def curve(name: str, colour: int, network: int, phase: str, part: str = "training") -> Series:
        passes = [loss for loss in losses if loss.network == network and (loss.phase == "bpr") == (phase == "bpr")]
        values = [getattr(loss, part) if loss.phase == phase else None for loss in passes]
        return Series(name, np.arange(1, len(passes) + 1), np.array(values, float), colour)

    def each_network(phase: str, part: str = "training") -> list[Series]:
        return [curve(f"network {network}", network, network, phase, part) for network in networks]

    if len(networks) == 1:
        (network,) = networks
        charts = {
            "Loss while training": [
                curve("training", 0, network, "main"),
                curve("held-out courses", 1, network, "main", "validation"),
                curve("finish, which also trains on those", 2, network, "finish"),
            ]
        }
    else:
        charts = {
            "Training loss": each_network("main"),
            "Loss on held-out courses": each_network("main", "validation"),
            "Loss in the finish, which trains on those too": each_network("finish"),
        }
    charts["Loss while pretraining with BPR"] = each_network("bpr")
    return [chart for title, series in charts.items() if (chart := Chart(title, EPOCH, Axis("Loss"), series))]


def flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested settings to a dict with `section.key` keys."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def trial_charts(trials: list[dict[str, Any]], settings: dict[str, Any], top: int) -> list[Chart]:
    """NDCG@`top` of the tuning trials in order, and then against each setting that they varied.

    The first trial is the present `settings`, and each trial holds its `changes` to them.
    """
    ndcg, changes = [trial["ndcg"] for trial in trials], [flattened(trial["changes"]) for trial in trials]
    best, present = int(np.argmax(ndcg)), flattened(settings)

    def chart(title: str, label: str, values: list[float]) -> Chart:
        series = [
            Series("", values, ndcg, 0, "dots"),
            Series("best", [values[best]], [ndcg[best]], 1, "chosen"),
            Series("present settings", values[:1], ndcg[:1], 2, "dots"),
        ]
        across = Axis(label, whole=all(isinstance(value, int) for value in values))
        return Chart(title, across, Axis(f"NDCG@{top}"), series)

    varied = dict.fromkeys(key for change in changes for key in change)
    return [
        chart("Trials in order", "Trial", list(range(1, len(trials) + 1))),
        *(chart(key, "Value", [change.get(key, present[key]) for change in changes]) for key in varied),
    ]


def alpha_charts(study: list[dict[str, Any]]) -> list[Chart]:
    """MAE against the number of neighbours and against alpha, from the rows of `alpha_study`."""
    rows = [row for row in study if row["metric"] == "mae"]

    def chart(title: str, across: str, each: str, name: str) -> Chart:
        series = []
        for colour, value in enumerate(sorted({row[each] for row in rows})):
            line = [row for row in rows if row[each] == value]
            series.append(Series(name.format(value), [r[across] for r in line], [r["value"] for r in line], colour))
        return Chart(title, Axis(across.capitalize()), Axis("MAE; lower is better"), series)

    charts = [
        chart("Rating error by number of neighbours", "neighbours", "alpha", "alpha {:g}"),
        chart("Rating error by alpha", "alpha", "neighbours", "{} neighbours"),
    ]
    return charts if rows else []
