"""Matches moocrec's column names with a table's own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from moocrec_spark.config.inputs import Table
from moocrec_spark.core.errors import InputError

ID_LABEL = re.compile(r"(?i:(.*[\W_])?id|index|unnamed.*)|.*[a-z](Id|ID)|")
"""The label of a column of ids or row numbers, whose values look like numbers but measure nothing."""

# A column is found by moocrec's name for it; failing that by its second name; failing that by the only alias present.
_SECOND_NAMES = {"learner_id": "user_id", "course_id": "item_id", "timestamp": "created_at", "title": "name"}
_ALIASES = {
    "learner_id": "student_id member_id employee_id person_id participant_id student_number learner student user",
    "course_id": "course_key course_code class_id course",
    "timestamp": (
        "enrolled_at enrolled_on enrolled_date date_enrolled time_enrolled enrol_date enroll_date enrol_time "
        "enroll_time enrolment_date enrollment_date enrolment_time enrollment_time registered_at registration_date "
        "created created_on created_date date_created time_created event_time event_date date time date_time ts"
    ),
    "position": "sequence sequence_number seq",
    "rating": "stars star_rating user_rating",
    "completed": "is_completed completed_at completed_on completed_date completion_date date_completed time_completed",
    "assigned": "is_assigned was_assigned",
    "dropped": (
        "is_dropped dropped_at dropped_on dropped_date date_dropped drop_date withdrawn is_withdrawn withdrawn_at "
        "withdrawal_date unenrolled unenrolled_at"
    ),
    "opens": "opens_at opens_on enrolment_opens enrollment_opens",
    "closes": "closes_at closes_on enrolment_closes enrollment_closes",
    "starts": "start starts_at starts_on start_date",
    "ends": "end ends_at ends_on end_date",
    "title": "course_name course_title display_name full_name item_name",
    "description": "course_description",
    "active": "is_active is_published",
    "prerequisites": "prerequisite_ids prereqs",
    "job": "job_title occupation",
    "company": "company_id company_name employer organisation organization",
    "opted_out": "opt_out is_opted_out has_opted_out",
}
_OWN_IDS = {"courses": "course_id", "learners": "learner_id"}
"""The tables in which a bare `id` is an alias. In the others it numbers the rows."""


def plain(label: str) -> str:
    """The label without case, spaces and punctuation: what `Learner ID`, `learnerId` and `learner_id` share."""
    return re.sub(r"[\W_]+", "", label.casefold())


@cache
def _plain_aliases(name: str) -> frozenset[str]:
    return frozenset(map(plain, _ALIASES.get(name, "").split()))


def places_of(names: Sequence[str], labels: Sequence[str]) -> list[int]:
    """The indexes in `labels` of the first name that is there. `value.user_id` also finds a flattened `user_id`."""
    for name in (*names, *(name.rpartition(".")[2] for name in names)):
        if places := [place for place, label in enumerate(labels) if plain(label) == plain(name)]:
            return places
    return []


@dataclass(frozen=True)
class Role:
    """What a table is for: its name in messages and settings, and the columns that it must have."""

    name: str
    required: tuple[str, ...]
    settings: Table

    @property
    def configurable(self) -> bool:
        """Whether the table has a section of settings. The rule tables have none."""
        return self.name in ("interactions", "courses", "learners", "lookup", "groups")

    def locate(self, name: str, labels: Sequence[str], aliases: bool = True) -> list[int]:
        """The places of the columns that could be `name`. There are several if a label repeats, or two are aliases.

        A name that the settings map to "" has none.
        """
        if (mapped := self.settings.columns.get(name)) is not None:
            return places_of([mapped], labels) if mapped else []
        taken = {plain(label) for label in self.settings.columns.values()}
        names = [each for each in (name, _SECOND_NAMES.get(name, name)) if plain(each) not in taken]
        if (places := places_of(names, labels)) or not aliases:
            return places
        known = _plain_aliases(name) | ({"id"} if _OWN_IDS.get(self.name) == name else set())
        return [place for place, label in enumerate(labels) if plain(label) in known and plain(label) not in taken]

    def lacking(self, labels: Sequence[str]) -> list[str]:
        """The required columns that a header does not have."""
        return [name for name in self.required if not self.locate(name, labels)]

    def missing_column(self, source: str, name: str, labels: Sequence[str]) -> InputError:
        """The error for a table, called `source`, whose header `labels` lacks the column `name`."""
        # In a file without a header these are someone's values, so addresses and hashes are not shown.
        has = ", ".join("..." if re.search(r"@|\$\w|\w{32}", label) else label[:40] for label in labels[:40])
        message = f"{source} has no column {self.settings.columns.get(name) or name!r}. Its columns are: {has}."
        if name in self.required and self.configurable:
            message += f" Name the right one with input.{self.name}.columns.{name}."
        return InputError(message)

    def ambiguous_column(self, source: str, name: str, candidates: Sequence[str]) -> InputError:
        """The error for a table, called `source`, in which each of the labels `candidates` could be `name`."""
        if len(set(map(plain, candidates))) == 1:
            return InputError(f"{source} has {len(candidates)} columns named {candidates[0]!r}.")
        advice = f"Choose one with input.{self.name}.columns.{name}" if self.configurable else f"Rename one to {name}"
        neither = "" if name in self.required else ', or set that to "" for neither'
        return InputError(
            f"In {source}, {' and '.join(map(repr, candidates))} could each be {name}. {advice}{neither}."
        )
