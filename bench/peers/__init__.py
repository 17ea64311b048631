"""One module for each library that is timed. A worker process imports only its own."""

# Name: module and class.
DENSE_RIVALS = {
    "numpy": "with_numpy.NumPy",
    "numexpr": "with_numexpr.NumExpr",
    "torch": "with_torch.Eager",
    "compile": "with_torch.Compiled",
    "jax": "with_jax.Jax",
}
SPARSE_RIVALS = {
    "scipy": "with_scipy.SciPy",
    "graphblas": "with_graphblas.GraphBlas",
    "torch.sparse": "with_torch_sparse.TorchSparse",
}
RIVALS = DENSE_RIVALS | SPARSE_RIVALS
OURS = {"lanewise": "with_lanewise.FromPython", "lanewise-c": "with_c.FromC"}
PEERS = {**RIVALS, **OURS, "copy": "with_c.StreamingCopy"}
