"""Looks for layouts and reductions that move bytes much more slowly than contiguous ones do."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from . import formulas
from .case import CACHE_LINE, SIZES, Call, Case, Layout, Operand, Shape, Values, array, dtype
from .measure import Bench
from .report import Table
from .results import Result

PEER = "lanewise-c"
TYPES = ["uint8", "int16", "float16", "float32", "float32", "float32", "float64", "complex128"]
REDUCTIONS = ["sum", "sum", "max", "min", "mean", "var", "argmax"]
# Sums neither cancel nor overflow float16.
SMALL_POSITIVE = Values(0, 0.002)
# A padded row is at least this long, so that few of its cache lines are partly used.
PADDED_ROW_BYTES = 16 * CACHE_LINE
WORST_SHOWN = 15


class Draw:
    """A random case whose largest operand has as many bytes as a float32 one of the size."""

    def __init__(self, number: int, size: str, seed: int) -> None:
        self.rng = np.random.default_rng([seed, number])
        self.type = str(self.rng.choice(TYPES))
        self.width = dtype(self.type).itemsize
        self.shape = self.draw_shape(SIZES[size] * 4 // self.width)
        kind = self.rng.choice(["copy", "combine", "reduce"], p=[0.2, 0.35, 0.45])
        self.case = replace(getattr(self, kind)(), name=str(number), family="cliffs", size=size)

    def draw_shape(self, count: int) -> Shape:
        """Short, power-of-two and arbitrary extents. One takes up whatever is left."""
        extents: list[int] = []
        for _ in range(self.rng.integers(1, 6)):
            most = max(2.0, (count / math.prod(extents)) ** 0.6)
            if most < 4:
                break
            extent = math.exp(self.rng.uniform(math.log(2), math.log(most)))
            choices = [int(self.rng.integers(2, 9)), 2 ** round(math.log2(extent)), round(extent)]
            extents.append(int(self.rng.choice(choices)))
        extents.append(max(2, round(count / math.prod(extents))))
        return tuple(self.rng.permutation(extents).tolist())

    def operand(self, shape: Shape) -> Operand:
        """A view of the shape: perhaps permuted, reversed along an axis, or with padded rows."""
        rank = len(shape)
        axes = self.rng.permutation(rank) if self.rng.random() < 0.7 else np.arange(rank)
        stored = [shape[axis] for axis in np.argsort(axes)]
        index = [slice(None)] * rank
        if self.rng.random() < 0.15:
            index[self.rng.integers(rank)] = slice(None, None, -1)
        if self.rng.random() < 0.3 and stored[-1] * self.width >= PADDED_ROW_BYTES:
            padding = int(self.rng.integers(1, 20))
            stored[-1] += padding
            index[-1] = slice(padding, None)
        values = SMALL_POSITIVE if self.type == "float16" else Values(0, 100)
        whole = array(self.type, *stored, values=values)
        sliced = whole if all(part == slice(None) for part in index) else whole[tuple(index)]
        return sliced if all(axes == np.arange(rank)) else sliced.permute(*axes.tolist())

    def copy(self) -> Case:
        return Case(Call("copy"), [self.operand(self.shape)], Layout.ROW_MAJOR)

    def combine(self) -> Case:
        operands = [self.operand(self.shape)]
        for _ in range(self.rng.integers(1, 3)):
            broadcast = self.rng.random(len(self.shape)) < self.rng.choice([0, 0.5])
            operands.append(self.operand(tuple(np.where(broadcast, 1, self.shape).tolist())))
        return Case(Call("add") if len(operands) == 2 else formulas.multiply_add, operands)

    def reduce(self) -> Case:
        name = "sum" if "complex" in self.type else str(self.rng.choice(REDUCTIONS))
        rank = len(self.shape)
        count = 1 if name == "argmax" else self.rng.integers(1, rank)
        axes = tuple(sorted(self.rng.permutation(rank)[:count].tolist()))
        call = Call(name, axes[0] if count == 1 else axes)
        result = "float64" if name in ["mean", "var"] and "int" in self.type else ""
        return Case(call, [self.operand(self.shape)], result=result)


def contiguous_twin(case: Case, moved: int) -> Case:
    """The same formula on plain vectors, moving the same number of bytes."""
    buffer, formula = case.buffers[0], case.formula
    streams = len(case.operands) + 1
    if isinstance(formula, Call) and formula.axis is not None:
        formula, streams = replace(formula, axis=0), 1
    count = moved // streams // dtype(buffer.type).itemsize
    operands = [array(buffer.type, count, values=buffer.values) for _ in case.operands]
    return replace(case, formula=formula, operands=operands)


@dataclass
class Finding:
    case: Case
    result: Result
    twin: Result

    @property
    def slowdown(self) -> float:
        return rate(self.twin) / rate(self.result)

    def cells(self) -> list[str]:
        formula = self.case.formula
        if isinstance(formula, Call):
            title = formula.name + ("" if formula.axis is None else f" over {formula.axis}")
        else:
            title = formula.__name__
        rates = [f"{rate(each) / 1e9:.1f}" for each in [self.result, self.twin]]
        return [self.case.name, f"{self.slowdown:.2f}", *rates, f"{title}: {self.result.operands}"]


def rate(result: Result) -> float:
    return result.bytes / result.seconds[PEER]


def findings_table() -> Table:
    return Table({"draw": 4, "slower by": 9, "GB/s": 6, "contiguous": 10, "case": -4})


def find_cliffs(bench: Bench, numbers: Iterable[int], size: str, seed: int, explain: bool) -> bool:
    """Prints every draw, then the worst and the median. Returns whether all results were right."""
    findings, all_right = [], True
    table = findings_table()
    for number in numbers:
        case = Draw(number, size, seed).case
        result = bench.measure(case)
        plan = bench.explain() if explain and not result.failures else ""
        twin = bench.measure(contiguous_twin(case, result.bytes))
        if failures := result.failures | twin.failures:
            table.row([str(number), "failed", "", "", f"{failures[PEER]}: {result.operands}"])
            all_right = False
            continue
        findings.append(Finding(case, result, twin))
        table.row(findings[-1].cells())
        print(plan, end="")

    findings.sort(key=lambda finding: finding.slowdown, reverse=True)
    if len(findings) > WORST_SHOWN:
        table = findings_table()
        for finding in findings[:WORST_SHOWN]:
            table.row(finding.cells())
    if findings:
        median = statistics.median(finding.slowdown for finding in findings)
        print(f"\n{len(findings)} draws: worst {findings[0].slowdown:.2f}, median {median:.2f}")
    return all_right
