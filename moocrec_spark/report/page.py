"""Gathers each section's figures and renders the page. It starts no Spark job."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from moocrec_spark.core.arrays import padded
from moocrec_spark.core.plurals import counted, plural
from moocrec_spark.io.tables import date_of
from moocrec_spark.report import courses, profiles, words
from moocrec_spark.report.charts import plain_bars
from moocrec_spark.report.clusters import Population, cluster_cards
from moocrec_spark.report.comparison import Measured
from moocrec_spark.report.contents import Contents
from moocrec_spark.report.groups import break_down
from moocrec_spark.report.ledger import ledgers, unused_rows
from moocrec_spark.report.lists import Concentration, example_reasons, reason_shares, similar_courses
from moocrec_spark.report.nights import nightly
from moocrec_spark.report.training import alpha_charts, flattened, loss_curves, trial_charts
from moocrec_spark.report.verdict import Verdict, judge

Context = dict[str, Any]


def render(record: dict[str, Any], contents: Contents) -> str:
    """The page. No figure about learners rests on fewer of them than `reasons.min_learners`."""
    log, settings = contents.log, record["settings"]
    fewest, forgetting = settings["reasons"]["min_learners"], settings["profiles"]["forgetting"]
    learners = _learners(contents, forgetting, fewest)
    tested = _learners(contents.tested, forgetting, fewest) if contents.tested else learners
    accuracy = _accuracy(record, contents, {card.number: card.name for card in tested["cards"]}, fewest)
    page = templates().get_template("page.html")
    return page.render(
        record=record,
        settings=settings,
        fewest=fewest,
        log=log,
        summary=log.summary,
        names=[each.title or words.capital(words.course_name(each)) for each in log.catalogue.courses],
        newest=date_of(log.summary.newest) if log.summary.clock == "timestamp" else None,
        warnings=record["warnings"],
        ledgers=ledgers(contents, record["inputs"]),
        repeats=unused_rows(log.summary, record["inputs"]),
        losses=loss_curves(contents.network.losses) if contents.network else [],
        tuning=_tuning(record["tuning"], settings) if "tuning" in record else None,
        stages=plain_bars(record["stage_seconds"], ",.1f"),
        **accuracy,
        **learners,
        **_lists(contents, settings, accuracy["verdict"]),
        **_courses(contents, fewest),
    )


def _accuracy(record: Context, contents: Contents, cluster_names: dict[int, str], fewest: int) -> Context:
    measured = Measured(contents.results) if contents.results else None
    verdict = judge(record, measured)
    if verdict is None or verdict.everyone.learners < fewest:
        return {"verdict": None, "measured": None, "too_few_tested": verdict is not None}
    return {
        "verdict": verdict,
        "measured": measured,
        "nightly": nightly(verdict, fewest),
        "breakdown": break_down(verdict, cluster_names, fewest),
    }


def _learners(contents: Contents, forgetting: bool, fewest: int) -> Context:
    if contents.profiles is None:
        return {"cards": []}
    population = Population(contents.log, contents.profiles, forgetting)
    cards = cluster_cards(population, fewest)
    return {
        "population": population,
        "cards": cards,
        "learner_map": profiles.learner_map(population, cards, fewest),
        "elbow": profiles.elbow(contents.profiles),
        "components": contents.profiles.components,
        "loadings": profiles.loadings(contents.profiles),
        "forgetting": profiles.forgetting_curve(population),
    }


def _lists(contents: Contents, settings: Context, verdict: Verdict | None) -> Context:
    log, tally, results, wording = contents.log, contents.tally, contents.results, settings["reasons"]["wording"]
    exposure = tally.exposure if tally else results.exposure(verdict.model) if results and verdict else None
    return {
        "tally": tally,
        "examples": [(each, example_reasons(each, log.catalogue, wording)) for each in contents.examples],
        "concentration": None
        if exposure is None
        else Concentration(exposure, padded(log.counts.learners, len(exposure))),
        "reasons": reason_shares(tally.reasons if tally else {}, wording),
        "similar": similar_courses(contents.similar, log.catalogue),
    }


def _courses(contents: Contents, fewest: int) -> Context:
    """Only with today's lists: the log of a comparison ends before its test."""
    log, tally = contents.log, contents.tally
    return {
        "rising": tally and courses.rising(log, fewest),
        "new_courses": tally and courses.new_courses(log, tally.exposure, fewest),
        "promoted": tally and courses.promoted_courses(log, tally.exposure, fewest),
        "new_days": courses.NEW_DAYS,
        "courses_shown": courses.SHOWN,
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
        optimized=False,  # each template is compiled to be rendered once
    )
    filters = (words.capital, words.interval, words.model_name, words.percent, words.plain, words.table_name)
    environment.filters |= {each.__name__: each for each in (*filters, counted, plural)} | {"styled": format}
    return environment
