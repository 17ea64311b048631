"""Lanewise from Python, on SciPy's arrays and with SciPy's arrays as results."""

from collections.abc import Mapping, Sequence

import lanewise as lw

from ..case import Function, Shape
from ..sparse_case import FACTOR, THRESHOLD
from .sparse_base import SparsePeer


class OnSciPy(SparsePeer):
    def ways(self, shape: Shape) -> Mapping[str, Sequence[Function]]:
        return {
            "add": [lw.add],
            "multiply": [lw.multiply],
            "combine": [lw.fuse(lambda a, b, c: 2 * a + 3 * b - c)],
            "scale": [lambda a: lw.multiply(a, FACTOR)],
            "threshold": [lw.fuse(lambda a: lw.prune(lw.tanh(a), THRESHOLD))],
            "scale-rows": [lw.multiply],
            "row-sums": [lambda a: lw.sum(a, 1)],
            "column-sums": [lambda a: lw.sum(a, 0)],
            "unsorted": [lw.add],
        }
