"""Publishing to PostgreSQL, and to Spark's own metastore."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import moocrec_spark
from moocrec_spark.config.databases import Publish
from moocrec_spark.io.to_database import DatabaseDestination
from tests.outputs import write_output
from tests.postgres import PASSWORD

ROOT = Path(__file__).parents[2]
TABLE = """SET ROLE moocrec;
    CREATE TABLE recommendations (learner_id bigint, rank int, course_id text, note text DEFAULT 'mine');
    CREATE INDEX by_learner ON recommendations (learner_id);
    GRANT SELECT ON recommendations TO site;
    INSERT INTO recommendations VALUES (1, 1, 'yesterday');"""
YESTERDAY = ["1|1|yesterday|mine"]


def seen(postgres):
    """What the site reads. It would fail if it had to wait for a lock."""
    return postgres.sql("SET ROLE site; SET lock_timeout = '2s'; SELECT * FROM recommendations ORDER BY 1, 2")


def tables(postgres):
    return postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")


def test_a_killed_job_leaves_yesterdays_rows(spark, postgres, tmp_path, capfd):
    # The trigger holds the job up after it has deleted the old rows and inserted the new ones.
    postgres.sql(f"""{TABLE}
        CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
        CREATE TRIGGER wait AFTER INSERT ON recommendations EXECUTE FUNCTION wait()""")
    write_output(tmp_path / "today", "2025-03-02", {"1": ("model", "ab"), "2": ("control", "c")})
    command = [sys.executable, ROOT / "jobs/publish.py", "--from", tmp_path, "--to", postgres.url, "--verbose"]
    with subprocess.Popen(postgres.psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        print("SELECT pg_advisory_lock(1);", file=holder.stdin, flush=True)
        holder.stdout.readline()
        job = subprocess.Popen(command, start_new_session=True)
        try:
            deadline = time.monotonic() + 180
            while not postgres.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"):
                assert job.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            assert seen(postgres) == YESTERDAY
        finally:
            os.killpg(job.pid, signal.SIGKILL)
            job.wait()
    assert seen(postgres) == YESTERDAY and len(tables(postgres)) == 2
    assert PASSWORD[:9] not in "".join(capfd.readouterr())

    assert moocrec_spark.publish(tmp_path, postgres.url).rows == {"recommendations": 3}
    assert seen(postgres) == ["1|1|a|mine", "1|2|b|mine", "2|1|c|mine"]
    assert tables(postgres) == ["recommendations"]
    assert postgres.sql("SELECT indexname FROM pg_indexes WHERE tablename = 'recommendations'") == ["by_learner"]


def test_tables_change_together_or_not_at_all(spark, postgres):
    postgres.sql(f"{TABLE} CREATE TABLE learners AS SELECT 1 AS learner_id, 'Ann' AS name")
    destination = DatabaseDestination(spark, f"{postgres.url}#public", Publish())
    rows = spark.sql("SELECT 'no number' AS learner_id, 1 AS rank, array('a') AS course_id")
    with pytest.raises(
        moocrec_spark.InputError, match=r"Nothing was published .* invalid input syntax for type bigint"
    ):
        destination.replace({"new": rows, "recommendations": rows})
    with pytest.raises(moocrec_spark.InputError, match=r"public\.learners has no column rank"):
        destination.replace({"learners": rows})
    assert seen(postgres) == YESTERDAY and tables(postgres) == ["learners", "recommendations"]


def test_the_metastore(tmp_path):
    """In a process of its own, since a session's kind of catalog is fixed when it starts."""
    for day in (1, 2):
        write_output(tmp_path / f"day-{day}", f"2025-03-0{day}", {str(day): ("model", "ab")})
    done = subprocess.run([sys.executable, Path(__file__).parent / "metastore.py"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-4000:]
