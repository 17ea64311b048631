"""SciPy's sparse arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy

from ..case import Array, Function, Shape
from ..sparse_case import FACTOR, THRESHOLD
from .sparse_base import SparsePeer


def threshold(a: Any) -> Any:
    result = a.tanh()
    result.data *= result.data > THRESHOLD
    result.eliminate_zeros()
    return result


def scale_rows(a: Any, w: Array) -> Any:
    result = a.copy()
    result.data *= np.repeat(w, np.diff(a.indptr))
    return result


class SciPy(SparsePeer):
    version = scipy.__version__

    def ways(self, shape: Shape) -> Mapping[str, Sequence[Function]]:
        left, right = (np.ones(extent, np.float32) for extent in shape)
        return {
            "add": [lambda a, b: a + b],
            "multiply": [lambda a, b: a * b],
            "combine": [lambda a, b, c: 2 * a + 3 * b - c],
            "scale": [lambda a: a * FACTOR],
            "threshold": [threshold],
            "scale-rows": [scale_rows, lambda a, w: a * w],
            "row-sums": [lambda a: a.sum(1), lambda a: a @ right],
            "column-sums": [lambda a: a.sum(0), lambda a: left @ a],
            "unsorted": [lambda b, u: b + u],
        }
