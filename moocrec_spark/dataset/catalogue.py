"""Every course that a run knows, numbered, with its traits, attributes and title words as arrays."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from moocrec_spark.core.arrays import Sparse, indicator
from moocrec_spark.io.tables import Course

# Thai, kana and Han are written without spaces, so pairs of characters stand in for words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The courses of a run. A course's number, which indexes every (courses,) array, is its position in `courses`.

    A trait is a categorical column, such as subject or level. An attribute is a numeric one, such as hours.
    """

    courses: list[Course]

    @staticmethod
    def build(
        table: list[Course] | None, logged: Iterable[str], seed: int, known: Sequence[Course] = ()
    ) -> "Catalogue":
        """Number the courses in the courses `table`, those `logged` in the interactions and those `known` to a model.

        The model's courses keep their numbers, so that its arrays still line up; the rest follow in the order of a hash
        of their ids. With a table, only its active courses may be recommended. Without one, the model's courses stay as
        active as they were, and every other logged course is active.
        """
        by_id = {course.id: course if table is None else replace(course, active=False) for course in known}
        by_id |= {course.id: course for course in table or []}
        by_id |= {id_: Course(id_, active=table is None) for id_ in logged if id_ not in by_id}
        first = [by_id.pop(course.id) for course in known]
        rest = sorted(by_id.values(), key=lambda course: hashlib.sha256(f"{seed}:{course.id}".encode()).digest())
        return Catalogue(first + rest)

    def __len__(self) -> int:
        return len(self.courses)

    @cached_property
    def ids(self) -> pa.Array:
        return pa.array([course.id for course in self.courses], pa.string())

    @cached_property
    def titles(self) -> pa.Array:
        return pa.array([course.title for course in self.courses], pa.string())

    @cached_property
    def names(self) -> list[str]:
        """Each course's display name: its title, or its id if it has none."""
        return [course.title or course.id for course in self.courses]

    @cached_property
    def active(self) -> np.ndarray:
        """(courses,): whether each course may be recommended."""
        return np.array([course.active for course in self.courses], bool)

    @cached_property
    def attribute_names(self) -> list[str]:
        return sorted({name for course in self.courses for name in course.attributes})

    def attributes(self, names: list[str]) -> np.ndarray:
        """The named numeric attributes, (courses, names), with NaN for a blank or an unknown name."""
        values = np.full((len(self), len(names)), np.nan)
        for place, name in enumerate(names):
            values[:, place] = self._attribute_columns.get(name, np.nan)
        return values

    @cached_property
    def _attribute_columns(self) -> dict[str, np.ndarray]:
        return {
            name: np.array([course.attributes.get(name, np.nan) for course in self.courses])
            for name in self.attribute_names
        }

    def trait(self, name: str) -> tuple[list[str], Sparse]:
        """The distinct values of one trait, commonest first, and their multi-hot matrix, (courses, values)."""
        cells = [course.traits.get(name, []) for course in self.courses]
        values = vocabulary(cells)
        return values, indicator(cells, values)

    @cached_property
    def trait_terms(self) -> list[list[str]]:
        """Each course's traits as strings such as "level: beginner"."""
        return [
            [f"{name}: {value}" for name, values in course.traits.items() for value in values]
            for course in self.courses
        ]

    @cached_property
    def content_terms(self) -> list[list[str]]:
        """Each course's traits and title words."""
        return [
            traits + words(course.title or "") for traits, course in zip(self.trait_terms, self.courses, strict=True)
        ]


def words(text: str) -> list[str]:
    """Split a title into case-folded words, or into character bigrams for scripts that use no spaces."""
    text = unicodedata.normalize("NFKC", text).casefold()
    pairs = [run[i : i + 2] for run in _UNSPACED.findall(text) for i in range(max(1, len(run) - 1))]
    # Split on what is not a letter, mark or digit: `\w` would break words at the vowel signs of Indic scripts.
    spaced = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in _UNSPACED.sub(" ", text))
    return pairs + spaced.split()


def vocabulary(cells: Iterable[Iterable[str]], min_count: int = 1, limit: int | None = None) -> list[str]:
    """Up to `limit` terms that occur in at least `min_count` of the cells, commonest first."""
    counts = Counter(term for cell in cells for term in set(cell))
    return sorted((term for term, n in counts.items() if n >= min_count), key=lambda term: (-counts[term], term))[
        :limit
    ]
