"""SQL that turns a cell's text into a value, or into null when it cannot.

These are strings because building a Column costs several round trips to the JVM for each function in it.
None of them depends on the session's ANSI setting.
"""

import re
from collections.abc import Iterable

_YES = ["1", "1.0", "true", "t", "yes", "y"]
_NO = ["0", "0.0", "false", "f", "no", "n"]
_NO_VALUE = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "-"]
_CURRENCY = r"([A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CAD|AUD|CHF|INR|CNY|JPY|BRL)"


def literal(text: str) -> str:
    """SQL for a string constant, in hex where needed so that no setting changes what a quote or backslash means."""
    return f"'{text}'" if re.fullmatch(r"[\w .,:/-]*", text) else f"CAST(X'{text.encode().hex()}' AS STRING)"


def among(value: str, options: Iterable[str]) -> str:
    """SQL for whether `value` is exactly one of the options."""
    listed = ", ".join(map(literal, options))
    return f"{value} IN ({listed})" if listed else "false"


def matches(cell: str, pattern: str) -> str:
    """SQL for whether the whole cell matches a Java regular expression."""
    return f"{cell} RLIKE {literal(f'^(?:{pattern})$')}"


def replaced(cell: str, pattern: str, replacement: str) -> str:
    """SQL for the cell with every match of a Java regular expression replaced."""
    return f"regexp_replace({cell}, {literal(pattern)}, {literal(replacement)})"


def text(cell: str, nulls: list[str]) -> str:
    """SQL for the trimmed cell; null when it is empty or one of `nulls`."""
    return f"IF({among(f'trim({cell})', ['', *nulls])}, NULL, trim({cell}))"


def has_value(cell: str) -> str:
    """SQL for whether a number, time or flag is filled in. `NA` is a blank there, though it can be an id."""
    return f"NOT {among(f'lower({cell})', _NO_VALUE)}"


def number(cell: str, decimal: str | None, usual: str) -> str:
    """SQL for the cell as a double; null when it is not a number.

    `decimal` is the decimal mark, or None to read either. A number such as 1,234, whose mark could also group
    thousands, is then read only if that mark is the `usual` one.
    """
    # Most numbers are only digits, and skip the slower patterns.
    digits = f"WHEN {matches(cell, '[0-9]{1,18}')} THEN CAST({cell} AS DOUBLE)"
    price = _price_branch(cell)
    if decimal:
        return f"CASE {digits} {_number_branch(cell, decimal)} {price} END"
    other = "," if usual == "." else "."
    doubtful = matches(cell, rf"[-+]?[1-9]\d?\d?[{other}]\d\d\d")
    either = f"{_number_branch(cell, usual)} {_number_branch(cell, other)}"
    return f"CASE {digits} WHEN {doubtful} THEN NULL {either} {price} END"


def _price_branch(cell: str) -> str:
    """A price has at most two decimals, so a mark before three digits groups thousands, whichever it is."""
    space = r"[ \u00a0\u202f]"
    amount = rf"(\d+|[1-9]\d?\d?(([.,']|{space})\d\d\d)+)([.,]\d\d?)?"
    digits = replaced(cell, r"[^\d.,]|[.,](?=\d\d\d)", "")
    shape = f"{_CURRENCY}{space}?{amount}|{amount}{space}?{_CURRENCY}"
    return f"WHEN {matches(cell, shape)} THEN try_cast(replace({digits}, ',', '.') AS DOUBLE)"


def _number_branch(cell: str, mark: str) -> str:
    grouping = ("," if mark == "." else ".") + " '\u00a0\u202f"
    whole = rf"(\d+|[1-9]\d?\d?([{grouping}]\d\d\d)+)"
    shape = rf"[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d\d?)?[ \u00a0\u202f]?%?"
    digits = f"translate({cell}, {literal(mark + grouping + '%')}, '.')"
    return f"WHEN {matches(cell, shape)} THEN try_cast({digits} AS DOUBLE)"


def flag(cell: str) -> str:
    """SQL for a yes or no as a boolean; null for any other text."""
    lower = f"lower({cell})"
    return f"CASE WHEN {among(lower, _YES)} THEN true WHEN {among(lower, _NO)} THEN false END"


def one_of(cell: str, options: list[str]) -> str:
    """SQL for whether the cell is one of the options, in any case. A blank cell equals the empty string."""
    listed = ", ".join(_lowered(literal(option)) for option in options)
    return _lowered(f"coalesce({cell}, '')") + f" IN ({listed})" if listed else "false"


def one_like(cell: str, options: list[str]) -> str:
    """As `one_of`, where an option that ends in * stands for any text that starts so."""
    lowered = _lowered(f"coalesce({cell}, '')")
    starts = [f"startswith({lowered}, {_lowered(literal(option[:-1]))})" for option in options if option.endswith("*")]
    return f"({' OR '.join([one_of(cell, options), *starts])})"


def _lowered(text: str) -> str:
    """Spark may lower by the JVM's locale, and a Turkish one would take the dot from I."""
    return f"lower(replace({text}, 'I', 'i'))"


def several(cell: str) -> str:
    """SQL for the sorted array of the distinct values in `a|b`, `['a', 'b']` or a JSON array."""
    single = f"IF({cell} IS NULL, NULL, array(trim({cell})))"
    listed = f"IF(startswith({cell}, '['), from_json({cell}, 'array<string>'), NULL)"
    parts = f"transform(coalesce({listed}, split({cell}, '[|]')), part -> trim(part))"
    values = f"array_sort(array_distinct(filter({parts}, part -> part != '')))"
    # Most cells hold one value, and skip those slow functions.
    return f"IF(trim({cell}) = '' OR contains({cell}, '|') OR startswith({cell}, '['), {values}, {single})"
