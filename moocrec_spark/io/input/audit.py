"""Counts the outcomes of each table's rows, stops on unreadable ones, and records how the tables were understood."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, Row, SparkSession

from moocrec_spark.config.inputs import Input
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.cells import literal
from moocrec_spark.io.input.delimited import verify_suspects
from moocrec_spark.io.input.ids import IdColumn, verify_ids
from moocrec_spark.io.input.lines import with_line_numbers
from moocrec_spark.io.input.names import Role
from moocrec_spark.io.input.reader import KEPT, SUSPECT, Reader, Verdict
from moocrec_spark.io.input.source import stand_in
from moocrec_spark.io.tables import TableReport

_MAX_DRIVER_ROWS = 5_000_000  # about a gigabyte as Python objects
_ROW_ADVICE = "To leave such rows out, set input.tolerated_share."
_RULE_ADVICE = "No such row is tolerated here, since a rule depends on this table."


@dataclass
class Audit:
    """What one call of `read_tables` has found so far: reports, warnings, rejected rows and cached frames."""

    settings: Input
    given: Mapping[str, DataFrame] = field(default_factory=dict)
    """The rule tables that are DataFrames, by their `stand_in`."""
    reports: list[TableReport] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rejected: list[DataFrame] = field(default_factory=list)
    cached: list[DataFrame] = field(default_factory=list)
    id_columns: list[IdColumn] = field(default_factory=list)
    reading: str = ""
    """The table that Spark is working on, for failures that do not name a file."""

    def open(self, spark: SparkSession, table: str | DataFrame, role: Role) -> Reader:
        """A `Reader` of the path or DataFrame, which becomes the table that failures are blamed on."""
        self.reading = table if isinstance(table, str) else stand_in(role.name)
        return Reader(spark, self.given.get(self.reading, table), role, self.settings)

    def persist(self, rows: DataFrame) -> DataFrame:
        """Cache `rows` until `Tables.release`, and return them."""
        # Spark finds a cache by path, and would serve an earlier read of a file that has since changed.
        self.cached.append(rows.unpersist().persist())
        return rows

    def count(self, reader: Reader, rows: DataFrame) -> None:
        """Count the outcomes of `rows`, from `Reader.judge`, in Spark, and `settle` the table."""
        self.settle(reader, rows, rows.groupBy("outcome", "signs").count().collect())

    def collect(self, reader: Reader, rows: DataFrame, limit: int = _MAX_DRIVER_ROWS, advice: str = "") -> list[Row]:
        """Bring the kept `rows` to the driver, and `settle` the table. More than `limit` are refused, with `advice`."""
        found = rows.coalesce(1).take(limit + 1)
        if len(found) > limit:
            raise InputError(f"{reader.source.name} has more than {limit:,} rows. {advice}".strip())
        self.settle(reader, rows, [(row.outcome, row.signs, 1) for row in found])
        return [row for row in found if row.outcome == KEPT]

    def settle(self, reader: Reader, rows: DataFrame, tallies: Iterable[Sequence[int]]) -> None:
        """Add the table's report, or raise `InputError` if it has more unreadable rows than are tolerated.

        `rows` is from `Reader.judge`. Each tally is an outcome's code, `signs` and a number of rows.
        """
        counts: Counter[int] = Counter()
        signs = 0
        for outcome, own_signs, count in tallies:
            counts[outcome] += count
            signs |= own_signs
        source = reader.source
        if signs & SUSPECT and source.layout:
            verify_suspects(rows.sparkSession, source.files, reader.role, source.layout)
        id_columns = reader.id_columns(signs)
        self.id_columns += id_columns
        for kind in dict.fromkeys(column.kind for column in id_columns):
            warning = verify_ids([column for column in self.id_columns if column.kind == kind])
            self.warnings += [warning] if warning and warning not in self.warnings else []
        left_out = {code: count for code, count in sorted(counts.items()) if code != KEPT}
        if faults := {code: count for code, count in left_out.items() if reader.outcomes[code].value}:
            self._weigh_faults(reader, rows, faults, counts.total())
        dropped = {reader.outcomes[code].reason: count for code, count in left_out.items()}
        columns = {label: reader.meanings.get(place, "not used") for place, label in enumerate(source.labels)}
        facts = [f"without the optional {', '.join(reader.absent)}"] if reader.absent else []
        self.reports.append(TableReport(reader.role.name, source.name, counts.total(), columns, dropped, facts))

    def report(self, table: str) -> TableReport:
        """The report of a table that has been settled, by the name of its role."""
        return next(report for report in self.reports if report.table == table)

    def require_rows(self, table: str) -> None:
        """Refuse a settled table with no rows left."""
        report = self.report(table)
        if report.rows == sum(report.dropped.values()):
            why = "; ".join(f"{count:,} where {reason}" for reason, count in report.dropped.items())
            raise InputError(f"{report.source} has no rows" + (f" left. Dropped: {why}." if why else "."))

    def require_overlap(self, what: str, shared: int, sides: dict[str, tuple[int, str]]) -> None:
        """Refuse two tables with too few ids in common. `what` names the ids, and `shared` is how many are in both.

        `sides` maps each table's name to its number of distinct ids and an example.
        """
        if shared < self.settings.min_overlap * min(size for size, _ in sides.values()):
            described = " and ".join(f"{name} has {size:,} (such as {one!r})" for name, (size, one) in sides.items())
            raise InputError(
                f"The {what} barely match: {described}, but only {shared:,} are in both. "
                "Check that both tables use the same kind of id, or lower input.min_overlap."
            )

    def require_shared(self, what: str, sides: dict[str, Collection[str]]) -> None:
        """`require_overlap` for ids that are on the driver: `sides` maps each of two tables' names to its ids."""
        first, second = map(set, sides.values())
        examples = [min(first - second, default=""), min(second - first, default="")]
        described = {name: (len(ids), one) for (name, ids), one in zip(sides.items(), examples, strict=True)}
        self.require_overlap(what, len(first & second), described)

    def require_known_courses(self, path: str, rows: DataFrame, courses: set[str]) -> None:
        """`require_shared` for the `course_id` of a table that stays in Spark."""
        named = rows.select("course_id").distinct().orderBy("course_id").take(self.settings.max_courses)
        self.require_shared("course ids", {path: {row.course_id for row in named}, "the catalogue": courses})

    def _weigh_faults(self, reader: Reader, rows: DataFrame, faults: dict[int, int], total: int) -> None:
        source, count = reader.source, sum(faults.values())
        summary = f"{source.name}: {count:,} of {total:,} rows cannot be read"
        if not reader.tolerant or count / total > self.settings.tolerated_share:
            worst = max(faults, key=lambda code: faults[code])
            outcome = reader.outcomes[worst]
            found = _faults(reader, rows, worst).orderBy("file", "line", "value").take(1)[0]
            value = found.value if outcome.verdict == Verdict.MALFORMED else repr(found.value.strip()[:100])
            where = f" in {found.file}" if len(source.files) > 1 else ""
            example = f"In {faults[worst]:,}, {outcome.reason}, such as {value}{where}."
            sentences = [f"{summary}.", example, outcome.advice, _ROW_ADVICE if reader.tolerant else _RULE_ADVICE]
            raise InputError(" ".join(filter(None, sentences)))
        self.warnings.append(f"{summary}, and were left out.")
        self.rejected += [
            _faults(reader, rows, code).selectExpr(
                f"'{reader.role.name}' AS `table`",
                f"{'file' if len(source.files) > 1 else literal(source.name)} AS file",
                f"{literal(reader.outcomes[code].reason)} AS reason",
                "value",
                "row",
            )
            for code in faults
        ]


def _faults(reader: Reader, rows: DataFrame, code: int) -> DataFrame:
    """The `file`, `value` and `row` of the unreadable rows of one outcome, and the `line` of malformed ones."""
    faults = rows.where(f"outcome = {code}").select("fault.*")
    if reader.outcomes[code].verdict == Verdict.MALFORMED:
        return with_line_numbers(faults, reader.source.files)
    return faults.selectExpr("*", "0 AS line")
