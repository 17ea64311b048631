"""PyTorch's sparse tensors, in CSR with 32-bit indices, which MKL takes as they are."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from ..case import Array, Function, Shape
from ..sparse_case import FACTOR, THRESHOLD, Coo, Csr
from .sparse_base import SparsePeer

torch.set_grad_enabled(False)
torch.sparse.check_sparse_tensor_invariants.disable()


def threshold(a: Any) -> Any:
    """PyTorch has no call that drops entries."""
    values = a.values().tanh()
    keep = values > THRESHOLD
    kept = keep.nonzero().squeeze(1)
    starts = functional.pad(keep.cumsum(0, dtype=torch.int32), (1, 0))
    return torch.sparse_csr_tensor(
        starts.index_select(0, a.crow_indices()),
        a.col_indices().index_select(0, kept),
        values.index_select(0, kept),
        a.shape,
    )


def scale_rows(a: Any, w: Any) -> Any:
    """CSR tensors do not broadcast."""
    result = a.clone()
    result.values().mul_(w.repeat_interleave(a.crow_indices().diff(), output_size=a._nnz()))
    return result


def column_sums(a: Any) -> Any:
    return torch.zeros(a.shape[1]).index_add_(0, a.col_indices(), a.values())


def add_unsorted(b: Any, u: Any) -> Any:
    rows = u.coalesce().to_sparse_csr()
    indices = rows.crow_indices().int(), rows.col_indices().int()
    return b + torch.sparse_csr_tensor(*indices, rows.values(), b.shape)


class TorchSparse(SparsePeer):
    version = torch.__version__

    def ways(self, shape: Shape) -> Mapping[str, Sequence[Function]]:
        ones = torch.ones(shape[1])
        return {
            "add": [torch.add],
            "multiply": [torch.mul],
            "combine": [lambda a, b, c: torch.add(torch.add(a * 2, b, alpha=3), c, alpha=-1)],
            "scale": [lambda a: a * FACTOR],
            "threshold": [threshold],
            "scale-rows": [scale_rows],
            "row-sums": [lambda a: a.sum(1, keepdim=True), lambda a: a.mv(ones)],
            "column-sums": [column_sums],
            "unsorted": [add_unsorted],
        }

    def from_csr(self, matrix: Csr, shape: Shape) -> Any:
        return torch.sparse_csr_tensor(*map(torch.tensor, reversed(matrix)), shape)

    def from_coo(self, matrix: Coo, shape: Shape) -> Any:
        indices = torch.tensor(np.stack([matrix.rows, matrix.columns]), dtype=torch.int64)
        return torch.sparse_coo_tensor(indices, torch.tensor(matrix.data), shape)

    def from_weights(self, weights: Array, shape: Shape) -> Any:
        return torch.tensor(weights)

    def to_scipy(self, result: Any) -> Any:
        if result.ndim == 1 or result.shape[1] == 1:
            return result.to_dense().numpy()
        parts = result.values(), result.col_indices(), result.crow_indices()
        return sparse.csr_array(tuple(part.numpy() for part in parts), result.shape)
