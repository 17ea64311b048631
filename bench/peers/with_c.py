"""What is timed in a C loop: Lanewise's planned execution, and a plain copy as the limit."""

import functools
import itertools
import math
import weakref
from collections.abc import Sequence
from ctypes import c_char_p, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..case import Array, Case, Layout, allocate
from ..library import LW_AUTO_RANK, LW_WEAK, Library, Tensor, c_array, type_code
from ..text import lanewise_text
from .base import Job, Output, Peer


def describe(x: Array, flags: int = 0) -> Tensor:
    extents = c_array(c_int64, x.shape)
    strides = c_array(c_int64, [stride // x.itemsize for stride in x.strides])
    return Tensor(None, type_code(x.dtype.name), x.ndim, extents, strides, flags)


def laid_out_as(flat: Array, planned: Tensor) -> Array:
    strides = [stride * flat.itemsize for stride in planned.strides[: planned.rank]]
    return as_strided(flat, planned.extents[: planned.rank], strides)


class FromC(Peer):
    def __init__(self, build: Path) -> None:
        super().__init__(build)
        self.library = Library(build)
        self.context = self.library.create("lw_context_create", None)
        c = self.library.c
        isa, threads = c.lw_context_isa(self.context).decode(), c.lw_context_threads(self.context)
        self.version = f"{c.lw_version().decode()}, {isa}, {threads} threads"

    def plan(self, case: Case, tensors: Sequence[Tensor]) -> c_void_p:
        text, inputs, outputs = lanewise_text(case)
        names = c_array(c_char_p, [name.encode() for name in inputs + outputs])
        expr = self.library.create("lw_expr_parse", self.context, text.encode(), names, len(names))
        plan = self.library.create("lw_plan_create", expr, c_array(Tensor, tensors), len(tensors))
        self.library.c.lw_expr_destroy(expr)
        return plan

    def prepare(self, case: Case, outputs: Sequence[Output]) -> Job:
        c = self.library.c
        inputs = [np.asarray(x) for x in case.arguments(case.fill_buffers())]
        tensors = [describe(x, 0 if x.ndim else LW_WEAK) for x in inputs]
        results = [allocate(y.type, math.prod(y.shape)).reshape(y.shape) for y in outputs]
        targets = results
        if case.layout is Layout.INTERLEAVED:
            targets = list(np.moveaxis(results[0], -1, 0))
        if case.layout is Layout.FREE:
            free = [Tensor(type=type_code(y.type), rank=LW_AUTO_RANK) for y in outputs]
            plan = self.plan(case, tensors + free)
            planned = [c.lw_plan_operand(plan, len(inputs) + i)[0] for i in range(len(outputs))]
            if [tuple(y.extents[: y.rank]) for y in planned] != [y.shape for y in outputs]:
                raise ValueError("the plan chose another shape")
            results = targets = list(map(laid_out_as, results, planned))
        else:
            plan = self.plan(case, tensors + [describe(y) for y in targets])

        arrays = inputs + targets
        data = c_array(c_void_p, [x.ctypes.data for x in arrays])
        size = c.lw_plan_workspace_size(plan, data)
        workspace = allocate("uint8", size)
        arguments = plan, data, c_void_p(workspace.ctypes.data), c_size_t(size)
        self.library.check(c.lw_plan_execute(*arguments, None))

        job = Job(
            results, functools.partial(c.time_execute, *arguments), self.library.explain(plan)
        )
        job.memory = arrays, workspace
        weakref.finalize(job, c.lw_plan_destroy, plan)
        return job


class StreamingCopy(Peer):
    """Moves as many bytes as the case, in the fastest of four ways."""

    def __init__(self, build: Path) -> None:
        super().__init__(build)
        self.library = Library(build)

    def prepare(self, case: Case, outputs: Sequence[Output]) -> Job:
        size = (case.input_bytes + sum(output.bytes for output in outputs)) // 2
        source, target = allocate("uint8", size), allocate("uint8", size)
        source.fill(1)
        copy = functools.partial(
            self.library.c.time_copy, target.ctypes.data, source.ctypes.data, size
        )
        ways = [functools.partial(copy, *way) for way in itertools.product([0, 1], repeat=2)]
        calls = max(1, 2**20 // max(size, 1000))
        job = Job([], min(ways, key=lambda way: min(way(calls), way(calls))))
        job.memory = source, target
        return job
