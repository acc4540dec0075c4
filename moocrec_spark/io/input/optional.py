"""Lets one set of settings read exports that have more or fewer columns."""

from collections.abc import Sequence
from dataclasses import replace

from moocrec_spark.io.input.names import Role, places_of


def without_absent(role: Role, labels: Sequence[str]) -> tuple[Role, list[str]]:
    """The role without the settings that name an `optional` column which is not among `labels`, and those columns."""
    absent = [name for name in role.settings.optional if not places_of([name], labels)]
    if not absent:
        return role, []
    values = role.settings.model_dump()
    values["columns"] = {
        name: "" if label in absent and name not in role.required else label
        for name, label in values["columns"].items()
    }
    for key in role.settings.conditions():
        values[key] = {name: listed for name, listed in values[key].items() if name not in absent}
    for key in ("traits", "attributes", "ignore"):
        if values.get(key):
            values[key] = [name for name in values[key] if name not in absent]
    return replace(role, settings=role.settings.model_validate(values)), absent
