"""The results that a case should give, from NumPy in higher precision, and errors against them."""

import ctypes
import ctypes.util
import math
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from .case import Array, Call, Case, Layout, Shape, as_tuple, dtype, is_inexact
from .peers import with_numpy
from .peers.base import Output, namespace, rival_function
from .text import reduces

SAMPLES = 4096
# The most elements to read for the samples of one reduction.
REDUCTION_BUDGET = 1_000_000


class LongDouble(ctypes.c_longdouble):
    """ctypes rounds a returned long double to a Python float, but leaves a subclass alone."""


def from_libm(name: str) -> Any:
    function = getattr(LIBM, name)
    function.argtypes, function.restype = [LongDouble], LongDouble

    def apply(x: Array) -> Array:
        arguments = (LongDouble * x.size).from_buffer_copy(x.astype(np.longdouble).tobytes())
        return np.frombuffer(b"".join(bytes(function(v)) for v in arguments), np.longdouble)

    return apply


def widen(x: Any, precise: bool) -> Any:
    if np.iscomplexobj(x):
        return x.astype(np.clongdouble if precise else np.complex128)
    return x.astype(np.longdouble if precise else np.float64)


LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
XP: Any = namespace(
    with_numpy.XP,
    erf=from_libm("erfl"),
    erfc=from_libm("erfcl"),
    gelu=lambda x: x * XP.erfc(-x / np.sqrt(np.longdouble(2))) / 2,
    sigmoid=lambda x: 1 / (1 + np.exp(-x)),
    swish=lambda x: x * XP.sigmoid(x),
    softplus=lambda x: np.logaddexp(x, 0),
    mish=lambda x: x * np.tanh(XP.softplus(x)),
    softsign=lambda x: x / (1 + abs(x)),
    prelu=lambda x, slope: np.where(x > 0, x, slope * x),
    xlogy=lambda x, y: np.where(x == 0, 0, x * np.log(y)),
    fma=lambda x, y, z: (x.astype(np.int8) if x.dtype == bool else x) * y + z,
    astype=lambda x, to: widen(x, precise=True),
)


@dataclass(frozen=True)
class Expected:
    output: Output
    values: Array


def choose_positions(shape: Shape, most: int = SAMPLES) -> Array:
    count = math.prod(shape)
    if count <= most:
        return np.arange(count)
    return np.append(np.random.default_rng(0).integers(0, count, most - 2), [0, count - 1])


def gather(x: Any, positions: Array, rank: int | None = None) -> Any:
    """The elements at flat row-major positions, or with a rank, the slices of the first axes."""
    shape = x.shape[:rank]
    return x[np.unravel_index(positions, shape)] if shape else x[np.newaxis]


def promote(case: Case, x: Any, precise: bool) -> Any:
    """An argument in the type that the reference computes in."""
    if not isinstance(x, np.ndarray):
        return x
    if case.formula == Call("nextafter"):
        return x.astype(dtype(case.result))
    if is_inexact(x.dtype.name) or case.result:
        return widen(x, precise)
    return x


def sample_element_wise(case: Case, arguments: list[Any]) -> list[tuple[Shape, Array, Array]]:
    shape = np.broadcast_shapes(*(view.shape for view in case.views))
    positions = choose_positions(shape)
    picked = [gather(np.broadcast_to(x, shape), positions) if np.ndim(x) else x for x in arguments]
    results = as_tuple(case.function(XP)(*(promote(case, x, precise=True) for x in picked)))
    if case.layout is Layout.INTERLEAVED:
        width = len(results)
        spread = positions[:, np.newaxis] * width + np.arange(width)
        return [((*shape, width), spread.ravel(), np.stack(results, -1).ravel())]
    return [(shape, positions, result) for result in results]


def sample_reduction(case: Case, call: Call, x: Array) -> list[tuple[Shape, Array, Array]]:
    dropped = as_tuple(call.axis)
    kept = x.ndim - len(dropped)
    x = np.moveaxis(x, dropped, range(kept, x.ndim))
    length = math.prod(x.shape[kept:])
    positions = choose_positions(x.shape[:kept], min(SAMPLES, max(2, REDUCTION_BUDGET // length)))
    rows = promote(case, gather(x, positions, kept).reshape(-1, length), precise=False)
    return [(x.shape[:kept], positions, getattr(XP, call.name)(rows, axis=1))]


def sample_whole(case: Case, arguments: list[Any]) -> list[tuple[Shape, Array, Array]]:
    function = rival_function(case, XP, with_numpy.NATIVES)
    samples = []
    for result in as_tuple(function(*(promote(case, x, precise=False) for x in arguments))):
        positions = choose_positions(result.shape)
        samples.append((result.shape, positions, gather(np.asarray(result), positions)))
    return samples


def expect(case: Case) -> list[Expected]:
    arguments = case.arguments(case.fill_buffers())
    with np.errstate(all="ignore"):
        if not reduces(case):
            samples = sample_element_wise(case, arguments)
        elif isinstance(case.formula, Call):
            samples = sample_reduction(case, case.formula, arguments[0])
        else:
            samples = sample_whole(case, arguments)
    expected = []
    for shape, positions, values in samples:
        type_name = case.inexact_type if is_inexact(values.dtype.name) else values.dtype.name
        expected.append(Expected(Output(type_name, shape, positions), values))
    return expected


@dataclass(frozen=True)
class Error:
    """The worst error among the samples, in units in the last place."""

    of_value: float
    # Of the value or of a typical result, whichever is larger: sums and differences cancel.
    of_scale: float


def measure_error(expected: Expected, got: Array) -> Error:
    want = expected.values
    if not is_inexact(expected.output.type):
        wrong = 0 if np.array_equal(got, want) else math.inf
        return Error(wrong, wrong)
    limits = ml_dtypes.finfo(dtype(expected.output.type))
    with np.errstate(all="ignore"):
        rounded = widen(widen(want, precise=False).astype(got.dtype), precise=False)
        finite = np.isfinite(rounded)
        got = widen(got, precise=False)
        if np.isfinite(got[~finite]).any() or not np.isfinite(got[finite]).all():
            return Error(math.inf, math.inf)
        if not finite.any():
            return Error(0, 0)
        difference, magnitude = abs(got - want)[finite], abs(want[finite])

    def worst(scale: Array) -> float:
        _, exponent = np.frexp(np.maximum(scale, float(limits.smallest_normal)))
        return float(np.max(difference / np.ldexp(np.longdouble(limits.eps), exponent - 1)))

    return Error(worst(magnitude), worst(np.maximum(magnitude, np.median(magnitude))))


def is_right(type_name: str, error: Error) -> bool:
    """Whether exact results are equal, and inexact ones have at least half of their digits."""
    if not is_inexact(type_name):
        return error.of_scale == 0
    return error.of_scale <= math.pow(ml_dtypes.finfo(dtype(type_name)).eps, -0.5)
