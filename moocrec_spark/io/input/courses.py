"""Reads the courses table onto the driver, and decides what each of its columns is."""

import re
from dataclasses import dataclass
from typing import cast

from pyspark.sql import DataFrame, SparkSession

from moocrec_spark.config.inputs import CoursesTable
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input import cells
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.dates import DateColumns
from moocrec_spark.io.input.names import ID_LABEL, Role
from moocrec_spark.io.input.reader import Reader
from moocrec_spark.io.input.reruns import Reruns
from moocrec_spark.io.input.terms import term_copies

_TRAITS = ("subject", "level", "language")
_KNOWN = ("course_id", "title", "description", "active", "prerequisites", "rerun_of", "opens", "closes", *_TRAITS)
_ONLY_IF_MAPPED = ("starts", "ends", "group", "code")  # under these names, a column could as well be a trait
_MAX_TRAIT_VALUES = 500  # a column with more is free text, and would swell the models' inputs


@dataclass(frozen=True)
class CourseRows:
    """The courses table as read, with its dates still as text, and the rule that folds a run's id into its course's."""

    rows: list[dict]
    traits: dict[int, str]
    attributes: dict[int, str]
    dates: DateColumns
    reruns: Reruns


def read_courses(spark: SparkSession, table: str | DataFrame, audit: Audit) -> CourseRows:
    """Read a path or DataFrame. `runs.fold_courses` makes the courses of its rows, once the log is read."""
    settings = audit.settings
    mapped = settings.courses.model_copy(
        update={"columns": dict.fromkeys(_ONLY_IF_MAPPED, "") | settings.courses.columns}
    )
    reader = audit.open(spark, table, Role("courses", ("course_id",), mapped))
    known = _known_fields(reader)
    dates = DateColumns(reader, ["opens", "starts"], ["closes", "ends"])
    named_traits, named_attributes, undecided = _sort_columns(reader, set(dates.places.values()))
    for place in named_attributes:
        reader.number(f"number{place}", place, "attribute")
    columns = [f"{cells.several(reader.cell(place))} AS values{place}" for place in named_traits]
    columns += [f"{cells.several(reader.glance(place))} AS values{place}" for place in undecided]
    columns += [f"{reader.as_number(place)} AS number{place}" for place in undecided]
    columns += [f"number{place}" for place in named_attributes]
    columns += [f"IF({cells.has_value(f'cell{place}')}, cell{place}, NULL) AS text{place}" for place in undecided]
    judged = reader.judge(reader.typed(), *known, *dates.names, *columns)
    rows = [row.asDict() for row in audit.collect(reader, judged, settings.max_courses, "See input.max_courses.")]
    audit.require_rows("courses")

    traits, attributes = dict(named_traits), dict(named_attributes)
    for place, name in undecided.items():
        if any(len(row[f"text{place}"] or "") > settings.max_cell_length for row in rows):
            continue
        if settings.courses.attributes is None and _is_attribute(reader, rows, place):
            attributes[place] = name
        elif settings.courses.traits is None and _is_trait(rows, place):
            traits[place] = name
    understood = audit.report("courses").columns
    understood.update({reader.label(place): "attribute" for place in attributes})
    understood.update({reader.label(place): f"trait {name}" for place, name in traits.items()})

    rerun_of = [(row["course_id"], row["rerun_of"]) for row in rows if row["rerun_of"]]
    if settings.courses.term_pattern:
        named = dict(rerun_of)
        rerun_of += term_copies([row for row in rows if row["course_id"] not in named], settings.courses.term_pattern)
    reruns = Reruns(settings.rerun_pattern, rerun_of, settings.id_rewrites)
    return CourseRows(rows, traits, attributes, dates, reruns)


def _known_fields(reader: Reader) -> list[str]:
    """Add the columns of fixed meaning to the reader, and return their fields' names."""
    reader.allow_only(*_KNOWN, *_ONLY_IF_MAPPED)
    reader.id("course_id")
    for name in ("title", "rerun_of", "prerequisites", "group", "code"):
        place = reader.find(name)
        cell = "CAST(NULL AS STRING)" if place is None else reader.cell(place, name)
        reader.field(name, cells.several(cell) if name == "prerequisites" else cell)
        if place is not None and name in ("rerun_of", "prerequisites"):
            reader.holds_ids(place, "course_id", several=name == "prerequisites")
    if reader.find("title") is not None:
        # A spreadsheet's last row would otherwise become a course, and be recommended as new.
        summing = cells.one_of("course_id", ["total", "totals", "grand total", "sum"])
        reader.refuse(reader.require("course_id"), f"{summing} AND title IS NULL", "marks a row of totals")
    reader.optional_flag("active", blank=True)
    reader.field("inactive", " OR ".join(reader.conditions("inactive")) or "false")
    return ["course_id", "title", "rerun_of", "prerequisites", "group", "code", "active", "inactive"]


def _sort_columns(reader: Reader, dates: set[int]) -> tuple[dict[int, str], dict[int, str], dict[int, str]]:
    """The traits, the attributes, and the columns whose values will decide. Each maps a column's place to its name."""
    settings = cast(CoursesTable, reader.role.settings)
    ignored = {reader.named(name) for name in settings.ignore}
    traits = {reader.named(name): _key(name) for name in settings.traits or []}
    traits |= {place: name for name in _TRAITS if (place := reader.find(name)) is not None and place not in ignored}
    attributes = {reader.named(name): _key(name) for name in settings.attributes or []}
    for place in dates:
        traits.pop(place, None)
        attributes.pop(place, None)
    if settings.traits is not None and settings.attributes is not None:
        return traits, attributes, {}
    decided = {
        *ignored,
        *traits,
        *attributes,
        *reader.meanings,
        *reader.role.locate("description", reader.source.labels),
    }
    others = {place: _key(label) for place, label in enumerate(reader.source.labels) if place not in decided}
    return traits, attributes, {place: name for place, name in others.items() if name and name not in _KNOWN}


def _key(label: str) -> str:
    return re.sub(r"[\W_]+", "_", label.casefold()).strip("_")


def _is_attribute(reader: Reader, rows: list[dict], place: int) -> bool:
    """Whether a column is numeric. Among prices, `Free` is set to 0. Any other words among numbers are refused."""
    label = reader.label(place)
    filled = [row for row in rows if row[f"text{place}"] is not None]
    if not filled or ID_LABEL.fullmatch(label) or reader.source.kinds[place] == "seconds":
        return False
    currencies = {sign for row in filled for sign in _currency_of(row[f"text{place}"], row[f"number{place}"])}
    if len(currencies) > 1:  # such prices cannot be compared
        return False
    for row in filled:
        if currencies and row[f"text{place}"].casefold() == "free":
            row[f"number{place}"] = 0.0
    words = [row[f"text{place}"] for row in filled if row[f"number{place}"] is None]
    doubtful = [word for word in words if re.fullmatch(r"[-+]?\d{1,3}[.,]\d{3}", word)]
    if words and len(words) - len(doubtful) <= (len(filled) - 1) / 2:
        raise InputError(
            f"{reader.source.name}: column {label!r} is numeric except in {len(words):,} of {len(filled):,} rows, such "
            f"as {min(words)[:100]!r}. Correct them, or add the value to input.nulls, or the column to "
            "input.courses.traits or input.courses.ignore. A number such as 1,234 needs input.decimal."
        )
    return not words


def _currency_of(text: str, number: float | None) -> list[str]:
    """The currency's sign or code if the text was read as a price, in a list; otherwise an empty list."""
    return [] if number is None else re.findall(r"[A-Z]{3}|[A-Z]*[^\w\s.,'%+-]", text)


def _is_trait(rows: list[dict], place: int) -> bool:
    """Whether a text column has few values, each in two courses on average: an unshared value links no courses."""
    values = [value for row in rows for value in row[f"values{place}"] or []]
    return 0 < len(set(values)) <= min(_MAX_TRAIT_VALUES, len(values) / 2)
