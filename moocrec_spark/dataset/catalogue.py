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

from moocrec_spark.core.arrays import Sparse, indicator, unit_rows, with_values
from moocrec_spark.io.tables import Course, Run

# Thai, kana and Han are written without spaces, so pairs of characters stand in for words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The courses of a run. A course's number, which indexes every (courses,) array, is its position in `courses`.

    A trait is a categorical column, such as subject or level. An attribute is a numeric one, such as hours.
    """

    courses: list[Course]

    @staticmethod
    def build(table: list[Course] | None, logged: Iterable[str], seed: int, known: Sequence[Course] = ()) -> Catalogue:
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
        return [traits + title for traits, title in zip(self.trait_terms, self._words, strict=True)]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each id's place in the catalogue."""
        return {course.id: number for number, course in enumerate(self.courses)}

    @cached_property
    def title_vectors(self) -> Sparse:
        """(courses, words): unit rows of the title words that say what a course is about."""
        return _rarity_vectors(self._topic_words)

    @cached_property
    def topics(self) -> Sparse:
        """(courses, terms): like `title_vectors`, with the subjects as further terms."""
        subjects = [[f"subject: {name}" for name in course.traits.get("subject", [])] for course in self.courses]
        return _rarity_vectors([names + topic for names, topic in zip(subjects, self._topic_words, strict=True)])

    @cached_property
    def repeated_titles(self) -> Sparse:
        """(courses, repeated titles): courses with one title, and the same subjects, level and language.

        A title such as "Introduction" names no topic, and so may well belong to two real courses.
        """
        keys = [
            [
                repr(
                    [
                        " ".join(unicodedata.normalize("NFKC", course.title).casefold().split()),
                        *map(course.traits.get, ("subject", "level", "language")),
                    ]
                )
            ]
            if course.title and topic
            else []
            for course, topic in zip(self.courses, self._topic_words, strict=True)
        ]
        return indicator(keys, vocabulary(keys, min_count=2))

    @cached_property
    def _words(self) -> list[list[str]]:
        return [words(course.title or "") for course in self.courses]

    @cached_property
    def _topic_words(self) -> list[list[str]]:
        return [[word for word in title if word not in GENERIC_WORDS and not word.isdigit()] for title in self._words]

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
        """Every run's course, opening time, closing time and id, in the order of opening."""
        runs = sorted(
            (run.opens or -np.inf, run.id, run.closes or np.inf, number)
            for number, course in enumerate(self.courses)
            for run in course.runs or [Run(course.id)]
        )
        opens, ids, closes, courses = zip(*runs, strict=True)
        return np.array(courses), np.array(opens), np.array(closes), list(ids)

    @cached_property
    def first_opened(self) -> np.ndarray:
        """(courses,): when each one's first run opens; minus infinity if that is not known."""
        courses, opens, *_ = self._runs
        np.minimum.at(first := np.full(len(self), np.inf), courses, opens)
        return first

    def open_runs(self, present: float) -> np.ndarray:
        """(courses,): the place of each one's latest run that can be joined at this time; -1 if it has none."""
        courses, opens, closes, _ = self._runs
        joinable = np.flatnonzero((opens <= present) & (present < closes))
        np.maximum.at(latest := np.full(len(self), -1), courses[joinable], joinable)
        return latest

    def run_ids(self, present: float) -> pa.Array:
        """(courses,): the id of the run to join at this time; null if there is none."""
        places = self.open_runs(present)
        return pa.array(self._runs[3], pa.string()).take(pa.array(places, mask=places < 0))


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


GENERIC_WORDS = frozenset(
    words(
        "a an and for from in of on the to with your how what using use part level course class module lesson unit "
        "introduction intro introductory basic basics fundamentals foundations essentials principles overview beginner "
        "beginners intermediate advanced getting started understanding learn learning applied practical i ii iii iv "
        "à au aux d de des du en et l la le les pour un une initiation bases cours avancé niveau partie "
        "al con del el los las para y introducción básico curso avanzado fundamentos introdução "
        "das der die für und zu zur einführung grundlagen kurs teil 导论 概论 基础 原理 入门 上 下 一 二 三"
    )
)
"""Words that say nothing of what a course is about. Titles that share only these are not alike."""


def _rarity_vectors(cells: list[list[str]]) -> Sparse:
    """(cells, terms): unit rows, in which the rarer terms count more."""
    found = indicator(cells, vocabulary(cells))
    return unit_rows(with_values(found, np.log1p(len(cells) / found.sum(axis=0))[found.indices]), 2)
