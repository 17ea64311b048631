"""The parts of lanewise.h and of loops.c that the benchmark calls, through ctypes."""

import ctypes
from collections.abc import Iterator, Sequence
from ctypes import (
    POINTER,
    byref,
    c_char_p,
    c_double,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .case import TYPES

MODULE = "bench/libbench_loops.so"
LW_WEAK = 1
LW_AUTO_RANK = -1


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int32),
        ("rank", c_int32),
        ("extents", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("flags", c_uint32),
    )


class OpInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("summary", c_char_p),
        ("arity", c_int32),
        ("is_reduction", c_int32),
        ("has_nan_mode", c_int32),
        ("types", c_uint32),
    )


class OpSignature(ctypes.Structure):
    _fields_ = (
        ("operands", c_int32 * 3),
        ("result", c_int32),
        ("cost", c_int32),
        ("commutative", c_int32),
        ("associative", c_int32),
        ("max_ulp", c_double),
        ("devices", c_uint32),
    )


@dataclass(frozen=True)
class Operator:
    name: str
    arity: int
    is_reduction: bool
    types: list[str]


def type_code(name: str) -> int:
    return TYPES.index(name) + 1


def c_array(element: Any, values: Sequence[Any]) -> Any:
    return (element * len(values))(*values)


class Library:
    def __init__(self, build: Path) -> None:
        # Look-ups in the loops' module also find the library that it is linked with.
        self.c = c = ctypes.CDLL(str(build / MODULE))
        c.lw_last_error.restype = c.lw_version.restype = c.lw_context_isa.restype = c_char_p
        c.lw_plan_operand.restype = POINTER(Tensor)
        c.lw_plan_workspace_size.restype = c_size_t
        c.time_execute.restype = c.time_copy.restype = c_double
        c.time_execute.argtypes = [c_void_p, c_void_p, c_void_p, c_size_t, c_int64]
        c.time_copy.argtypes = [c_void_p, c_void_p, c_size_t, c_int32, c_int32, c_int64]

    @staticmethod
    def is_built(build: Path) -> bool:
        return (build / MODULE).exists()

    def check(self, status: int) -> None:
        if status:
            raise RuntimeError(self.c.lw_last_error().decode())

    def create(self, function: str, *arguments: Any) -> c_void_p:
        """Calls a function whose last argument receives a handle."""
        handle = c_void_p()
        self.check(getattr(self.c, function)(*arguments, byref(handle)))
        return handle

    def operators(self) -> Iterator[Operator]:
        info, op = OpInfo(), 0
        while not self.c.lw_op_describe(op, byref(info)):
            types = [name for name in TYPES if info.types >> type_code(name) & 1]
            yield Operator(info.name.decode(), info.arity, bool(info.is_reduction), types)
            op += 1

    def resolve(self, name: str, types: Sequence[str]) -> tuple[str, float]:
        """An operator's result type, and its error bound in ULP."""
        op, signature = c_int32(), OpSignature()
        self.check(self.c.lw_op_find(name.encode(), byref(op)))
        codes = c_array(c_int32, [type_code(each) for each in types])
        self.check(self.c.lw_op_resolve(op, codes, byref(signature)))
        return TYPES[signature.result - 1], signature.max_ulp

    def explain(self, plan: c_void_p) -> str:
        text = ctypes.create_string_buffer(1 << 16)
        self.check(self.c.lw_plan_explain(plan, 0, text, c_size_t(len(text)), None))
        return text.value.decode()
