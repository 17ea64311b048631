import numpy as np
import pytest

import lanewise as lw


@pytest.fixture(params=lw.backends())
def backend(request):
    """Runs the test once on each back end that this machine has."""
    lw.set_backend(request.param)
    yield request.param
    lw.set_backend(None)


@pytest.fixture
def rng():
    return np.random.default_rng(2718)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    lw.set_num_threads(0)
