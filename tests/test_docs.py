"""The manual's examples run, and its generated page is current."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from moocrec_spark.cli import main
from moocrec_spark.config.manual import manual
from moocrec_spark.demo.generate import generate

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def absolute(text, folder):
    """The shared JVM keeps the working directory that it started in."""
    return re.sub(r'((?<![\w.])\w+\.csv|out/\w+|(?<=")(model|recommendations)(?="))', rf"{folder}/\1", text)


@pytest.fixture
def export(spark, tmp_path, monkeypatch):
    generated = generate(learners=300, courses=40)
    for name, table in (
        ("log", generated.interactions),
        ("courses", generated.courses),
        ("learners", generated.learners),
    ):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return generated


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text() == manual()


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([\w./]+)[#)]", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []


def test_the_readmes_commands(export, tmp_path):
    commands = re.findall(r"^moocrec (.*?)(?: +#.*)?$", absolute(examples("README.md", "sh"), tmp_path), re.MULTILINE)
    assert [command.split()[0] for command in commands] == ["run", "check", "evaluate"]
    for command in commands:
        with pytest.raises(SystemExit, match=r"^0$"):
            main(shlex.split(command))
    assert len(pd.read_parquet("out/today/recommendations")) == 10 * len(export.learners)


def test_the_python_page(export, tmp_path):
    exec(absolute(examples("docs/python.md", "python"), tmp_path), {})
    lists = pd.read_parquet("recommendations").merge(export.courses[["course_id", "subject"]])
    assert lists.groupby("learner_id").size().to_dict() == dict.fromkeys(export.interactions.learner_id, 5)
    assert lists.groupby(["learner_id", "subject"]).size().max() == 3
