"""Matches moocrec's column names with a table's own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from moocrec_spark.config.inputs import Table
from moocrec_spark.core.errors import InputError

_ALIASES = {"learner_id": ["user_id"], "course_id": ["item_id"], "timestamp": ["created_at"], "title": ["name"]}


def plain(label: str) -> str:
    """The label without case, spaces and punctuation: what `Learner ID`, `learnerId` and `learner_id` share."""
    return re.sub(r"[\W_]+", "", label.casefold())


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
        return self.name in ("interactions", "courses", "learners", "lookup")

    def locate(self, name: str, labels: Sequence[str]) -> list[int]:
        """The places of the columns that could be `name`: more than one only when a label repeats."""
        mapped = self.settings.columns.get(name)
        taken = {plain(label) for label in self.settings.columns.values()}
        unmapped = [each for each in (name, *_ALIASES.get(name, [])) if plain(each) not in taken]
        return places_of([mapped] if mapped else unmapped, labels)

    def lacking(self, labels: Sequence[str]) -> list[str]:
        """The required columns that a header does not have."""
        return [name for name in self.required if not self.locate(name, labels)]

    def missing_column(self, source: str, name: str, labels: Sequence[str]) -> InputError:
        """The error for a table, called `source`, whose header `labels` lacks the column `name`."""
        has = ", ".join(label[:40] for label in labels[:40])
        message = f"{source} has no column {self.settings.columns.get(name, name)!r}. Its columns are: {has}."
        if name in self.required and self.configurable:
            message += f" Name the right one with input.{self.name}.columns.{name}."
        return InputError(message)
