"""The manual's week against PostgreSQL, as it is written there."""

import json
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from moocrec_spark.cli import main
from moocrec_spark.demo.generate import generate
from tests.postgres import PASSWORD

PAGE = (Path(__file__).parents[2] / "docs/databases.md").read_text().partition("## A whole week")[2]


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_week(spark, postgres, tmp_path, monkeypatch, capfd):
    log = generate(learners=150, courses=25).interactions.drop_duplicates(["learner_id", "course_id"])
    log = log[["learner_id", "course_id"]].reset_index(drop=True).sample(frac=1, random_state=0)
    log["enrolled_at"] = pd.date_range("2025-02-10", "2025-03-09 23:00", periods=len(log))
    postgres.sql(
        "SET ROLE moocrec; CREATE TABLE enrolments (learner_id text, course_id text, enrolled_at timestamp);\n"
        f"COPY enrolments FROM STDIN (FORMAT csv);\n{log.to_csv(index=False, header=False)}\\.\n{example('sql')}"
    )
    monkeypatch.chdir(tmp_path)
    Path("lms.toml").write_text(example("toml"))
    # The shell only spells the commands out. They run in this process, which saves starting Spark for each.
    script = f"moocrec() {{ printf '%s\\t' \"$@\"; echo; }}\n{example('sh')}"
    spelt = subprocess.run(["bash", "-euc", script], env={"DB": postgres.url, "BASE": tmp_path}, capture_output=True)
    commands = [line.split("\t")[:-1] for line in spelt.stdout.decode().splitlines()]
    assert [command[0] for command in commands] == ["train", *["score"] * 7, "measure", "prune"]

    nights = {}
    for command in commands[:2] + commands[-3:]:  # the nights between would add only time
        with pytest.raises(SystemExit, match=r"^0$"):
            main(command)
        if command[0] == "score":
            night = pd.Timestamp(command[command.index("--as-of") + 1])
            nights[night] = lists = pd.read_parquet(f"{night:%F}/recommendations")
            published = postgres.sql("SET ROLE site; SELECT learner_id, rank, course_id, arm FROM recommendations")
            assert sorted(published) == sorted(
                lists[["learner_id", "rank", "course_id", "arm"]].astype(str).agg("|".join, axis=1)
            )

    shown = pd.concat(nights, names=["night"]).reset_index("night")
    in_force = pd.merge_asof(log, pd.DataFrame({"night": list(nights)}), left_on="enrolled_at", right_on="night")
    counted = in_force.merge(shown[["night", "learner_id", "arm"]].drop_duplicates())
    expected = {
        "learners": shown.groupby("arm").learner_id.nunique(),
        "enrolments": counted.groupby("arm").size(),
        "on_list": counted.merge(shown).groupby("arm").size(),
    }
    measured = json.loads(Path("measured/run.json").read_text())["measurement"]
    assert measured["arms"] == pd.DataFrame(expected).to_dict("index") and len(measured["arms"]) == 2
    assert [path.name for path in sorted(tmp_path.glob("2025-*"))] == ["2025-03-09"]
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"jdbc:postgresql" in written and PASSWORD[:9].encode() not in written
    assert PASSWORD[:9] not in "".join(capfd.readouterr())
