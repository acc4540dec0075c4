"""SQL that turns a cell's text into a value, or into null when it cannot.

These are strings because building a Column costs several round trips to the JVM for each function in it.
None of them depends on the session's ANSI setting.
"""

import re
from collections.abc import Iterable

_YES = ["1", "1.0", "true", "t", "yes", "y"]
_NO = ["0", "0.0", "false", "f", "no", "n"]
_NO_VALUE = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "-"]


def literal(text: str) -> str:
    """Written in hex where needed, so that no parser setting can change what a quote or backslash means."""
    return f"'{text}'" if re.fullmatch(r"[\w .,:/-]*", text) else f"CAST(X'{text.encode().hex()}' AS STRING)"


def among(value: str, options: Iterable[str]) -> str:
    listed = ", ".join(map(literal, options))
    return f"{value} IN ({listed})" if listed else "false"


def matches(cell: str, pattern: str) -> str:
    return f"{cell} RLIKE {literal(f'^(?:{pattern})$')}"


def replaced(cell: str, pattern: str, replacement: str) -> str:
    return f"regexp_replace({cell}, {literal(pattern)}, {literal(replacement)})"


def text(cell: str, nulls: list[str]) -> str:
    return f"IF({among(f'trim({cell})', ['', *nulls])}, NULL, trim({cell}))"


def has_value(cell: str) -> str:
    """`NA` can be an id or a region, but in place of a number or a time it only ever means a blank."""
    return f"NOT {among(f'lower({cell})', _NO_VALUE)}"


def number(cell: str, decimal: str | None, usual: str) -> str:
    """Either decimal mark is read unless one is set. In 1,234 or 1.234, only the `usual` mark is believed."""
    # Most numbers are only digits, and skip the slower patterns.
    digits = f"WHEN {matches(cell, '[0-9]{1,18}')} THEN CAST({cell} AS DOUBLE)"
    if decimal:
        return f"CASE {digits} {_number_branch(cell, decimal)} END"
    other = "," if usual == "." else "."
    doubtful = matches(cell, rf"[-+]?[1-9]\d?\d?[{other}]\d\d\d")
    return f"CASE {digits} WHEN {doubtful} THEN NULL {_number_branch(cell, usual)} {_number_branch(cell, other)} END"


def _number_branch(cell: str, mark: str) -> str:
    grouping = ("," if mark == "." else ".") + " '\u00a0\u202f"
    whole = rf"(\d+|[1-9]\d?\d?([{grouping}]\d\d\d)+)"
    shape = rf"[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d\d?)?[ \u00a0\u202f]?%?"
    digits = f"translate({cell}, {literal(mark + grouping + '%')}, '.')"
    return f"WHEN {matches(cell, shape)} THEN try_cast({digits} AS DOUBLE)"


def flag(cell: str) -> str:
    lower = f"lower({cell})"
    return f"CASE WHEN {among(lower, _YES)} THEN true WHEN {among(lower, _NO)} THEN false END"


def one_of(cell: str, options: list[str]) -> str:
    """Without regard to case. A blank cell equals the empty string."""
    listed = ", ".join(_lowered(literal(option)) for option in options)
    return _lowered(f"coalesce({cell}, '')") + f" IN ({listed})" if listed else "false"


def _lowered(text: str) -> str:
    """Spark may lower by the JVM's locale, and a Turkish one would take the dot from I."""
    return f"lower(replace({text}, 'I', 'i'))"


def several(cell: str) -> str:
    """The sorted distinct values of `a|b`, `['a', 'b']` or a JSON array."""
    listed = f"IF(startswith({cell}, '['), from_json({cell}, 'array<string>'), NULL)"
    parts = f"transform(coalesce({listed}, split({cell}, '[|]')), part -> trim(part))"
    return f"array_sort(array_distinct(filter({parts}, part -> part != '')))"
