"""Random sparse operands, each with the dense array that it stands for, and checks of results."""

import numpy as np
from random_arrays import assert_identical, random_values
from scipy import sparse

import lanewise as lw

INDEX_TYPES = [np.int32, np.int64]


def pick(rng, items):
    return items[rng.integers(len(items))]


def scipy_holds(dtype):
    return not dtype.name.endswith("float16")


def densify(shape, data, coords, fill):
    """Adds duplicates up in storage order, starting from the first and not from zero."""
    dense = np.full(int(np.prod(shape)), fill, data.dtype)
    flat = np.ravel_multi_index(coords, shape) if len(data) else np.zeros(0, int)
    places, first = np.unique(flat, return_index=True)
    dense[places] = data[first]
    rest = np.setdiff1d(np.arange(len(flat)), first, assume_unique=True)
    with np.errstate(all="ignore"):
        np.add.at(dense, flat[rest], data[rest])
    return dense.reshape(shape)


def parts_of(x):
    """The values of any sparse tensor, their coordinates, and the fill."""
    if x.format not in ("coo", "csr", "csc") or (x.format == "csr" and x.ndim == 1):
        x = x.tocoo()
    fill = getattr(x, "fill_value", 0)
    if x.format == "coo":
        return x.data, tuple(x.coords), fill
    coords = np.repeat(np.arange(len(x.indptr) - 1), np.diff(x.indptr)), x.indices
    return x.data, coords if x.format == "csr" else coords[::-1], fill


def dense_of(x):
    """Without the help of the library."""
    if isinstance(x, lw.Sparse) or sparse.issparse(x):
        return densify(x.shape, *parts_of(x))
    return x


def assemble(format, shape, data, coords, fill=0, index_type=np.int32, family=None):
    """A tensor with the entries in this order, or stably sorted by line. `family` is None for
    lw.Sparse, or "array" or "matrix" for SciPy's classes."""
    indices = tuple(axis.astype(index_type) for axis in coords)
    if format != "coo":
        major = int(format == "csc")
        order = np.argsort(coords[major], kind="stable")
        counts = np.bincount(coords[major], minlength=shape[major])
        data = data[order]
        indices = indices[1 - major][order], np.append(0, counts.cumsum()).astype(index_type)
    parts = (data, indices) if format == "coo" else (data, *indices)
    if family is None:
        return getattr(lw.Sparse, f"from_{format}")(*parts, shape, fill)
    x = getattr(sparse, f"{format}_{family}")(parts, shape=shape)
    if format == "coo":  # SciPy chooses the width itself
        x.coords = indices
    else:
        x.indices, x.indptr = indices
    return x


def random_positions(rng, shape):
    """Sorted flat positions: none, a few, most or all, sometimes with rows far from equal."""
    chance = np.full(shape, pick(rng, [0, 0.01, 0.1, 0.1, 0.3, 0.5, 0.9, 1]), float)
    if rng.random() < 0.3:
        chance.T[...] *= 4 * rng.random(shape[0]) ** 4
    return np.flatnonzero(rng.random(shape) < chance)


def random_sparse(rng, shape, dtype, special=0.0, fills=False, positions=None):
    positions = random_positions(rng, shape) if positions is None else positions
    if len(positions) and rng.random() < 0.25:
        positions = np.sort(np.append(positions, rng.choice(positions, 1 + len(positions) // 3)))
    if rng.random() < 0.3:
        positions = rng.permutation(positions)
    data = random_values(rng, positions.shape, dtype, special)
    if rng.random() < 0.3:
        data[rng.random(len(data)) < 0.2] = 0
    coords = np.unravel_index(positions, shape) if len(positions) else (positions,) * len(shape)
    fill = random_values(rng, (), dtype, 0.3)[()] if fills and rng.random() < 0.3 else 0
    families = [None, "array", "array", "matrix"][: 4 if len(shape) == 2 else 3]
    family = pick(rng, families) if type(fill) is int and scipy_holds(dtype) else None
    format = pick(rng, ["coo", "csr", "csr", "csc"]) if len(shape) == 2 else "coo"
    x = assemble(format, shape, data, coords, fill, pick(rng, INDEX_TYPES), family)
    return x, dense_of(x)


def index_arrays(x):
    return list(x.coords) if x.format == "coo" else [x.indptr, x.indices]


def snapshot(x):
    return [(part.dtype, part.tobytes()) for part in (x.data, *index_arrays(x))]


def is_sparse(x):
    return isinstance(x, lw.Sparse) or sparse.issparse(x)


def assert_canonical(x, message=""):
    """Sorted, with no duplicates, and with no entry equal to the fill."""
    data, coords, fill = parts_of(x)
    assert {len(axis) for axis in coords} == {len(data)}, message
    keys = np.array(coords[::-1] if x.format == "csc" else coords, np.int64)
    steps = np.diff(keys)
    first_change = steps[np.argmax(steps != 0, axis=0), np.arange(steps.shape[1])]
    assert np.all(first_change > 0), message
    same = np.ones(len(data), bool)
    for part in (np.real, np.imag):
        a, b = part(data), part(fill)
        same &= (a == b) | ((a != a) & (b != b))
    assert not same.any(), message


def assert_equals_dense(result, expected, message=""):
    """Bit for bit, but for the sign of a zero, which an absent entry does not keep."""
    if is_sparse(result):
        assert_canonical(result, message)
    actual, expected = np.array(dense_of(result)), np.array(expected)
    if actual.dtype.kind not in "biu":
        for array in (actual, expected):
            for part in (array.real, array.imag) if array.dtype.kind == "c" else (array,):
                part[part == 0] = 0
    assert_identical(actual, expected, message)
