"""Settings that say how the input tables are read."""

# ruff: noqa: RUF012 (pydantic copies mutable defaults)

import codecs
import re
from datetime import UTC, date, datetime
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field, field_validator

from moocrec_spark.config.base import Section
from moocrec_spark.config.databases import Jdbc
from moocrec_spark.config.personal import WITHHELD, is_personal

RULE_TABLES = {
    **{name: f"input.{name}" for name in ("exclusions", "visibility", "opt_outs", "promotions", "shown")},
    **{name: f"input.{name}.path" for name in ("lookup", "groups")},
}
"""The tables that the settings name, each with its setting."""


def _as_text(value: object) -> object:
    """TOML gives `0`, `true` and `2024-03-01` types of their own, but cells are compared as text."""
    return str(value) if isinstance(value, int | date) else value


Text = Annotated[str, BeforeValidator(_as_text)]


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None


class Table(Section):
    """How one table's columns and rows are understood."""

    columns: dict[str, str] = {}
    """moocrec's name for a column, and the table's own: `learner_id = "userid"`. `""` means that it has none."""
    keep: dict[str, list[Text]] = {}
    """Only rows with one of these values in each of these columns count."""
    drop: dict[str, list[Text]] = {}
    """Rows with one of these values in any of these columns do not count."""
    true_values: dict[str, list[Text]] = {}
    """For a yes or no column, such as `completed` or `dropped`: the values that mean yes. All others then mean no."""
    optional: list[str] = []
    """The table's own names of columns that it may lack. The settings that name a missing one are skipped."""
    tsv_quotes: bool = True
    """Whether double quotes enclose cells in a tab-separated file: so in spreadsheets, not so in database dumps."""
    encoding: Literal["utf-8", "utf-16", "windows-1252", "iso-8859-1"] = "utf-8"
    """The encoding of CSV and TSV files. It is never guessed."""

    @classmethod
    def conditions(cls) -> list[str]:
        """The names of the settings that list values for some of the table's columns."""
        return [name for name in ("keep", "drop", "inactive", "joinable") if name in cls.model_fields]

    @field_validator("encoding", mode="before")
    @classmethod
    def _usual_name(cls, value: object) -> object:
        """So that `UTF8`, `cp1252` and `latin-1` work too."""
        try:
            name = codecs.lookup(str(value)).name
        except LookupError:
            return value
        return {"cp1252": "windows-1252", "iso8859-1": "iso-8859-1"}.get(name, name)


class CoursesTable(Table):
    """How the courses table is understood."""

    traits: list[str] | None = None
    """The traits besides subject, level and language. By default, text columns with few distinct values."""
    attributes: list[str] | None = None
    """The numeric attributes. By default, numeric columns that are not ids."""
    ignore: list[str] = []
    """Columns that are neither traits nor attributes."""
    inactive: dict[str, list[Text]] = {}
    """Rows with one of these values in any of these columns are not active. `abc*` is anything that starts with abc."""
    html_titles: bool = False
    """Whether titles and the subjects of groups are HTML, perhaps with translations, to be made plain text."""
    title_language: str = "en"
    """With `html_titles`, the translation to keep. A title that lacks it keeps its first."""
    term_pattern: str | None = None
    """A regular expression for a term in a title or `code`. Courses that differ only in their term are runs of one."""

    @field_validator("term_pattern")
    @classmethod
    def _is_pattern(cls, value: str | None) -> str | None:
        _compiled(value or "")
        return value


class Lookup(Table):
    """A table that turns the log's `course_id` into the real one. Its columns are `key` and `course_id`."""

    path: str | None = None
    """Where the table is. It is needed once `columns` is set."""
    joinable: dict[str, list[Text]] = {}
    """Only a course with a row that has one of these values in each of these columns is active. `*` is anything."""


class Groups(Table):
    """A table of terms or categories. Its columns are `key`, and any of `subject`, `opens` and `closes`."""

    path: str | None = None
    """Where the table is. The courses name their key in the column that `input.courses.columns.group` gives."""


class Input(Section):
    """How the input tables are read."""

    interactions: Table = Table()
    courses: CoursesTable = CoursesTable()
    learners: Table = Table()
    lookup: Lookup = Lookup()
    groups: Groups = Groups()
    jdbc: Jdbc = Jdbc()

    as_of: Text | None = None
    """The present. Only earlier events count. A date means its start, in UTC."""
    learner_categories: list[str] = []
    """Further columns of the learners table that the network sees, one-hot."""
    learner_numbers: list[str] = []
    """Further columns of the learners table that the network sees, as numbers."""

    exclusions: str | None = None
    """A table of `learner_id` and `course_id`: courses never to recommend to that learner."""
    visibility: str | None = None
    """A table of `company` and `course_id`: the only courses that a listed company may see."""
    opt_outs: str | None = None
    """A table of `learner_id`: learners who are in neither the model nor the output."""
    promotions: str | None = None
    """A table of `course_id` and `rank`, and perhaps `job`, `company`, `starts`, `ends` and `reason`: what to pin."""
    shown: str | None = None
    """A table of `learner_id`, `course_id` and `timestamp`: what learners were shown or sent."""
    rerun_pattern: str | None = None
    """A regular expression whose first group is the part of a course id that all its runs share."""
    id_rewrites: list[list[str]] = []
    """Pairs of a regular expression and its replacement, with `$1` for a group, applied before `rerun_pattern`."""

    nulls: list[Text] = ["NULL", "\\N", "N/A"]
    """Cells that count as blank."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Only needed for numbers such as 1,234 that could be read both ways."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read 03/04/2024. Only needed when no date in the column shows which."""
    time_format: str | None = None
    """A Spark datetime pattern without a zone, such as `yyyyMMdd HHmm`, for times in any other form."""
    time_zone: str = "UTC"
    """The zone of times that are written without one, such as `Europe/Paris`."""
    stray_gap_days: int = Field(default=60, ge=31)
    """The last 1% of events count as misdated when they follow a silence of this length."""

    tolerated_share: float = Field(default=0.0, ge=0, lt=1)
    """The share of a table's rows that may be unreadable. They are left out, and written out with their reasons."""
    min_overlap: float = Field(default=0.2, ge=0, le=1)
    """The share of the smaller table's ids that two tables must have in common."""
    verify_ids: bool = True
    """Stop on ids that pandas or a spreadsheet evidently changed: `2.024E+11`, or `101.0` beside `101`."""
    max_courses: int = Field(default=200_000, ge=1)
    """The most courses in the log or the courses table. The catalogue has to fit in every executor's memory."""
    max_cell_length: int = Field(default=100_000, ge=1)
    """The most characters in a cell that is used."""

    def paths(self) -> list[str]:
        """The input paths that these settings name."""
        named = (self.lookup.path, self.exclusions, self.visibility, self.opt_outs, self.promotions, self.shown)
        return [path for path in (*named, self.groups.path) if path]

    def shareable(self) -> Input:
        """These settings for storing or showing, without the values of any row filter that could name a person.

        `read_tables` refuses such a filter until it is given again, so no row that it left out can come back.
        """
        values = self.model_dump()
        for table in ("interactions", "courses", "learners", "lookup", "groups"):
            for filters in (values[table][key] for key in getattr(self, table).conditions()):
                filters |= {name: [WITHHELD] for name, listed in filters.items() if is_personal(table, name, listed)}
        return Input.model_validate(values)

    def as_of_seconds(self) -> float | None:
        """`as_of` as a Unix time."""
        if self.as_of is None:
            return None
        moment = datetime.fromisoformat(self.as_of)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

    @field_validator("as_of")
    @classmethod
    def _is_iso_time(cls, value: str | None) -> str | None:
        try:
            return value if value is None or datetime.fromisoformat(value) else None
        except ValueError:
            raise ValueError(f"{value!r} is not a time like 2024-03-01 or 2024-03-01T18:00:00+01:00") from None

    @field_validator("time_zone")
    @classmethod
    def _is_zone(cls, value: str) -> str:
        if value != "UTC" and value not in available_timezones():
            raise ValueError(f"{value!r} is not a time zone like UTC or Europe/Paris")
        return value

    @field_validator("rerun_pattern")
    @classmethod
    def _has_group(cls, value: str | None) -> str | None:
        if value is not None and not _compiled(value).groups:
            raise ValueError("it needs a group, in parentheses, around the part that all runs share")
        return value

    @field_validator("id_rewrites")
    @classmethod
    def _are_pairs(cls, value: list[list[str]]) -> list[list[str]]:
        for pair in value:
            if len(pair) != 2:
                raise ValueError("each must be a pair: a regular expression and its replacement")
            # Python and Spark both apply the replacement, and agree on only these.
            if not re.fullmatch(rf"([^$\\]|\$[0-{min(_compiled(pair[0]).groups, 9)}](?!\d))*", pair[1]):
                raise ValueError(f"{pair[1]!r} may hold no backslash, and $ only before the number of a group")
        return value
