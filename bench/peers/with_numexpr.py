"""numexpr, through compiled expression objects, which skip its parsing and look-up at each call."""

import functools
from collections.abc import Sequence
from typing import Any

import numexpr
import numpy as np

from ..case import Case, Layout, as_tuple, dtype
from ..text import Term, Writer
from .base import NUMPY_OFFSET, Job, Output, Peer, python_loop

SPELLINGS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "floor_divide": "{} // {}",
    "remainder": "{} % {}",
    "pow": "{} ** {}",
    "negative": "-{}",
    "square": "{} ** 2",
    "reciprocal": "1 / {}",
    "rsqrt": "1 / sqrt({})",
    "equal": "{} == {}",
    "not_equal": "{} != {}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "greater": "{} > {}",
    "greater_equal": "{} >= {}",
    "logical_and": "{} & {}",
    "logical_or": "{} | {}",
    "logical_xor": "{} ^ {}",
    "logical_not": "~{}",
    "bitwise_and": "{} & {}",
    "bitwise_or": "{} | {}",
    "bitwise_xor": "{} ^ {}",
    "bitwise_invert": "~{}",
    "bitwise_left_shift": "{} << {}",
    "bitwise_right_shift": "{} >> {}",
    "clip": "minimum(maximum({}, {}), {})",
}
INVERSES = {"asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"}


class NumExprWriter(Writer):
    """Writes nested expressions. Literals become operands, or they would force float64."""

    def __init__(self) -> None:
        super().__init__()
        self.literals: dict[str, float] = {}

    def spell(self, value: Any) -> str:
        if isinstance(value, Term):
            return value.text
        name = f"c{len(self.literals)}"
        self.literals[name] = value
        return name

    def term(self, text: str) -> Term:
        return Term(self, text)

    def call(self, name: str, *arguments: Any, **keywords: Any) -> Term:
        if name in SPELLINGS:
            return self.term(f"({SPELLINGS[name].format(*map(self.spell, arguments))})")
        return super().call(f"arc{name[1:]}" if name in INVERSES else name, *arguments, **keywords)


class NumExpr(Peer):
    version = numexpr.__version__

    def prepare(self, case: Case, outputs: Sequence[Output]) -> Job:
        writer = NumExprWriter()
        texts = writer.trace(case)
        scalar_type = dtype(case.inexact_type or case.buffers[0].type)
        arguments = case.arguments(case.fill_buffers(NUMPY_OFFSET))
        named = {f"x{i}": x for i, x in enumerate(arguments)} | writer.literals
        arrays = {k: np.asarray(x, getattr(x, "dtype", scalar_type)) for k, x in named.items()}
        order = "K" if case.layout is Layout.FREE else "C"

        calls = []
        for text in texts:
            names, _ = numexpr.necompiler.getExprNames(text, {})
            signature = [(name, numexpr.necompiler.getType(arrays[name])) for name in names]
            program = numexpr.NumExpr(text, signature)
            inputs = [arrays[name] for name in names]
            calls.append(functools.partial(program, *inputs, order=order, ex_uses_vml=False))

        def separate() -> Any:
            return [call() for call in calls]

        def interleaved() -> Any:
            whole = np.empty(outputs[0].shape, outputs[0].type)
            for i, call in enumerate(calls):
                call(out=whole[..., i])
            return whole

        several = interleaved if case.layout is Layout.INTERLEAVED else separate
        function = calls[0] if len(calls) == 1 else several
        return Job(as_tuple(function()), python_loop(function, ()))
