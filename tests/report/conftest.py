"""A small platform whose figures can be worked out on paper, as a command would hand it to the report."""

import html
import re

import numpy as np
import pytest

from moocrec_spark.config import load_config
from moocrec_spark.core.metrics import Moments, ranking_measures
from moocrec_spark.evaluation.measurer import PAIRED, Totals
from moocrec_spark.evaluation.results import Results
from moocrec_spark.io.tables import Course
from moocrec_spark.report import Contents, render
from tests.support import make_log, make_profiles


@pytest.fixture
def platform():
    """Six learners of art and three of law, in a cluster each, and one newcomer."""
    courses = [
        Course("a1", "Drawing", traits={"subject": ["Art"]}, attributes={"hours": 2}),
        Course("a2", "Painting", traits={"subject": ["Art"]}, attributes={"hours": 2}),
        Course("l1", "Contracts", traits={"subject": ["Law"]}, attributes={"hours": 20}),
        Course("l2", "Torts", traits={"subject": ["Law"]}, attributes={"hours": 20}),
    ]
    log = make_log([["a1", ("a2", 50)]] * 3 + [["a1"]] * 3 + [["l1", "l2"]] * 3 + [[]], courses)
    return Contents(log, make_profiles(log, [[1, 0], [0, 1]]))


@pytest.fixture
def page():
    def page(contents, overrides=(), **record):
        settings = load_config(overrides=["reasons.min_learners=2", *overrides]).model_dump()
        usual = {"moocrec": "1.0", "command": "run", "settings": settings, "stage_seconds": {"read": 1.26}}
        return render(usual | {"warnings": [], "inputs": [], "left_out": []} | record, contents)

    return page


@pytest.fixture
def read(page):
    """The page as a reader sees it: its text, on one line."""

    def read(*args, **kwargs):
        body = page(*args, **kwargs).partition("<body>")[2]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())

    return read


@pytest.fixture
def compared():
    """Results in which each model puts the hidden course first in this many of the lists."""

    def compared(found, lists=100, lists_each=1, rated=False):
        sums, paired, lengths, rows = Totals(), {}, [5, 10], np.arange(lists)
        segments = {"all": rows, "new learners": rows[::4], "returning learners": rows[rows % 4 > 0]}
        segments |= {"1 course": rows[1::2], "2-4 courses": rows[2::4], "20+ courses": rows[-1:]}
        segments |= {"cluster 0": rows[: lists // 2], "cluster 1": rows[lists // 2 :]}

        def add(name, measures):
            for segment, members in segments.items():
                if len(members):
                    sums.add(("moments", name, segment), Moments.of(measures, members, rows // lists_each))

        for model, count in found.items():
            hits, zeros = np.outer(rows < count, np.arange(10) == 0), np.zeros(lists)
            measures = dict.fromkeys(("predicted", "rated"), zeros + rated)
            measures |= dict.fromkeys(("absolute_error", "squared_error"), rows % 3)
            for k in lengths:
                at_k = ranking_measures(hits, np.ones(lists, int), k) | {"novelty": zeros, "diversity": zeros}
                measures |= {f"{metric}@{k}": values for metric, values in at_k.items()}
                sums.add(("exposure", model, k), np.array([5, 3, 2, 0]))
            sums.add(("seconds", model), 0.1)
            paired[f"{model} ndcg"] = measures["ndcg@10"]
            add(model, measures)
        add(PAIRED, paired)
        return Results(sums, dict.fromkeys(found, 2.5), lengths, 10, np.ones(4, bool))

    return compared
