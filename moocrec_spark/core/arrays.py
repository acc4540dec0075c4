"""Small array helpers that the kernels share."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array as Sparse

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A CSR matrix as the (indptr, indices, data) arrays that a Numba kernel can take."""


def ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the ranges `starts[i]` to `starts[i] + lengths[i]`, without a Python loop.

    Returns two arrays of shape (lengths.sum(),): the range `i` that each element came from, and the element. For starts
    [5, 0] and lengths [2, 1], they are [0, 0, 1] and [5, 6, 0].
    """
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]


def offsets(lengths: np.ndarray) -> np.ndarray:
    """CSR row offsets, (rows + 1,), from row lengths: [2, 1] gives [0, 2, 3]."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """top / bottom, and 0 where the bottom is 0."""
    return top / np.where(bottom == 0, np.inf, bottom)


def parts(matrix: Sparse) -> Parts:
    """A CSR matrix's arrays with fixed dtypes, so that Numba compiles each kernel only once."""
    types = ((matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, np.float32))
    starts, indices, values = (np.require(array, kind, ["C", "W"]) for array, kind in types)
    return starts, indices, values


def with_values(matrix: Sparse, values: np.ndarray) -> Sparse:
    """A matrix with the same stored cells as `matrix`, holding `values`, (stored cells,), as float32."""
    return Sparse((values.astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)


def from_columns(columns: np.ndarray, values: np.ndarray, width: int) -> Sparse:
    """A (rows, width) matrix from each row's `columns` and `values`, both (rows, k). A column of -1 is skipped."""
    found = columns >= 0
    starts = offsets(found.sum(axis=1)).astype(np.int32)
    return Sparse((values[found], columns[found], starts), shape=(len(found), width))


def cell_rows(matrix: Sparse) -> np.ndarray:
    """The row index of each stored cell, (stored cells,)."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def scaled_rows(matrix: Sparse, factors: np.ndarray) -> Sparse:
    """Each row multiplied by its factor, (rows,)."""
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def unit_rows(matrix: Sparse, norm: int) -> Sparse:
    """Scale each row to an L1 (`norm` 1) or L2 (`norm` 2) norm of one. Rows of zeros stay zero."""
    rows = cell_rows(matrix)
    sizes = np.bincount(rows, np.abs(matrix.data) ** norm, matrix.shape[0]) ** (1 / norm)
    return with_values(matrix, ratio(matrix.data, sizes[rows]))


def strongest(matrix: Sparse, count: int) -> Sparse:
    """A matrix of the same shape that keeps only the `count` largest stored values of each row."""
    lengths, kept = np.diff(matrix.indptr), np.ones(matrix.nnz, bool)
    for row in np.flatnonzero(lengths > count):
        start, end = matrix.indptr[row : row + 2]
        kept[start + np.argpartition(matrix.data[start:end], -count)[:-count]] = False
    starts = offsets(lengths.clip(max=count)).astype(matrix.indptr.dtype)
    return Sparse(
        (matrix.data[kept].astype(np.float32), matrix.indices[kept], starts), shape=matrix.shape
    ).sorted_indices()


def strongest_first(matrix: Sparse) -> Sparse:
    """The same matrix, with each row's cells stored from the largest down. The values must not be negative.

    Values are compared by their first three digits or so, and equals by their column, so rounding errors seldom matter.
    """
    merit = np.int64(2**19 - 1) - (parts(matrix)[2].view(np.int32) >> 12)
    order = np.argsort((cell_rows(matrix) * 2**19 + merit) * matrix.shape[1] + matrix.indices)
    return Sparse((matrix.data[order], matrix.indices[order], matrix.indptr), shape=matrix.shape)


def shared_column(first: Sparse, second: Sparse) -> np.ndarray:
    """For each row, a column that both matrices have, or -1."""
    both = Sparse(first.multiply(second))
    return np.where(np.diff(both.indptr) > 0, np.append(both.indices, -1)[both.indptr[:-1]], -1)


def lookup(values: pa.Array, vocabulary: pa.Array) -> np.ndarray:
    """The index of each string in `vocabulary`, (values,), or -1 where it is null or absent."""
    return pc.index_in(values, value_set=vocabulary).fill_null(-1).to_numpy().astype(np.int32)


def indicator(cells: pa.Array | list[list[str]], vocabulary: pa.Array | list[str]) -> Sparse:
    """Multi-hot encode `cells` as a (cells, vocabulary) matrix. A cell is a string, a list of strings or null."""
    cells = pa.array(cells, pa.list_(pa.string())) if isinstance(cells, list) else cells
    vocabulary = pa.array(vocabulary, pa.string()) if isinstance(vocabulary, list) else vocabulary
    if pa.types.is_list(cells.type):
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        rows, columns = np.repeat(np.arange(len(cells)), lengths), lookup(cells.flatten(), vocabulary)
    else:
        rows, columns = np.arange(len(cells)), lookup(cells, vocabulary)
    known = columns >= 0
    starts, shape = offsets(np.bincount(rows[known], minlength=len(cells))), (len(cells), len(vocabulary))
    matrix = Sparse((np.ones(known.sum(), np.float32), columns[known], starts.astype(np.int32)), shape=shape)
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def padded(array: np.ndarray, rows: int, fill: np.ndarray | float = 0) -> np.ndarray:
    """Extend `array` to `rows` rows with `fill`, as for courses that appeared after a model was trained."""
    extra = np.broadcast_to(fill, (rows - len(array), *array.shape[1:]))
    return np.concatenate([array, extra.astype(array.dtype)])


def mixed(keys: np.ndarray, salt: int) -> np.ndarray:
    """Hash each 64-bit key to an unsigned one with the SplitMix64 finaliser. Each `salt` gives a fresh draw."""
    hashes = keys.astype(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return hashes


def uniform(keys: np.ndarray, salt: int) -> np.ndarray:
    """Hash each 64-bit key to a float in [0, 1)."""
    return (mixed(keys, salt) >> np.uint64(11)) / 2.0**53
