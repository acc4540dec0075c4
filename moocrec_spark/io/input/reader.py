"""Parses a table's columns and gives each row its outcome: kept, left out on purpose, or unreadable."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import BooleanType

from moocrec_spark.config.inputs import Input
from moocrec_spark.config.personal import WITHHELD, is_personal
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input import cells
from moocrec_spark.io.input.ids import IdColumn, Shape, shape
from moocrec_spark.io.input.lines import fingerprint
from moocrec_spark.io.input.names import Role, places_of
from moocrec_spark.io.input.optional import without_absent
from moocrec_spark.io.input.source import open_source
from moocrec_spark.io.input.typed import typed_number, typed_seconds

_FILTER = "row filter"
KEPT = 0
SUSPECT = 1
"""The lowest bit of a row's `signs`, which is its source's `suspect`. The higher ones are the shapes of its ids."""


class Verdict(IntEnum):
    """Why a row is not kept. The lowest that applies wins.

    So nothing of an opted-out learner (REMOVED) is written out as a fault, and a FILTERED row need not parse. MALFORMED
    is a row of the wrong shape, UNREADABLE a cell that does not parse, and LATE an event after `as_of`.
    """

    REMOVED = 1
    MALFORMED = 2
    FILTERED = 3
    UNREADABLE = 4
    LATE = 5


@dataclass(frozen=True)
class Outcome:
    """A rule: rows that meet the SQL `condition` get the `verdict`. `reason` and `advice` are for messages."""

    verdict: Verdict
    condition: str
    reason: str
    value: str | None = None
    """SQL for the offending text, when the row is a fault."""
    advice: str = ""


class Reader:
    """Collects the fields and rules of one table as SQL, then applies them all in one pass.

    A column is known by its place, which is its index in the header. In the SQL, `raw3` is the text at place 3, `cell3`
    is that text trimmed or null, and a field is a named value parsed from cells.
    """

    def __init__(self, spark: SparkSession, table: str | DataFrame, role: Role, settings: Input) -> None:
        self.settings = settings
        self.source = open_source(spark, table, role, settings.jdbc)
        self.role, self.absent = without_absent(role, self.source.labels)
        self.tolerant = role.configurable
        """Whether unreadable rows may be left out. They may not where that would break a rule."""
        self.meanings: dict[int, str] = {}
        """What each used column was taken for, by place."""
        self.outcomes: dict[int, Outcome] = {}
        self._fields: dict[str, str] = {}
        self._used: set[int] = set()
        self._glanced: set[int] = set()
        self._ids: list[tuple[int, str, str]] = []
        self._personal: set[int] = set()
        for name in (*role.required, *(name for name, label in self.role.settings.columns.items() if label)):
            self.require(name)
        fault = "has more or fewer cells than the header" if self.source.layout else "is not a JSON object"
        self.rule(Outcome(Verdict.MALFORMED, "broken IS NOT NULL", f"the row {fault}", fingerprint("broken")))
        self._add_filters()

    def find(self, name: str, aliases: bool = True) -> int | None:
        """The place of the column that moocrec calls `name`, or None if the table has none."""
        places = self.role.locate(name, self.source.labels, aliases)
        if len(places) > 1:
            raise self.role.ambiguous_column(self.source.name, name, [self.label(place) for place in places])
        return places[0] if places else None

    def require(self, name: str) -> int:
        """As `find`, but a missing column is an `InputError`."""
        place = self.find(name)
        if place is None:
            raise self.role.missing_column(self.source.name, name, self.source.labels)
        return place

    def named(self, name: str) -> int:
        """The place of a column that a setting names, by the table's own name for it or else by moocrec's."""
        places = places_of([name], self.source.labels)
        return places[0] if len(places) == 1 else self.require(name)

    def label(self, place: int) -> str:
        """The table's own name for a column."""
        return self.source.labels[place]

    def allow_only(self, *names: str) -> None:
        """Refuse settings that map any column but these: a misspelt key would silently leave its column out."""
        for key in ("columns", "true_values"):
            if unknown := sorted(set(getattr(self.role.settings, key)) - set(names)):
                raise InputError(f"input.{self.role.name}.{key}.{unknown[0]} is not one of: {', '.join(names)}.")

    def cell(self, place: int, meaning: str | None = None) -> str:
        """SQL for a column's text: trimmed, and null when blank. `meaning` is what the report says it was taken for."""
        self._used.add(place)
        if meaning:
            earlier = self.meanings.get(place, meaning)
            self.meanings[place] = meaning if earlier in (meaning, _FILTER) else f"{earlier}, {meaning}"
        return f"cell{place}"

    def glance(self, place: int) -> str:
        """As `cell`, for a column that may prove to be of no use. An overlong cell is cut, where `cell` refuses it."""
        self._glanced.add(place)
        return f"cell{place}"

    def field(self, name: str, value: str) -> None:
        """Add a column `name`, computed by the SQL `value`, to `typed`."""
        self._fields[name] = value

    def rule(self, outcome: Outcome) -> int:
        """Add a rule, and return the code that its rows will have in `outcome`."""
        code = len(self.outcomes) + 1
        self.outcomes[code] = outcome
        return code

    def refuse(self, place: int, condition: str, fault: str, advice: str = "") -> int:
        """Add a rule that a cell is unreadable where the SQL `condition` holds, and return its code.

        `fault` completes the phrase "column 'x' ...".
        """
        reason = f"column {self.label(place)!r} {fault}"
        return self.rule(Outcome(Verdict.UNREADABLE, condition, reason, f"coalesce(raw{place}, '')", advice))

    def id(self, name: str, kind: str | None = None) -> None:
        """Add the required column `name` as a field of ids, which must not be blank. `kind` defaults to the name."""
        place = self.require(name)
        cell = self.cell(place, name)
        self.field(name, cell)
        self.refuse(place, f"{cell} IS NULL", "is blank", "The values in input.nulls count as blank.")
        self.holds_ids(place, kind or name)

    def holds_ids(self, place: int, kind: str, several: bool = False) -> None:
        """Have a column's ids compared with all others of their `kind`. With `several`, a cell is a list of them."""
        if self.settings.verify_ids:
            self._ids.append((place, kind, cells.several(self._text(place)) if several else ""))

    def id_columns(self, signs: int) -> list[IdColumn]:
        """The columns that hold ids, given the `signs` of all the rows joined by `|`."""
        return [
            IdColumn(
                kind,
                f"column {self.label(place)!r} of {self.source.name}",
                self.source.rows,
                listed or f"array({self._text(place)})",
                Shape((signs >> _shift(index)) % 2 ** len(Shape)),
            )
            for index, (place, kind, listed) in enumerate(self._ids)
        ]

    def typed_time(self, place: int) -> str | None:
        """SQL for the Unix seconds of a column that is typed as times or dates. None for any other column."""
        return typed_seconds(f"typed{place}", self.source.types.get(place), self.settings.time_zone)

    def is_boolean(self, place: int) -> bool:
        """Whether a column is typed as true or false, so that it needs no parsing."""
        return isinstance(self.source.types.get(place), BooleanType)

    def as_number(self, place: int) -> str:
        """SQL for a column's number; null when it is not one."""
        cell = f"cell{place}" if place in self._glanced else self.cell(place)
        if self.source.kinds[place] != "text":
            return f"IF(endswith({cell}, 'Infinity'), NULL, try_cast({cell} AS DOUBLE))"
        semicolons = self.source.layout and self.source.layout.delimiter == ";"
        return cells.number(cell, self.settings.decimal, usual="," if semicolons else ".")

    def number(self, field: str, place: int, meaning: str) -> None:
        """Add a column as a numeric field, in which other text is unreadable."""
        if value := typed_number(f"typed{place}", self.source.types.get(place)):
            self.meanings[place] = meaning
            self.field(field, value)
            self.refuse(place, f"abs({field}) = double('infinity')", "is not a number")
            return
        self.field(field, self.as_number(place))
        unread = f"{field} IS NULL AND {cells.has_value(self.cell(place, meaning))}"
        self.refuse(place, unread, "is not a number", "A number such as 1,234 needs input.decimal.")

    def flag(self, name: str, blank: bool, otherwise: str = "NULL") -> None:
        """Add the yes or no column `name` as a field. `blank` is an empty cell's value, and `otherwise` SQL for the
        rest.
        """
        place = self.require(name)
        if self.is_boolean(place) and name not in self.role.settings.true_values:
            self.meanings[place] = name
            self.field(name, f"coalesce(typed{place}, {blank})")
            return
        cell = self.cell(place, name)
        if name in self.role.settings.true_values:
            self.field(name, cells.one_of(cell, self.role.settings.true_values[name]))
            return
        self.field(name, f"IF({cells.has_value(cell)}, coalesce({cells.flag(cell)}, {otherwise}), {blank})")
        advice = f"List the values that mean yes in input.{self.role.name}.true_values.{name}."
        self.refuse(place, f"{name} IS NULL", "is neither yes nor no", advice)

    def optional_flag(self, name: str, blank: bool) -> None:
        """As `flag`, where a table without the column counts as blank in every row."""
        if self.find(name) is None:
            self.field(name, str(blank))
        else:
            self.flag(name, blank)

    def conditions(self, key: str) -> list[str]:
        """For each column that the setting `key` names, SQL for whether it has one of the values listed there."""
        return [cells.one_like(self.cell(place), values) for place, _, values in self._listed(key)]

    def typed(self) -> DataFrame:
        """The source's rows with the cells and the fields added, ready for joins and then for `judge`."""
        texts = [f"{self._text(place)} AS cell{place}" for place in sorted(self._used)]
        cut = self.settings.max_cell_length + 1
        texts += [f"left({self._text(place)}, {cut}) AS cell{place}" for place in sorted(self._glanced - self._used)]
        fields = [f"{value} AS {name}" for name, value in self._fields.items()]
        return self.source.rows.selectExpr("*", *texts).selectExpr("*", *fields)

    def judge(self, typed: DataFrame, *columns: str) -> DataFrame:
        """Apply the rules to the `typed` rows, and select the SQL `columns` with three more.

        `outcome` is `KEPT` or a key of `outcomes`. `signs` has bits for what needs a closer look: see `SUSPECT`.
        `fault` is null unless the row is unreadable, and then has its `file`, the offending `value`, and the used
        columns as JSON in `row`. A malformed row's value is its `lines.fingerprint`.
        """
        limit = self.settings.max_cell_length
        for place in sorted(self._used):
            too_long = f"octet_length(raw{place}) > {limit} AND length(raw{place}) > {limit}"
            self.refuse(place, too_long, f"is longer than {limit:,} characters", "See input.max_cell_length.")
        ordered = sorted(self.outcomes.items(), key=lambda item: item[1].verdict)
        outcome = " ".join(f"WHEN {each.condition} THEN {code}" for code, each in ordered)
        faults = {code: each.value for code, each in ordered if each.value}
        value = " ".join(f"WHEN {code} THEN {text}" for code, text in faults.items())
        shown = sorted(self.meanings.keys() - self._personal)
        # In a malformed row, any cell after the first may have slipped in from a column that is not used.
        first = [place for place in shown if place == 0 and self.source.layout]
        row = f"IF(broken IS NULL, {self._as_json(shown)}, {self._as_json(first)})"
        fault = f"struct(file, left(CASE outcome {value} END, 1000) AS value, {row} AS row)"
        return typed.selectExpr("*", f"CASE {outcome} ELSE {KEPT} END AS outcome").selectExpr(
            *columns,
            "outcome",
            f"{self._signs()} AS signs",
            f"IF(outcome IN ({', '.join(map(str, faults))}), {fault}, NULL) AS fault",
        )

    def _text(self, place: int) -> str:
        return cells.text(f"raw{place}", self.settings.nulls)

    def _as_json(self, places: list[int]) -> str:
        pairs = ", ".join(f"{cells.literal(self.label(place))}, raw{place}" for place in places)
        return f"to_json(named_struct({pairs}))" if places else "'{}'"

    def _signs(self) -> str:
        signs = [f"IF(suspect, {SUSPECT}, 0)"]
        for index, (place, _, listed) in enumerate(self._ids):
            of_list = f"aggregate({listed}, 0, (found, one) -> found | {shape('one')})"
            shapes = f"coalesce({of_list}, 0)" if listed else shape(f"cell{place}")
            signs.append(f"shiftleft({shapes}, {_shift(index)})")
        return " | ".join(signs)

    def _add_filters(self) -> None:
        for key, negation in (("keep", "not "), ("drop", "")):
            for place, name, values in self._listed(key):
                if "learner_id" in self.role.required and place == self.find("learner_id"):
                    raise InputError("A row filter cannot name learner ids. List them in the input.opt_outs table.")
                condition = negation + cells.one_of(self.cell(place), values)
                listed = " or ".join(value or "blank" for value in values)
                if is_personal(self.role.name, name, values):
                    listed = f"in the {key} filter"
                self.rule(Outcome(Verdict.FILTERED, condition, f"{self.label(place)} is {negation}{listed}"))

    def _listed(self, key: str) -> Iterator[tuple[int, str, list[str]]]:
        """The place, name and values of each column in a setting such as `keep`."""
        for name, values in getattr(self.role.settings, key).items():
            if WITHHELD in values:
                raise InputError(
                    f"The values of the filter input.{self.role.name}.{key}.{name} could name people, so they were "
                    "not stored with the model. Give that filter again, with --config or --set."
                )
            self.meanings.setdefault(place := self.named(name), _FILTER)
            if is_personal(self.role.name, name, values):
                self._personal.add(place)
            yield place, name, values


def _shift(index: int) -> int:
    """Where the shapes of the table's `index`th column of ids start in `signs`."""
    return SUSPECT.bit_length() + index * len(Shape)
