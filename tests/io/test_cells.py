from datetime import datetime

import pytest

from moocrec_spark.config.inputs import Input
from moocrec_spark.io.input import cells, times

DAY = times.DAY


def at(iso):
    return datetime.fromisoformat(iso + "Z").timestamp()


@pytest.fixture
def evaluate(spark):
    def evaluate(expression, texts):
        rows = spark.sql(f"SELECT explode(array({', '.join(map(cells.literal, texts))})) AS cell")
        return dict(rows.selectExpr("cell", expression).collect())

    return evaluate


@pytest.fixture(params=[("true", "Asia/Kolkata"), ("false", "America/Los_Angeles")], ids=["ansi", "lenient"])
def any_session(spark, request):
    chosen = dict(zip(("spark.sql.ansi.enabled", "spark.sql.session.timeZone"), request.param, strict=True))
    before = {key: spark.conf.get(key) for key in chosen}
    for key, value in chosen.items():
        spark.conf.set(key, value)
    yield
    for key, value in before.items():
        spark.conf.set(key, value)


NOON = at("2024-03-04T12:30:00")
TIMES = [
    (
        {},
        {
            "2024-03-04 12:30:00": NOON,
            "2024-03-04T12:30:00.250": NOON + 0.25,
            "2024-03-04T12:30:00Z": NOON,
            "2024-03-04T14:30:00+02:00": NOON,
            "2024-03-04 07:30:00 -0500": NOON,
            "2024-03-04 13:30:00+01": NOON,
            "2024-03-04T13:30+01:00": NOON,
            "2024-03-04 12:30:00 UTC": NOON,
            "2024-03-04 12:30 GMT": NOON,
            "2024/3/4 12:30": NOON,
            "2024-03-04 12:30 PM": NOON,
            "2024-03-04 12:30 am": at("2024-03-04T00:30"),
            "2024-03-04 1:30:00 PM": NOON + 3600,
            "2024-03-04": at("2024-03-04T00:00"),
            "1709555400": NOON,
            "1709555400.5": NOON + 0.5,
            "1709555400000": NOON,
            "1709555400000000": NOON,
            "4 Mar 2024 12:30": NOON,
            "March 4, 2024 at 1:30 PM": NOON + 3600,
            "Mon, 04 Mar 2024 12:30:00 GMT": NOON,
            "Monday, 4th March 2024, 12:30": NOON,
            "04-MAR-2024 07:30:00 -0500": NOON,
            "Sept. 1, 2024": at("2024-09-01T00:00"),
            "31 December 2024": at("2024-12-31T00:00"),
            **dict.fromkeys(["30 Feb 2024", "4 Marmot 2024", "March 2024"]),
            "0": 0,
            "0000-00-00 00:00:00": 0,
            **dict.fromkeys(["2024", "202403", "20240304", "202403041230", "45355", "1.70956E+12", "-5"]),
            **dict.fromkeys(["2024-02-30", "2024-03-04 25:00:00", "03/04/2024", "12:30:00", "now", "2024-03-04 x"]),
        },
    ),
    ({"date_order": "day-first"}, {"04/03/2024 12:30": NOON, "4.3.2024, 12:30:00": NOON, "03/25/2024": None}),
    ({"date_order": "month-first"}, {"3/4/2024 12:30:00 PM": NOON, "25/03/2024": None, "3/4/24": None}),
    (
        {"time_zone": "Europe/Paris"},
        {"2024-03-04 13:30:00": NOON, "2024-07-01": at("2024-06-30T22:00"), "2024-03-04T12:30Z": NOON},
    ),
    ({"time_format": "d MMM yyyy HH:mm"}, {"4 Mar 2024 12:30": NOON, "soon": None}),
]


@pytest.mark.parametrize(("settings", "expected"), TIMES, ids=[str(settings) for settings, _ in TIMES])
def test_times_do_not_depend_on_the_session(evaluate, any_session, settings, expected):
    assert evaluate(times.seconds("cell", Input(**settings)), expected) == expected


@pytest.mark.parametrize(
    ("decimal", "usual", "expected"),
    [
        (None, ".", {"4": 4, "-4.5": -4.5, "4,5": 4.5, ".5": 0.5, "1e3": 1000, "85%": 85, "0,125": 0.125}),
        (None, ".", {"1.234": 1.234, "1,234": None, "1,234.5": 1234.5, "1.234,5": 1234.5, "1\u00a0234": 1234}),
        (None, ".", dict.fromkeys(["four", "4d", "Infinity", "1e999", "4,5,6", "1 2", "0x10"])),
        (None, ".", {"$99.99": 99.99, "US$1,299": 1299, "1.299,5 €": 1299.5, "EUR 5": 5, "$": None, "A5": None}),
        (None, ",", {"1,234": 1.234, "1.234": None, "4.5": 4.5}),
        (".", ",", {"1,234": 1234, "1.234": 1.234, "4,5": None}),
        (",", ".", {"1,234": 1.234, "1.234": 1234, "4.5": None}),
    ],
)
def test_numbers(evaluate, decimal, usual, expected):
    assert evaluate(cells.number("cell", decimal, usual), expected) == expected


def test_cells_with_several_values(evaluate):
    expected = {
        "b | a|b": ["a", "b"],
        "['Share', 'Collaborate']": ["Collaborate", "Share"],
        """["it's", 'a, b']""": ["a, b", "it's"],
        "[1, 20]": ["1", "20"],
        "[]": [],
        " a, b ": ["a, b"],
        "|": [],
        "[draft] a, b": ["[draft] a, b"],
    }
    assert evaluate(cells.several("cell"), expected) == expected


@pytest.mark.parametrize("language", ["en", "tr"])
def test_listed_values_match_in_any_case_and_locale(spark, evaluate, language):
    expected = {"ÉTUDIANT": True, "étudiant": True, "İptal": True, "İPTAL": True, "etudiant": False}
    locales = spark._jvm.java.util.Locale
    before = locales.getDefault()
    locales.setDefault(locales(language))
    spark.conf.set("spark.sql.icu.caseMappings.enabled", "false")
    try:
        assert evaluate(cells.one_of("cell", ["Étudiant", "İptal"]), expected) == expected
    finally:
        locales.setDefault(before)
        spark.conf.unset("spark.sql.icu.caseMappings.enabled")


def test_literals_keep_quotes_backslashes_and_variables(evaluate):
    texts = ["it's", "\\N", "${spark.master}", '"', "日本語"]
    assert evaluate("cell", texts) == {text: text for text in texts}


@pytest.mark.parametrize(
    ("days_and_events", "believed"),
    [
        ([(0, 500), (30, 500)], 2),
        ([(0, 500), (30, 500), (500, 3), (30_000, 1)], 2),
        ([(0, 500), (300, 1)], 2),
        ([(0, 500), (800, 100)], 2),
        ([(0, 3), (27_000, 1)], 1),
        ([(0, 1), (10_000, 500)], 2),
    ],
    ids=["steady", "strays", "quiet year", "relaunch", "small log", "stray in the past"],
)
def test_which_periods_are_believed(days_and_events, believed):
    periods = [times.Period(day * DAY, day * DAY, events) for day, events in days_and_events]
    assert times.believable(periods[::-1], gap_days=365) == periods[:believed]
