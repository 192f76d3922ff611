"""Histograms, scatters, sorts and selection in NumPy, which uses one thread."""

from collections.abc import Iterator
from functools import partial

import jobs
import numpy as np

N = jobs.SIDE**2


def measure() -> Iterator[tuple[str, str, float]]:
    rng = np.random.default_rng(1)
    x, indices = rng.random(N, dtype=np.float32), rng.integers(1 << 20, size=N, dtype=np.int32)
    workloads = {
        "histogram_u8": partial(np.bincount, rng.integers(256, size=4 * N, dtype=np.uint8)),
        "scatter_add_i32": partial(np.add.at, np.zeros(1 << 20, np.int32), indices, indices % 16),
        "scatter_add_f32": partial(np.add.at, np.zeros(1 << 20, np.float32), indices, x),
        "sort_u32": partial(np.sort, rng.integers(1 << 32, size=N, dtype=np.uint32)),
        "sort_rows": partial(np.sort, x.reshape(-1, 1024)),
        "top100": partial(np.argpartition, x, -100),
        "top32_rows": partial(np.argpartition, x.reshape(jobs.SIDE, -1), -32),
        "median": partial(np.median, x),
    }
    for name, job in workloads.items():
        yield "NumPy", name, jobs.on_host(job)
