"""Cuts lists from scores, around any pinned courses, under the rules that hold within a list."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from moocrec_spark.core.arrays import Parts, Sparse, from_columns, parts, with_values
from moocrec_spark.core.compiled import compiled
from moocrec_spark.core.top import best
from moocrec_spark.dataset.eligibility import Eligibility
from moocrec_spark.models.scores import Scores

SPARE = 10
"""Where a rule may pass over some courses, this many more are ranked than the list has places."""


@dataclass(frozen=True)
class Selection:
    """Some learners' lists. Arrays are (learners, places), with the courses first and -1 where a list ends early."""

    picks: np.ndarray
    pin: np.ndarray
    """The column of the `pins` that a pick came from, or -1."""
    rounds: list[tuple[np.ndarray, Scores]]
    """The rows that were scored in each round, and their scores. The first round has them all."""
    round: np.ndarray
    """The round that chose each pick; 0 for a pinned one."""

    def read(self, value: Callable[[Scores, np.ndarray], np.ndarray]) -> np.ndarray:
        """`value(scores, picks)` for every pick, from the scores of the round that chose it."""
        picks = self.picks.clip(min=0)
        found = np.array(value(self.rounds[0][1], picks))
        for number, (rows, scores) in enumerate(self.rounds[1:], start=1):
            found[..., rows, :] = np.where(self.round[rows] == number, value(scores, picks[rows]), found[..., rows, :])
        return found


def select(
    score: Callable[[np.ndarray, np.ndarray], Scores],
    allowed: np.ndarray,
    rules: Eligibility,
    count: int,
    pins: tuple[np.ndarray, np.ndarray] | None = None,
) -> Selection:
    """Lists of `count` allowed courses, with no title twice and at most `rules.per_subject` of a subject.

    `score(rows, allowed)` scores those rows. If the rules pass over so many of a row's scored courses that its list is
    short, it is scored again without them, so that a model which ranks only some candidates can propose others.
    `pins` has courses (-1 for none) and their places from 0, each (learners, pins), the most important first.
    """
    cap, everyone = rules.settings.per_subject, np.arange(len(allowed))
    limited = [(groups, most) for groups, most in ((rules.titles, 1), (rules.subjects, cap)) if most and groups.nnz]
    groups = Sparse(sparse.hstack([Sparse((len(rules.ids), 0)), *(each for each, _ in limited)], format="csr"))
    limits = np.concatenate([np.zeros(0, int), *(np.full(each.shape[1], most) for each, most in limited)])
    picks, source = np.full((2, len(allowed), count), -1, np.int32)
    rounds, rows, remaining = [], everyone, allowed
    if pins is not None:
        courses = np.where(np.take_along_axis(allowed, pins[0].clip(min=0), axis=1), pins[0], np.int32(-1))
        _place(picks, source, everyone, courses, pins[1], -2, parts(groups), limits)
    while len(rows):
        rounds.append((rows, scores := score(rows, remaining)))
        width = count + (SPARE if limited else 0)
        ranked = _best(scores, remaining, rules, width)
        if cap:  # popular courses fill up a list only once the model has nothing else to propose
            backed = (ranked >= 0) & (scores.at(ranked.clip(min=0)) > 0)
            ranked[backed.any(axis=1, keepdims=True) & ~backed] = -1
        _place(picks, source, rows, ranked, np.zeros_like(ranked), len(rounds) - 1, parts(groups), limits)
        short = (picks[rows] < 0).any(axis=1) & (ranked[:, 0] >= 0) & bool(limited)
        rows, remaining, tried = rows[short], remaining[short], ranked[short]
        remaining[np.arange(len(rows))[:, None], np.where(tried >= 0, tried, tried[:, :1])] = False
        full = from_columns(picks[rows], np.ones(picks[rows].shape), len(rules.ids)) @ groups
        remaining[(with_values(full, full.data >= limits[full.indices]) @ groups.T).nonzero()] = False
    order = np.argsort(picks < 0, axis=1, kind="stable")  # a pin beyond the end of a short list moves up
    picks, source = np.take_along_axis(picks, order, axis=1), np.take_along_axis(source, order, axis=1)
    return Selection(picks, np.where(source < -1, -2 - source, -1), rounds, source.clip(min=0))


def _best(scores: Scores, allowed: np.ndarray, rules: Eligibility, count: int) -> np.ndarray:
    if (rules.appeal == 1).all():
        return scores.best(allowed, rules.order, count)
    values = scores.values
    weighed = (
        values * rules.appeal
        if isinstance(values, np.ndarray)
        else with_values(values, values.data * rules.appeal[values.indices])
    )
    return best(weighed, allowed, rules.order, count)


@compiled()
def _place(
    picks: np.ndarray,
    source: np.ndarray,
    rows: np.ndarray,
    courses: np.ndarray,
    places: np.ndarray,
    origin: int,
    groups: Parts,
    limits: np.ndarray,
) -> None:
    """Put each of a row's `courses` in the first free place from its own, unless it is listed or a group of it is full.

    `source` gets `origin`, or for pins, whose origin is negative, `origin` less the course's column.
    """
    starts, members, _ = groups
    used, listed = np.zeros(len(limits), np.int64), np.zeros(len(starts), np.bool_)
    for i, row in enumerate(rows):
        for course in picks[row]:
            if course >= 0:
                used[members[starts[course] : starts[course + 1]]] += 1
                listed[course] = True
        for j, course in enumerate(courses[i]):
            place, fits = places[i, j], course >= 0 and not listed[course]
            while place < picks.shape[1] and picks[row, place] >= 0:
                place += 1
            for cell in range(starts[course], starts[course + 1] if fits else 0):
                fits = fits and used[members[cell]] < limits[members[cell]]
            if fits and place < picks.shape[1]:
                picks[row, place], source[row, place], listed[course] = course, origin - j * (origin < 0), True
                for cell in range(starts[course], starts[course + 1]):
                    used[members[cell]] += 1
        for course in picks[row]:
            listed[course] = False
            for cell in range(starts[course], starts[course + 1] if course >= 0 else 0):
                used[members[cell]] = 0
