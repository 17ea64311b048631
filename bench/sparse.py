"""Runs the sparse family, with Lanewise's peak memory and its growth in time on the large cases."""

import fnmatch
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import report
from .measure import Bench
from .results import Result
from .sparse_case import ENTRIES, RECIPES, ROW_KINDS, Matrices, SparseCase, case_name

OURS = "lanewise"


def measure(bench: Bench, matrices: Matrices, case: SparseCase, peers: Sequence[str]) -> Result:
    expected, result_bytes = matrices.expect(case.job)
    operands = f"float32({'x'.join(map(str, case.shape))})"
    result = Result(case.family, case.name, case.size, operands, case.input_bytes + result_bytes)
    bench.compete(peers, case, expected, result)
    return result


def measure_kind(
    bench: Bench, kind: str, size: str, seed: int, jobs: Sequence[str]
) -> Iterator[Result]:
    def run(entries: int, peers: Sequence[str]) -> Iterator[Result]:
        with tempfile.TemporaryDirectory() as folder:
            matrices = Matrices(kind, entries, seed, Path(folder), jobs)
            for case in matrices.cases(size):
                yield measure(bench, matrices, case, peers)

    checks_cost = size == "large" and OURS in bench.workers
    tenths = {r.name: r.seconds for r in run(ENTRIES[size] // 10, [OURS])} if checks_cost else {}
    for result in run(ENTRIES[size], list(bench.workers)):
        if OURS in result.seconds and OURS in tenths.get(result.name, ()):
            result.growth = result.seconds[OURS] / tenths[result.name][OURS]
            result.peak_bytes = bench.workers[OURS].ask("peak_bytes")
        yield result


def measure_all(
    bench: Bench, sizes: Sequence[str], seed: int, patterns: Sequence[str]
) -> Iterator[Result]:
    def is_wanted(name: str) -> bool:
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)

    for size in sizes:
        for kind in ROW_KINDS:
            if jobs := [job for job in RECIPES if is_wanted(case_name(job, kind))]:
                yield from measure_kind(bench, kind, size, seed, jobs)


def print_costs(results: Sequence[Result]) -> None:
    rows = [
        (result.name, report.ratio(result.peak_bytes / result.bytes), f"{result.growth:.1f}")
        for result in results
        if result.peak_bytes is not None
    ]
    titles = {"case": -24, "peak memory / (inputs + result)": 31, "time / that of a tenth": 22}
    if rows:
        table = report.Table(titles)
        for row in rows:
            table.row(row)
