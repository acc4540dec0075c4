"""Lays out a crowded page in a real browser, with its print styles, at the width of a sheet of A4."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from moocrec_spark.io.tables import Course
from moocrec_spark.models.profiles.components import Components
from moocrec_spark.recommend.examples import Example
from moocrec_spark.recommend.lister import Tally
from moocrec_spark.report import Contents
from tests.support import make_log, make_profiles

A4_WIDTH = 703
"""In CSS pixels, less the page's margins of 12 mm."""
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars --dump-dom"
)
MEASURE = """<script>
const tables = [...document.querySelectorAll("table")], right = each => each.getBoundingClientRect().right;
const cut = table => right(table) > Math.min(right(table.closest(".panel")), right(document.body));
document.body.textContent = JSON.stringify({
  tables: tables.length,
  cut: tables.filter(cut).map(table => table.rows[0].textContent),
  closed: [...tables, ...document.querySelectorAll("li, figure")].filter(each => !each.checkVisibility()).length,
});
</script>"""


@pytest.fixture
def browser():
    if not (found := next(filter(None, map(shutil.which, BROWSERS)), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no Chromium or Chrome on PATH.")
    return found


@pytest.fixture
def crowded(page, compared):
    """Twelve components, twelve models with ratings, and long names that have nowhere to break."""
    long = "Unbroken" * 12
    attributes = [{f"{long}{n}": n * i for n in range(1, 13)} for i in range(4)]
    courses = [Course(id_, long, traits={"subject": [id_ + long]}, attributes=attributes.pop()) for id_ in "abcd"]
    log = make_log([["a", ("c", 50)]] * 6 + [["b"]] * 6, courses)
    names = list(courses[0].attributes)
    components = Components(np.zeros(12), np.ones(12), np.eye(12), np.ones(12) / 12, names, None)
    profiles = replace(make_profiles(log), components=components, centres=np.eye(16)[:1])
    models = {f"blend:neighbours.attribute_weight=0.{n}": 50 + n for n in range(11)} | {"popular": 20}
    examples = [Example([0], False, [1, 2, 3] * 3, [long] * 9)]
    contents = Contents(log, profiles, None, compared(models, rated=True), Tally(np.arange(4), 12), examples)
    table = {
        "table": "interactions",
        "source": long,
        "rows": 20,
        "columns": {long: long},
        "dropped": {long: 1},
        "facts": [],
    }
    return page(contents, inputs=[table], evaluation={"held_out": "the last 60 days"})


def test_in_print_no_table_is_cut_and_nothing_is_folded(browser, crowded, tmp_path):
    # A browser lays out print only into a PDF, so the two media swap places, and the measuring script is let in.
    swapped = re.sub("@media (print|screen)", lambda m: "@media " + ("screen" if m[1] == "print" else "print"), crowded)
    markup = re.sub("<meta http-equiv[^>]*>", f"<style>html {{ width: {A4_WIDTH}px }}</style>", swapped)
    (path := tmp_path / "report.html").write_text(markup + MEASURE, "utf-8")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", path.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    found = json.loads(html.unescape(shown.partition("<body>")[2].partition("</body>")[0]))
    assert found == {"tables": crowded.count("<table"), "cut": [], "closed": 0}
