"""Seeded random sparse calls equal the same calls on the densified operands."""

import numpy as np
import pytest
import test_random_expressions as expressions
import test_reductions as reductions
from random_arrays import (
    BFLOAT16,
    NUMPY_DTYPES,
    broadcastable_shape,
    random_layout,
    random_values,
)
from random_sparse import (
    INDEX_TYPES,
    assemble,
    assert_equals_dense,
    dense_of,
    index_arrays,
    is_sparse,
    parts_of,
    pick,
    random_positions,
    random_sparse,
    snapshot,
)

import lanewise as lw

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = [*NUMPY_DTYPES, BFLOAT16]
F32, F64 = np.dtype("float32"), np.dtype("float64")
# The others show the sign of a NaN.
OPERATORS = [name for name in expressions.ELEMENTWISE if name not in ("copysign", "signbit")]
# Whether an absent entry stays absent turns on these.
ARITHMETIC = ["add", "subtract", "multiply", "multiply", "divide", "where", "maximum", "negative"]
SMALL = (1, 2, 3, 5, 8, 17, 33, 67, 130)
# Past the sizes of blocks, and of a thread's share.
LARGE_SHAPES = [(400_000,), (700, 600), (3, 130_000), (60_000, 7), (50, 70, 90)]


def random_shape(rng, large_share=0.02):
    if rng.random() < large_share:
        return pick(rng, LARGE_SHAPES)
    rank = pick(rng, [1, 2, 2, 2, 2, 3, 4])
    shape = [pick(rng, SMALL[: 12 - 2 * rank]) for _ in range(rank)]
    if rng.random() < 0.03:
        shape[rng.integers(rank)] = 0
    return tuple(shape)


def describe(operands):
    def one(x):
        kind = f"{type(x).__name__} {x.format} {x.nnz}" if is_sparse(x) else type(x).__name__
        return f"{kind} {np.shape(x)} {getattr(x, 'dtype', x)} {getattr(x, 'fill_value', '')}"

    return "; ".join(f"{name}: {one(x)}" for name, x in operands.items())


def random_operands(rng, dtypes, shape):
    """The first is sparse. The others are sparse (some with its pattern), dense or scalars."""
    pool = [pick(rng, dtypes) for _ in range(rng.integers(1, 3))]
    special = pick(rng, [0, 0, 0.02, 0.2])
    common = random_positions(rng, shape)
    given, dense = {}, {}
    for name in "abcd"[: rng.integers(1, 5)]:
        kind = pick(rng, ["own", "own", "common", "dense", "scalar"]) if given else "common"
        dtype = pick(rng, pool)
        if kind == "scalar":
            given[name] = dense[name] = random_values(rng, (), dtype, special)[()]
        elif kind == "dense":
            dense[name] = random_values(rng, broadcastable_shape(rng, shape), dtype, special)
            given[name] = random_layout(rng, dense[name])
        else:
            positions = common if kind == "common" else None
            given[name], dense[name] = random_sparse(rng, shape, dtype, special, True, positions)
    return given, dense


def random_terms(rng, dense, names, dtypes, oracle):
    terms = [expressions.operand_term(name, value) for name, value in dense.items()]
    wanted = len(terms) + rng.integers(1, 6)
    while len(terms) < wanted:
        try:
            terms.append(expressions.random_call(rng, terms, names, dtypes, oracle))
        except (TypeError, ValueError):  # a type that it lacks, or a negative integer exponent
            continue
    return terms[-pick(rng, [1, 1, 2]) :]


def check_expressions(seed, count, names, dtypes, oracle):
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        lw.set_num_threads(int(rng.integers(1, 4)))
        given, dense = random_operands(rng, dtypes, random_shape(rng))
        terms = random_terms(rng, dense, names, dtypes, oracle)
        text = ", ".join(term.text for term in terms)
        before = [snapshot(x) for x in given.values() if is_sparse(x)]
        if rng.random() < 0.7:
            results = lw.evaluate(f"({text})", **given)
            results = results if len(terms) > 1 else (results,)
        else:
            results = lw.fuse(lambda terms=terms, **xs: [t.compute(xs) for t in terms])(**given)
        for result, term in zip(results, terms, strict=True):
            assert_equals_dense(result, term.value, f"{number}: {text} with {describe(given)}")
        assert before == [snapshot(x) for x in given.values() if is_sparse(x)]


@pytest.mark.parametrize("seed", range(3))
def test_exact_operators_agree_with_numpy(seed):
    check_expressions(
        seed, 200, expressions.FOR_REAL_TYPES, NUMPY_DTYPES, expressions.NumPyOracle()
    )


def test_float_arithmetic_agrees_with_numpy(backend):
    check_expressions(len(backend), 300, ARITHMETIC, [F32, F32, F64], expressions.NumPyOracle())


@pytest.mark.parametrize("seed", range(10, 13))
def test_all_operators_agree_with_the_dense_ones(seed):
    check_expressions(seed, 200, OPERATORS, DTYPES, lw)


@pytest.mark.parametrize("name", OPERATORS)
def test_each_operator_on_sparse_operands_gives_a_sparse_result(rng, name):
    extra = [np.complex64] if name == "astype" else []
    accepted = [dtype for dtype in DTYPES if dtype.name in lw.op_info(name).types]
    for dtype in [pick(rng, accepted) for _ in range(3)]:
        pairs = [random_sparse(rng, (9, 13), dtype, 0.1) for _ in range(lw.op_info(name).arity)]
        result, expected = (getattr(lw, name)(*xs, *extra) for xs in zip(*pairs, strict=True))
        assert is_sparse(result)
        assert_equals_dense(result, expected, dtype.name)


MERGES = {
    "a + b": lambda a, b, c: a + b,
    "a * b": lambda a, b, c: a * b,
    "2 * a + 3 * b - c": lambda a, b, c: 2 * a + 3 * b - c,
    "a * b + c": lambda a, b, c: a * b + c,
    "(a - b) * c": lambda a, b, c: (a - b) * c,
    "a - a": lambda a, b, c: a - a,
}


@pytest.mark.parametrize("index_type", INDEX_TYPES)
@pytest.mark.parametrize("format", ["coo", "csr", "csc"])
def test_merging_sorted_operands_of_one_format(backend, rng, format, index_type):
    """The usual call, which has the fastest paths."""
    for shape in [(1, 3000), (40, 50), (300, 300), (9000, 12), (5, 30_000)]:
        dtype, special = pick(rng, [F32, F32, F64]), pick(rng, [0, 0, 0.001])
        given = {}
        for name in "abc":
            coords = np.unravel_index(random_positions(rng, shape), shape)
            data = random_values(rng, coords[0].shape, dtype, special).round(1)
            given[name] = assemble(format, shape, data, coords, 0, index_type, "array")
        dense = {name: dense_of(x) for name, x in given.items()}
        for text in rng.permutation(list(MERGES))[:3].tolist():
            lw.set_num_threads(int(rng.integers(1, 4)))
            result = lw.evaluate(text, **given)
            assert (result.format, index_arrays(result)[0].dtype) == (format, index_type)
            assert_equals_dense(result, MERGES[text](**dense), f"{text} with {describe(given)}")


def random_reduction_input(rng, name):
    dtype = pick(rng, [F32, F32, F32, *(t for t in DTYPES if t.name in lw.op_info(name).types)])
    special = 0 if dtype.kind == "c" or name == "logsumexp" else pick(rng, [0, 0, 0.002, 0.2])
    shape = random_shape(rng, 0 if name == "prod" else 0.03)
    if name == "prod" and dtype.kind not in "biu":  # or it would overflow in some orders alone
        shape = tuple(min(extent, 5 - len(shape) // 2) for extent in shape[:3])
    # The reference has no non-finite complex values, and overflows on the largest integers.
    fills = dtype.kind != "c" and not (name == "logsumexp" and dtype.kind in "iu")
    return random_sparse(rng, shape, dtype, special, fills)


@pytest.mark.parametrize("name", reductions.REDUCTIONS)
def test_reductions_count_absent_entries(rng, name):
    for number in range(70):
        lw.set_num_threads(int(rng.integers(1, 4)))
        x, dense = random_reduction_input(rng, name)
        axes = tuple(np.flatnonzero(rng.random(x.ndim) < 0.6).tolist())
        options = reductions.random_options(rng, name)
        rows = reductions.as_rows(dense, axes)
        context = f"{number}: over {axes} with {options} of {describe({'x': x})}"
        if name in reductions.NEED_AN_ELEMENT and rows.shape[-1] == 0:
            with pytest.raises(ValueError):
                getattr(lw, name)(x, axis=axes, **options)
            continue
        if axes and len(axes) < x.ndim and rng.random() < 0.2:
            result = reductions.by_labels(rng, name, x, axes, options)
        else:
            result = getattr(lw, name)(x, axis=axes, **options)
        assert not (axes and is_sparse(result)), context
        reductions.check_values(name, dense_of(result), rows, options, context)


STAGED = [
    "sum(a * b, axis=0)",
    "sum(a * d, axis=-1), max(a - b, axis=-1), count_nonzero(b, axis=0)",
    "min(a + d, axis=0)",
    "argmax(a * row, axis=1)",
    "sum((a - b) ** 2)",
    "sum(a + 1, axis=1) * 2 - sum(d, axis=1)",
    "a * max(b, axis=1, keepdims=True)",
    "a - min(a, axis=0)",
    "a * sum(a) + b",
    "max(sum(a, axis=1))",
    "a * row, a * column, a * row * column + b",
    "y[j,i] = a[i,j] - b[i,j]",
    "y[i,j] = a[i,j] * sum(b[i,k])",
    "y[j] = sum(a[i,j] * d[i,j])",
    "y[i,j,k] = a[i,j] * row[k]",
]


@pytest.mark.parametrize("text", STAGED)
def test_fused_reductions_and_labels(rng, text):
    """On integers, so that the order of a sum does not show."""
    dtype = np.dtype(np.int64)
    for _ in range(12):
        shape = pick(rng, SMALL[:7]), pick(rng, SMALL[:7])
        given = {name: random_sparse(rng, shape, dtype, fills=True)[0] for name in "ab"}
        shapes = {"d": shape, "row": shape[1:], "column": (shape[0], 1)}
        given |= {name: random_values(rng, each, dtype) for name, each in shapes.items()}
        results = lw.evaluate(text, **given)
        expected = lw.evaluate(text, **{name: dense_of(x) for name, x in given.items()})
        if type(expected) is not tuple:
            results, expected = (results,), (expected,)
        for result, wanted in zip(results, expected, strict=True):
            assert_equals_dense(result, wanted, describe(given))


def test_transposes_in_a_fused_function(rng):
    symmetrise = lw.fuse(lambda a, b, v: a + b.T * v[:, None] - (2 * a).T)
    for side in SMALL * 3:
        (a, x), (b, y) = (random_sparse(rng, (side, side), F64, 0.02, fills=True) for _ in "ab")
        a, b, v = lw.Sparse(a), lw.Sparse(b), random_values(rng, (side,), F64)
        assert_equals_dense(symmetrise(a, b, v), x + y.T * v[:, None] - (2 * x).T)


def test_conversions_keep_every_value(rng):
    for number in range(300):
        lw.set_num_threads(int(rng.integers(1, 4)))
        x, dense = random_sparse(rng, random_shape(rng), pick(rng, DTYPES), 0.1, fills=True)
        format = pick(rng, ["coo", "csr", "csc"]) if x.ndim == 2 else "coo"
        index_type, context = pick(rng, INDEX_TYPES), f"{number}: {describe({'x': x})}"
        fill = getattr(x, "fill_value", 0)
        for source, options in ((x, {}), (random_layout(rng, dense), {"fill_value": fill})):
            converted = lw.Sparse(source, format, index_dtype=index_type, **options)
            assert (converted.format, index_arrays(converted)[0].dtype) == (format, index_type)
            assert_equals_dense(converted, dense, context)
            assert_equals_dense(converted.to_dense(), dense, context)
            assert_equals_dense(converted.T.to_dense(), dense.T, context)


def test_prune_replaces_small_values_by_zero(rng):
    for _ in range(150):
        x, dense = random_sparse(rng, random_shape(rng), pick(rng, DTYPES), 0.1, fills=True)
        threshold = pick(rng, [0, 0.5, 2, 50, np.inf])
        magnitude = abs(dense.astype(float)) if dense.dtype.kind in "biu" else lw.abs(dense)
        expected = np.where(magnitude <= threshold, dense.dtype.type(0), dense)
        assert_equals_dense(lw.prune(x, threshold), expected, describe({"x": x}))
        assert_equals_dense(lw.prune(dense, threshold), expected)


MAPS = [
    lambda v, other: lw.multiply(v, other) + 1,
    lambda v, other: lw.log1p(v / other),
    lambda v, other: other - v,
    lambda v, other: other,
]


def test_map_stored_visits_the_stored_entries_alone(rng):
    for number in range(300):
        lw.set_num_threads(int(rng.integers(1, 4)))
        shape, dtype = random_shape(rng), pick(rng, [F32, F64])
        x, dense = random_sparse(rng, shape, dtype, 0.05, fills=True)
        other = random_values(rng, broadcastable_shape(rng, shape), dtype, 0.05)
        if rng.random() < 0.3:
            other = random_sparse(rng, shape, dtype, 0.05, fills=True)[0]
        function, threshold = pick(rng, MAPS), pick(rng, [0, 0, 0.5, 3])
        stored = np.zeros(shape, bool)
        stored[parts_of(x)[1]] = True
        values = function(dense, dense_of(other))
        expected = np.where(stored & ~(abs(values) <= threshold), values, dtype.type(0))
        in_place, before, memory = rng.random() < 0.4, snapshot(x), x.data
        context = f"{number}: {in_place=} with {describe({'x': x, 'other': other})}"

        result = lw.map_stored(function, x, other, threshold=threshold, in_place=in_place)
        assert (type(result), result.format) == (type(x), x.format), context
        assert_equals_dense(result, expected, context)
        if in_place:
            assert result is x
            assert not x.nnz or np.shares_memory(x.data, memory)
        else:
            assert snapshot(x) == before
