"""Gathers each section's figures and renders the page. It starts no Spark job."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from moocrec_spark.core.arrays import padded
from moocrec_spark.dataset.log import Log
from moocrec_spark.report import profiles, words
from moocrec_spark.report.charts import plain_bars
from moocrec_spark.report.clusters import Population, cluster_cards
from moocrec_spark.report.comparison import Measured
from moocrec_spark.report.contents import Contents
from moocrec_spark.report.lists import Concentration, reason_shares, similar_courses
from moocrec_spark.report.training import alpha_charts, flattened, loss_curves, trial_charts
from moocrec_spark.report.verdict import Verdict, judge

Context = dict[str, Any]


def render(record: dict[str, Any], contents: Contents) -> str:
    log, settings = contents.log, record["settings"]
    measured = Measured(contents.results) if contents.results else None
    verdict = judge(record, measured)
    page = templates().get_template("page.html")
    return page.render(
        record=record,
        settings=settings,
        summary=log.summary,
        catalogue=log.catalogue,
        newest=datetime.fromtimestamp(log.summary.newest, UTC) if log.summary.clock == "timestamp" else None,
        measured=measured,
        verdict=verdict,
        losses=loss_curves(contents.network.losses) if contents.network else [],
        tuning=_tuning(record["tuning"], settings) if "tuning" in record else None,
        stages=plain_bars(record["stage_seconds"], ",.1f"),
        **_learners(log, contents, settings),
        **_lists(log, contents, settings, verdict),
    )


def _learners(log: Log, contents: Contents, settings: Context) -> Context:
    if contents.profiles is None:
        return {"cards": [], "cluster_names": {}}
    population = Population(log, contents.profiles, settings["profiles"]["forgetting"])
    cards = cluster_cards(population)
    return {
        "population": population,
        "cards": cards,
        # When lists were written too, the comparison had clusters of its own, from the training side of its split.
        "cluster_names": {} if contents.tally else {card.number: card.name for card in cards},
        "learner_map": profiles.learner_map(population, cards),
        "elbow": profiles.elbow(contents.profiles),
        "components": contents.profiles.components,
        "loadings": profiles.loadings(contents.profiles),
        "forgetting": profiles.forgetting_curve(population),
    }


def _lists(log: Log, contents: Contents, settings: Context, verdict: Verdict | None) -> Context:
    tally, results = contents.tally, contents.results
    exposure = tally.exposure if tally else results.exposure(verdict.model) if results and verdict else None
    return {
        "tally": tally,
        "examples": contents.examples,
        "concentration": None
        if exposure is None
        else Concentration(exposure, padded(log.counts.learners, len(exposure))),
        "reasons": reason_shares(tally.reasons if tally else {}, settings["reasons"]["wording"]),
        "similar": similar_courses(contents.similar, log.catalogue),
    }


def _tuning(tuning: Context, settings: Context) -> Context:
    return {
        "trials": trial_charts(tuning["trials"], settings, settings["top"]),
        "best": flattened(tuning["best"]),
        "alpha": alpha_charts(tuning["alpha_study"]),
    }


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each template is compiled to be rendered once
    )
    filters = (words.capital, words.counted, words.interval, words.model_name, words.percent, words.plain)
    environment.filters |= {function.__name__: function for function in filters} | {"styled": format}
    return environment
