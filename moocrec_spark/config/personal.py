"""Which row filters could name a person, so that their values are kept out of the model and the report.

A hash would not do: anyone with a list of addresses could tell which are filtered. Nor can a name be told from any
other word, so a filter counts as personal unless it evidently is not.
"""

import re
from collections.abc import Sequence

WITHHELD = "<withheld>"
"""Stands in for the values of such a filter."""

_HARMLESS_VALUE = re.compile(r"[01]?|true|false|t|f|yes|no|y|n|guest|admin", re.IGNORECASE)
_GROUP_COLUMN = re.compile(
    r"(role|status|state|type|kind|mode|method|format|source|action|event|verb|level|tier|plan|track|category|subject"
    r"|group|cohort|segment|department|company|organi[sz]ation|org|job|country|region|language|lang|locale|year|term"
    r"|course|item|enrol)s?(id|code|name)?$"
)
_PERSON_COLUMN = re.compile(r"user|owner|author|teacher|instructor|creator|contact|phone|by$")


def is_personal(table: str, column: str, values: Sequence[str]) -> bool:
    """Whether a filter of `values` on a `column` of the interactions, courses, learners or lookup could name anyone."""
    if all(_HARMLESS_VALUE.fullmatch(value) for value in values):
        return False
    if any("@" in value for value in values):
        return True
    name = re.sub(r"[\W_]+", "", column.casefold())
    if _GROUP_COLUMN.search(name):
        return False
    return table in ("interactions", "learners") or bool(_PERSON_COLUMN.search(name))
