import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from moocrec_spark.core.arrays import Sparse, strongest, strongest_first
from moocrec_spark.core.picks import dots_at, largest_terms, product, product_at, values_at
from moocrec_spark.core.top import best


@given(st.integers(0, 999), st.integers(1, 200), st.integers(1, 30), st.floats(0, 1))
def test_best_equals_a_full_sort(seed, courses, count, density):
    random = np.random.default_rng(seed)
    values = random.integers(-2, 9, (4, courses)) * (random.random((4, courses)) < density)
    allowed, order = random.random(values.shape) < 0.8, random.permutation(courses)
    found = best(values, allowed, order, count)
    assert best(Sparse(values), allowed, order, count).tolist() == found.tolist()
    assert values_at(Sparse(values), found).tolist() == values_at(values, found).tolist()
    for row, picks in enumerate(found):
        ranked = sorted((course for course in order if allowed[row, course]), key=lambda c: -max(values[row, c], 0))
        assert picks.tolist() == (ranked + [-1] * count)[:count]


@given(st.integers(0, 999))
def test_products_equal_numpys(seed):
    random = np.random.default_rng(seed)
    left, right = (random.integers(-3, 4, shape) * (random.random(shape) < 0.4) for shape in ((5, 7), (7, 9)))
    picks = random.integers(-1, 9, (5, 4))
    assert product_at(Sparse(left), Sparse(right), picks).tolist() == values_at(left @ right, picks).tolist()
    assert product(Sparse(left), Sparse(right)).toarray().tolist() == (left @ right).tolist()
    assert dots_at(np.float32(left), np.float32(right.T), picks).tolist() == values_at(left @ right, picks).tolist()


@given(st.integers(0, 999))
def test_the_largest_term_of_a_product_is_named(seed):
    random = np.random.default_rng(seed)
    left, right = (random.normal(size=shape) * (random.random(shape) < 0.4) for shape in ((5, 7), (7, 9)))
    picks = np.array([random.permutation(10)[:4] - 1 for _ in left])
    terms = left[:, None, :] * right.T[picks]
    expected = np.where((picks >= 0) & (terms.max(axis=2) > 0), terms.argmax(axis=2), -1)
    assert largest_terms(Sparse(left), Sparse(right), picks).tolist() == expected.tolist()


def test_strongest_keeps_each_rows_largest():
    kept = strongest(Sparse(np.array([[1, 4, 2, 3], [0, 5, 0, 0], [0, 0, 0, 0]])), 2)
    assert kept.toarray().tolist() == [[0, 4, 0, 3], [0, 5, 0, 0], [0, 0, 0, 0]]


@given(st.integers(0, 999), st.booleans())
def test_courses_that_are_left_out_are_as_good_as_not_allowed(seed, dense):
    random = np.random.default_rng(seed)
    values = random.integers(-2, 9, (6, 12)).astype(np.float32)
    allowed, order = random.random(values.shape) < 0.8, random.permutation(12)
    but = random.integers(-1, 12, (6, 4), np.int32)
    fewer = allowed & ~(but[:, :, None] == np.arange(12)).any(axis=1)
    found = best(values if dense else Sparse(values), allowed, order, 8, but)
    assert found.tolist() == best(values, fewer, order, 8).tolist()


@given(st.integers(0, 999))
def test_a_product_with_a_reach_follows_only_the_strongest_cells(seed):
    random = np.random.default_rng(seed)
    left, right = Sparse(random.integers(0, 3, (5, 7))), random.integers(0, 4, (7, 9))
    reach, expected = random.integers(0, 10, left.nnz), np.zeros((5, 9))
    for row, middle, most in zip(*left.nonzero(), reach, strict=True):
        for column in np.argsort(-right[middle], kind="stable")[:most]:
            expected[row, column] += left[row, middle] * right[middle, column]
    assert product(left, strongest_first(Sparse(right)), reach).toarray().tolist() == expected.tolist()
