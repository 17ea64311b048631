"""Lanewise from Python, on NumPy arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import lanewise as lw

from ..case import Call, Case, Function, Layout, as_tuple, dtype
from ..sparse_case import SparseCase
from .base import NUMPY_OFFSET, Job, Output, Peer, python_loop
from .with_lanewise_sparse import OnSciPy


def row_major_copy(x: Any) -> Any:
    return lw.copy(x, order="C")


def allocating(function: Function, layout: Layout, output: Output) -> Function:
    """A result in a given layout is a new array, passed as `out`."""
    shape, element = output.shape, dtype(output.type)

    def row_major(*arguments: Any) -> Any:
        return function(*arguments, out=np.empty(shape, element))

    def interleaved(*arguments: Any) -> Any:
        whole = np.empty(shape, element)
        function(*arguments, out=(whole[..., 0], whole[..., 1]))
        return whole

    return row_major if layout is Layout.ROW_MAJOR else interleaved


class FromPython(Peer):
    version = lw.__version__

    def release_memory(self) -> None:
        lw.release_memory()

    def prepare(self, case: Case, outputs: Sequence[Output]) -> Job:
        if isinstance(case, SparseCase):
            return OnSciPy(self.build).prepare(case, outputs)
        arguments = case.arguments(case.fill_buffers(NUMPY_OFFSET))
        function = case.function(lw)
        if not isinstance(case.formula, Call):
            function = lw.fuse(function)
        if case.layout is Layout.ROW_MAJOR and function is lw.copy:
            function = row_major_copy
        elif case.layout is not Layout.FREE:
            function = allocating(function, case.layout, outputs[0])
        return Job(as_tuple(function(*arguments)), python_loop(function, arguments))
