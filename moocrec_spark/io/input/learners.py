"""Reads the learners table, which stays in Spark."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from moocrec_spark.core.plurals import counted, verb
from moocrec_spark.io.input import cells
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.events import LogRows
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.input.reader import KEPT, Outcome, Reader, Verdict
from moocrec_spark.io.input.side_tables import count_shared

_BLANKS = {
    "job": "CAST(NULL AS ARRAY<STRING>)",
    "company": "CAST(NULL AS STRING)",
    "language": "CAST(NULL AS ARRAY<STRING>)",
    "categories": "CAST(NULL AS ARRAY<STRING>)",
    "numbers": "CAST(NULL AS ARRAY<DOUBLE>)",
}
_COMPARED_EVENTS, _FEWEST_COMPARED = 500_000, 1000
"""A larger log's ids are compared with the table's in a part of about this size, if each has enough learners in it."""
_NO_EXCLUSIONS = "CAST(NULL AS ARRAY<STRING>) AS excluded"


@dataclass(frozen=True)
class LearnerRows:
    """The learners table before it is validated: its reader, and every row with its outcome."""

    reader: Reader
    rows: DataFrame

    def removed(self) -> DataFrame | None:
        """The `learner_id` of those whom this table opts out or filters out; None if it can do neither.

        They leave the log too, or they would still get a list.
        """
        verdicts = (Verdict.REMOVED, Verdict.FILTERED)
        codes = [code for code, outcome in self.reader.outcomes.items() if outcome.verdict in verdicts]
        return self.rows.where(F.col("outcome").isin(codes)).select("learner_id") if codes else None


def open_learners(spark: SparkSession, table: str | DataFrame, audit: Audit) -> LearnerRows:
    """Plan the reading of a path or DataFrame. Its rows are validated by `verify_learners`, once the log is read."""
    settings = audit.settings
    reader = audit.open(spark, table, Role("learners", ("learner_id",), settings.learners))
    extras = (*settings.learner_categories, *settings.learner_numbers)
    reader.allow_only("learner_id", "job", "company", "language", "opted_out", *extras)
    reader.id("learner_id")
    values = dict(_BLANKS)
    for name in ("job", "company", "language"):
        if (place := reader.find(name)) is not None:
            cell = reader.cell(place, name)
            values[name] = cell if name == "company" else cells.several(cell)
            if name == "company" and settings.visibility:  # otherwise it is only a label, and matches no other table
                reader.holds_ids(place, "company")
    if categories := [reader.cell(reader.named(name), "category") for name in settings.learner_categories]:
        values["categories"] = f"array({', '.join(categories)})"
    if numbers := {f"number{place}": name for place, name in enumerate(settings.learner_numbers)}:
        for field, name in numbers.items():
            reader.number(field, reader.named(name), "number")
        values["numbers"] = f"array({', '.join(numbers)})"
    reader.tolerant = not settings.visibility and reader.find("opted_out") is None
    if reader.find("opted_out") is not None:
        reader.flag("opted_out", blank=False)
        reader.rule(Outcome(Verdict.REMOVED, "opted_out", "the learner opted out"))
    columns = [f"{value} AS {name}" for name, value in values.items()]
    rows = reader.judge(reader.typed(), "learner_id", *columns)
    return LearnerRows(reader, audit.persist(rows))


def verify_learners(table: LearnerRows, log: LogRows, removed: DataFrame | None, audit: Audit) -> DataFrame:
    """Validate the table against the log's rows, and return a `LEARNERS` row for each learner not in `removed`."""
    name = table.reader.source.name
    audit.reading = name
    one_in = 1 + log.count // _COMPARED_EVENTS
    found = _compare(table.rows, log.rows, one_in)
    if one_in > 1 and min(found["in_part"], found["in_log"]) < _FEWEST_COMPARED:
        found = _compare(table.rows, log.rows, one_in := 1)
    if found["unusual"]:
        audit.count(table.reader, table.rows)
    else:
        audit.settle(table.reader, table.rows, [(KEPT, found["signs"] or 0, found["rows"] or 0)])
    if found["shared"] < audit.settings.min_overlap * min(found["in_part"], found["in_log"]):
        # Only the message needs examples of ids, and they take a far slower pass.
        audit.require_overlap("learner ids", *count_shared("learner_id", {name: table.rows, "the log": log.rows}))
    shared = round(found["shared"] * found["in_table"] / max(found["in_part"], 1))
    fact = f"{counted(found['in_table'], 'learner')}, {'about ' * (one_in > 1)}{shared:,} of them in the log"
    audit.report("learners").facts.append(fact)

    learners = table.rows.where(f"outcome = {KEPT}")
    if differing := found["differing"]:
        have = verb(differing, "has", "have")
        audit.warnings.append(f"{counted(differing, 'learner')} {have} differing rows in {name}, now merged.")
    if found["rows"] != found["in_table"]:
        learners = learners.groupBy("learner_id").agg(*(F.expr(f"max({each}) AS {each}") for each in _BLANKS))
    if removed is not None:
        learners = learners.join(removed, "learner_id", "left_anti")
    return learners.selectExpr("learner_id", *_BLANKS, _NO_EXCLUSIONS)


def _compare(rows: DataFrame, log_rows: DataFrame, one_in: int) -> dict:
    """The counts that `verify_learners` needs, from one aggregation over the hashes of both tables' ids.

    `in_part`, `in_log` and `shared` count only one in so many ids, the same ones in both tables.
    """
    key = "IF(learner_id IS NULL, NULL, xxhash64(learner_id)) AS key"
    in_part = f"key % {one_in} = 0"
    content = f"xxhash64({', '.join(_BLANKS)}) AS content"
    listed = rows.selectExpr(key, "1 AS listed", "0 AS logged", f"int(outcome != {KEPT}) AS unusual", content, "signs")
    logged = log_rows.selectExpr(key, "0", "1", "0", "NULL", "0").where(in_part)
    sums = ", ".join(f"sum({name}) AS {name}" for name in ("listed", "logged", "unusual"))
    others = "min(content) != max(content) AS differs, bit_or(signs) AS signs"
    by_learner = listed.union(logged).groupBy("key").agg(F.expr(f"struct({sums}, {others}) AS counts"))
    totals = by_learner.selectExpr("key", "counts.*").selectExpr(
        "sum(listed) AS rows",
        "sum(unusual) AS unusual",
        "bit_or(signs) AS signs",
        "count_if(differs) AS differing",
        "count(IF(listed > 0, key, NULL)) AS in_table",
        f"count_if(listed > 0 AND {in_part}) AS in_part",
        "count(IF(logged > 0, key, NULL)) AS in_log",
        "count(IF(listed > 0 AND logged > 0, key, NULL)) AS shared",
    )
    return totals.collect()[0].asDict()


def with_exclusions(learners: DataFrame | None, events: DataFrame, exclusions: DataFrame) -> DataFrame:
    """`learners` with `excluded` filled from the pairs in `exclusions`, and a row for others in `events` who have any.

    A learner who is only in the exclusions gets no row, and so no list.
    """
    excluded = exclusions.groupBy("learner_id").agg(F.expr("array_sort(collect_set(course_id)) AS excluded"))
    of_the_log = excluded.join(events, "learner_id", "left_semi").selectExpr(
        "learner_id", *(f"{blank} AS {name}" for name, blank in _BLANKS.items()), "excluded"
    )
    if learners is None:
        return of_the_log
    listed = learners.drop("excluded").join(excluded, "learner_id", "left")
    return listed.unionByName(of_the_log.join(learners, "learner_id", "left_anti"))
