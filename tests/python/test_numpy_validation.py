"""NumPy's own validation files, read from the installed package, at their own tolerances."""

from pathlib import Path

import numpy as np
import pytest

import lanewise as lw

PREFIX = "umath-validation-set-"
FILES = sorted((Path(np.__file__).parent / "_core/tests/data").glob(f"{PREFIX}*.csv"))


def read_rows(path, dtype):
    """Inputs, outputs and tolerances. A row is: type, input bits, output bits, ULPs."""
    rows = [line.split(",") for line in path.read_text().splitlines()]
    rows = [row for row in rows if row[0] == f"np.{dtype.name}"]
    bits = np.array([[int(row[1], 16), int(row[2], 16)] for row in rows], f"u{dtype.itemsize}")
    inputs, outputs = bits.T.copy().view(dtype)
    return inputs, outputs, [int(row[3]) for row in rows]


def ordinals(values):
    """Python integers that step by one from each float to the next."""
    bits = np.abs(values).view(f"u{values.itemsize}").tolist()
    return [-n if negative else n for n, negative in zip(bits, np.signbit(values), strict=True)]


def test_the_files_are_found():
    assert len(FILES) >= 20


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("dtype", [np.dtype("float32"), np.dtype("float64")], ids=str)
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem.removeprefix(PREFIX))
def test_validation_file(path, dtype):
    function = getattr(lw, path.stem.removeprefix(PREFIX).replace("arc", "a"))
    inputs, wanted, tolerances = read_rows(path, dtype)
    got = function(inputs)
    assert got.dtype == dtype
    np.testing.assert_array_equal(np.isnan(got), np.isnan(wanted))
    steps = [abs(a - b) for a, b in zip(ordinals(got), ordinals(wanted), strict=True)]
    wrong = np.greater(steps, tolerances) & ~np.isnan(wanted)
    assert not wrong.any(), f"{inputs[wrong]} give {got[wrong]}, not {wanted[wrong]}"
