"""Reading over JDBC, and keeping passwords out of sight."""

import pytest

from moocrec_spark.config import load_config
from moocrec_spark.config.databases import Jdbc, split_jdbc
from moocrec_spark.config.inputs import Input
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.databases import read_jdbc
from moocrec_spark.io.input.read import read_tables


@pytest.mark.parametrize("split_by", ["Number", "at"])
def test_a_large_table_is_shared_out_with_every_row_once(spark, postgres, split_by):
    postgres.sql("""SET ROLE moocrec; CREATE TABLE log AS
        SELECT n::text AS name, nullif(n, 50) AS "Number",
            timestamp '2024-01-01' + nullif(n, 7) * interval '7 hours' AS at
        FROM generate_series(1, 100) n""")
    settings = Jdbc(rows_per_connection=10, connections=4, split_by=[split_by])
    rows = read_jdbc(spark, f"{postgres.url}#log", settings).selectExpr("int(name)", "spark_partition_id()").collect()
    assert sorted(name for name, _ in rows) == list(range(1, 101))
    assert {part for _, part in rows} == {0, 1, 2, 3}


def test_a_query_and_a_rule_table(spark, postgres):
    postgres.sql("""SET ROLE moocrec; CREATE TABLE gone AS SELECT 2 AS learner_id;
        CREATE TABLE log (who bigint, course_id text, at timestamp, completed timestamptz, rating numeric);
        INSERT INTO log VALUES (9007199254740993, '007', '2024-03-04 01:00', '2024-03-04 10:00+09', 4.1),
                               (2, '007', '2024-03-05', NULL, NULL)""")
    query = "select who AS learner_id, course_id, at AS timestamp, completed, rating FROM log -- #1"
    settings = Input(opt_outs=f"{postgres.url}#public.gone", time_zone="Europe/Paris")
    tables = read_tables(spark, settings, f"{postgres.url}#{query}")
    rows = tables.events.select("learner_id", "course_id", "time", "rating", "completed_at").collect()
    assert rows == [("9007199254740993", "007", 1709510400, 4.1, 1709514000)]
    tables.release()


def test_what_the_database_refuses_is_said_in_a_line(spark, postgres, monkeypatch):
    def refusal(rows, **settings):
        with pytest.raises(InputError) as error:
            read_jdbc(spark, f"{postgres.url}#{rows}", Jdbc(**settings))
        assert "\n" not in str(error.value)
        return str(error.value)

    assert 'relation "nothing" does not exist' in refusal("nothing")
    assert "needs # and a table's name" in refusal("log; DROP TABLE log")
    assert "has no JDBC driver" in refusal("log", driver="no.such.Driver")
    monkeypatch.setenv("OTHER", "wr0ng")
    message = refusal("log", password_variable="OTHER")
    assert "authentication failed" in message and "variable OTHER" in message and "wr0ng" not in message


@pytest.mark.parametrize(
    "url",
    [
        "jdbc:postgresql://db/lms?user=me&password=hunter2",
        "jdbc:sqlserver://db;PWD = hunter2",
        "jdbc:mysql://me:hunter2@db/lms",
        "jdbc:mysql://me:hunter2#x@db/lms",
        "jdbc:oracle:thin:me/hunter2@db:1521/lms",
    ],
)
def test_a_password_in_a_url_is_refused_and_not_repeated(url):
    for use in (lambda: split_jdbc(f"{url}#log"), lambda: load_config(overrides=[f"publish.to={url}"])):
        with pytest.raises(InputError, match="must not hold a password") as error:
            use()
        assert "hunter2" not in str(error.value)


def test_other_urls_pass():
    for url in ("jdbc:postgresql://db:5432/lms?user=me@host", "jdbc:oracle:thin:@//db:1521/lms"):
        assert split_jdbc(f"{url}#SELECT 1 WHERE token = 'a@b'") == (url, "SELECT 1 WHERE token = 'a@b'")
