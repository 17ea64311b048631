"""What the peers of the sparse family share."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..case import Array, Case, Function, Shape
from ..sparse_case import Coo, Csr, SparseCase
from .base import Job, Output, Peer, python_loop

TRIAL_SECONDS = 0.002


def fastest(ways: Sequence[Function], arguments: Sequence[Any]) -> Function:
    def seconds(way: Function) -> float:
        times: list[float] = []
        with contextlib.suppress(RuntimeError):  # PyTorch's builds differ in what they have
            while sum(times) < TRIAL_SECONDS * (1 if len(times) > 1 else 10):
                times.append(python_loop(way, arguments)(1))
        return min(times, default=np.inf)

    return min(ways, key=seconds) if len(ways) > 1 else ways[0]


class SparsePeer(Peer):
    """Works on SciPy's arrays, unless it says otherwise."""

    def ways(self, shape: Shape) -> Mapping[str, Sequence[Function]]:
        """For each job, the ways to write it. The fastest is timed."""
        raise NotImplementedError

    def from_csr(self, matrix: Csr, shape: Shape) -> Any:
        return sparse.csr_array(tuple(matrix), shape)

    def from_coo(self, matrix: Coo, shape: Shape) -> Any:
        return sparse.coo_array((matrix.data, (matrix.rows, matrix.columns)), shape)

    def from_weights(self, weights: Array, shape: Shape) -> Any:
        return weights[:, np.newaxis]

    def to_scipy(self, result: Any) -> Any:
        """A SciPy array, or a NumPy array for a sum."""
        return result

    def prepare(self, case: Case, outputs: Sequence[Output]) -> Job:
        assert isinstance(case, SparseCase)
        forms: dict[type, Callable[[Any, Shape], Any]] = {Csr: self.from_csr, Coo: self.from_coo}
        forms[np.ndarray] = self.from_weights
        arguments = [forms[type(x)](x, case.shape) for x in case.load_operands()]
        function = fastest(self.ways(case.shape)[case.job], arguments)
        result = self.to_scipy(function(*arguments))
        if isinstance(result, np.ndarray):
            return Job([result.ravel()], python_loop(function, arguments))
        count = np.array([np.count_nonzero(result.data != 0)], np.float32)
        values = result.tocsr()[tuple(case.load("checked"))]
        return Job([values, count], python_loop(function, arguments))
