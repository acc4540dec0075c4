"""Signals from the catalogue: courses that share traits or title words with the learner's."""

from functools import lru_cache

import numpy as np

from moocrec_spark.core.arrays import Sparse, indicator, strongest_first, unit_rows, with_values
from moocrec_spark.dataset.catalogue import Catalogue, vocabulary
from moocrec_spark.models.contract import Context
from moocrec_spark.models.links import Links, nearest_rows
from moocrec_spark.models.scores import Cause

MAX_COURSES_PER_TERM = 2000
"""A commoner term is ignored: it says little, and would make the product of the terms' matrix dense."""


def like_the_last(context: Context) -> Links:
    """Similarity to the learner's last course."""
    similarity = content_similarity(context.log.catalogue)
    return Links(similarity, decay=0, cause=Cause.SIMILAR)


def alike(context: Context) -> Links:
    """Similarity to the learner's recent courses."""
    similarity = content_similarity(context.log.catalogue)
    return Links(similarity, decay=0.7, cause=Cause.SIMILAR)


@lru_cache(maxsize=1)  # both signals ask for it, in training and again in scoring
def content_similarity(catalogue: Catalogue) -> Sparse:
    """(courses, courses): the TF-IDF cosine of two courses' traits and title words."""
    terms = indicator(catalogue.content_terms, vocabulary(catalogue.content_terms))
    courses = terms.sum(axis=0)
    rarity = np.log(len(catalogue) / courses) * (courses <= MAX_COURSES_PER_TERM)
    weighted = with_values(terms, rarity[terms.indices]).copy()
    weighted.eliminate_zeros()
    return strongest_first(nearest_rows(unit_rows(weighted, 2)))
