"""Threads, fork and reference counts."""

import contextlib
import gc
import multiprocessing
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from random_arrays import assert_identical

import lanewise as lw


def test_many_threads_share_functions_and_caches():
    fused = lw.fuse(lambda x, n: x - x.max(axis=-1, keepdims=True) + n + x.shape[0])

    def work(seed):
        rng = np.random.default_rng(seed)
        for turn in range(150):
            x = rng.integers(-9, 9, (rng.integers(1, 9), rng.choice([3, 50, 20_000])))
            assert_identical(fused(x, turn), fused.__wrapped__(x, turn))
            assert_identical(lw.sum(x, axis=turn % 2), x.sum(axis=turn % 2))
            assert_identical(lw.evaluate(f"x * {turn % 7}", x=x), x * (turn % 7))
            if seed == 0 and turn % 10 == 0:
                lw.set_backend(str(rng.choice(lw.backends())))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
        lw.set_backend(None)


def test_only_long_work_lets_other_threads_run():
    ready, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(ready.wait()))
    short, long = np.ones(100), np.ones(1 << 22)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that the thread runs only if a call gives up the GIL
    try:
        thread.start()
        ready.set()
        for _ in range(20_000):
            lw.exp(short)
        assert not ran
        assert any(lw.exp(long) is not None and ran for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_threaded_call_works_in_a_forked_child(backend, rng):
    lw.set_num_threads(2)
    x = rng.standard_normal(1 << 21)
    expected = lw.sum(lw.tanh(x))

    def child():
        assert lw.sum(lw.tanh(x)) == expected
        assert lw.evaluate("max(x * 0 + 3)", x=x) == 3  # new code

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == 0
    assert lw.sum(lw.tanh(x)) == expected


def test_tracing_does_not_keep_the_arguments():
    x = np.ones(4)
    before = sys.getrefcount(x)
    lw.fuse(lambda x, n: x[n:] + 1)(x, 1)
    assert sys.getrefcount(x) == before


SHIFTED = lw.fuse(lambda x, y: (x[1:] + y, x.sum(), {"y": y}))
MASKED = np.ma.ones(4)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: lw.add(x, 2**70, out=x),
        lambda x: lw.sum(x, axis=(0,), dtype=np.float64),
        lambda x: lw.add(x.astype(">f4"), [1, 2, 3, 4], out=x.astype(">f8")),
        lambda x: lw.add(x, np.float32(1)),
        lambda x: lw.add.explain(x, x),
        lambda x: lw.evaluate("x + 1, sum(x)", x=x),
        lambda x: SHIFTED(x, 1.5),
        lambda x: SHIFTED(x, y=[1, 2, 3]),
        lambda x: SHIFTED(x, x),
        lambda x: lw.add([1, 2], x),
        lambda x: lw.add(x, MASKED),
        lambda x: lw.sum(x, axis=3),
        lambda x: lw.add(x, 1j, out=x),
        lambda x: lw.add(np.int8([1]), 300),
        lambda x: lw.evaluate("x +", x=x),
    ],
)
def test_calls_leak_nothing(call):
    x = np.ones(4, np.float32)

    def repeat(count):
        for _ in range(count):
            with contextlib.suppress(TypeError, ValueError, OverflowError, SyntaxError):
                call(x)
        gc.collect()
        counts = [sys.getrefcount(item) for item in (x, x.dtype, MASKED, lw.add, SHIFTED)]
        return counts, tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        (counts_before, bytes_before), (counts, used) = repeat(100), repeat(1000)
    finally:
        tracemalloc.stop()
    assert counts == counts_before
    assert used - bytes_before < 8000
