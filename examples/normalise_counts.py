"""Normalises a sparse matrix of counts, and finds the columns that vary most.

Run it with `python examples/normalise_counts.py`. It needs SciPy.
"""

from typing import Any

import numpy as np
from scipy import sparse

import lanewise as lw

TARGET_TOTAL = 100.0


@lw.fuse
def column_moments(x: Any) -> tuple[Any, Any]:
    return lw.mean(x, axis=0), lw.var(x, axis=0)


def normalise(counts: Any, threshold: float) -> Any:
    """log1p of the counts, with each row scaled to one total, and without the small results."""
    totals = lw.sum(counts, axis=1, keepdims=True)
    # counts / totals would be 0 / 0 all along an empty row, so visit the stored entries alone.
    return lw.map_stored(
        lambda count, total: lw.log1p(count / total * TARGET_TOTAL),
        counts,
        totals,
        threshold=threshold,
    )


def draw_counts(rows: int, columns: int, events: int) -> Any:
    """One entry for each event, so there are duplicates. A tenth of the rows have none."""
    rng = np.random.default_rng(0)
    row = rng.choice(np.flatnonzero(rng.random(rows) > 0.1), events)
    column = (columns * rng.random(events) ** 4).astype(int)
    return sparse.coo_array((np.ones(events, np.int32), (row, column)), shape=(rows, columns))


if __name__ == "__main__":
    counts = draw_counts(5000, 2000, 1_000_000).tocsr()
    normalised = normalise(counts, threshold=0.5)
    mean, variance = column_moments(normalised)
    print(f"{normalised.nnz:,} of {counts.nnz:,} entries are above the threshold")
    for column in np.argsort(-variance)[:3]:
        print(f"column {column}: mean {mean[column]:.3f}, variance {variance[column]:.3f}")
