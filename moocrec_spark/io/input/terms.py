"""Recognises the copies that a platform makes of one course for each term."""

import re
from collections import defaultdict

_EDGES = " -_.,:;|/\u2013\u2014"


def without_term(text: str, pattern: str) -> str:
    """The text without the terms that `pattern` finds, nor the brackets and dashes that this leaves.

    A text that is nothing but a term is kept.
    """
    rest, found = re.subn(pattern, " ", text)
    rest = " ".join(re.sub(r"\(\s*\)|\[\s*\]", " ", rest).split()).strip(_EDGES)
    return rest if found and rest else text


def term_copies(rows: list[dict], pattern: str) -> list[tuple[str, str]]:
    """Pairs of a course's id and that of its first copy, from rows with a `course_id`, a `code` and a `title`.

    The first copy has the lowest id, so that a new term leaves the course's id as it was.
    """
    copies: dict[tuple[str, str], list[str]] = defaultdict(list)
    identities = {row["course_id"]: _identity(row, pattern) for row in sorted(rows, key=repr)}
    for course_id, identity in identities.items():
        if any(identity):
            copies[identity].append(course_id)
    firsts = {identity: min(ids, key=lambda each: (len(each), each)) for identity, ids in copies.items()}
    return [(each, firsts[identity]) for identity, ids in copies.items() for each in ids]


def _identity(row: dict, pattern: str) -> tuple[str, str]:
    """What the copies of a course share. A code without a digit, such as Introduction, needs the title beside it."""
    title, code = row["title"] or "", without_term(row["code"] or "", pattern)
    # A code that was made from the title can keep only the year of its term: Biology 2024, from Biology Fall 2024.
    years = {word for term in re.finditer(pattern, title) for word in term[0].split()}
    if set(code.split()) <= set(title.split()):
        code = " ".join(word for word in code.split() if word.strip("()[]") not in years)
    name = "" if re.search(r"\d", code) else without_term(title, pattern)
    return re.sub(r"[\s_.-]+", "", code.casefold()), name.casefold()
