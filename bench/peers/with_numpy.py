"""NumPy, with SciPy's special functions where they are installed."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import formulas
from ..case import Array, Case, Function, as_tuple
from .base import NUMPY_OFFSET, Job, Output, Peer, namespace, python_loop, rival_function, then


def logsumexp(x: Array, axis: Any) -> Any:
    if x.dtype.kind in "biu":
        x = x.astype(np.result_type(x, np.float16))
    peak = x.max(axis, keepdims=True)
    return np.log(np.exp(x - peak).sum(axis)) + peak.squeeze(axis)


# Methods and ufunc reductions skip a layer of Python that np.sum and its kin go through.
XP = namespace(
    np,
    sum=np.add.reduce,
    prod=np.multiply.reduce,
    max=np.maximum.reduce,
    min=np.minimum.reduce,
    **{
        name: getattr(np.ndarray, name)
        for name in ["mean", "var", "std", "argmax", "argmin", "all", "any", "clip", "copy"]
    },
    astype=lambda x, to: x.astype(to, order="C"),
    rsqrt=lambda x: 1 / np.sqrt(x),
    relu=lambda x: np.maximum(x, 0),
    logsumexp=logsumexp,
)
with contextlib.suppress(ImportError):
    from scipy import special

    XP.erf, XP.erfc, XP.xlogy = special.erf, special.erfc, special.xlogy
    XP.sigmoid = special.expit
    XP.gelu = lambda x: 0.5 * x * (1 + special.erf(x * math.sqrt(0.5)))

NATIVES: dict[Any, Function] = {formulas.mean_ignoring_nan: lambda x: np.nanmean(x, axis=1)}


class NumPy(Peer):
    version = np.__version__

    def prepare(self, case: Case, outputs: Sequence[Output]) -> Job:
        arguments = case.arguments(case.fill_buffers(NUMPY_OFFSET))
        function = rival_function(case, XP, NATIVES)
        results = as_tuple(function(*arguments))
        if np.may_share_memory(results[0], arguments[0]):
            function = then(function, XP.copy)
        return Job(results, python_loop(function, arguments))
