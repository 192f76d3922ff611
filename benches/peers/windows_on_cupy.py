"""The workloads of windows that CuPy's `ndimage` has functions for."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cupy
import jobs
from cupyx.scipy import ndimage


def workloads() -> Iterator[tuple[str, Callable[[], Any]]]:
    floats = cupy.random.random((jobs.SIDE, jobs.SIDE), dtype=cupy.float32)
    grey = (256 * floats).astype(cupy.uint8)
    cross = cupy.array([[0, 0.25, 0], [0.25, 0, 0.25], [0, 0.25, 0]], cupy.float32)
    yield "jacobi", partial(ndimage.correlate, floats, cross, mode="nearest")
    yield "sobel_f32", lambda: cupy.hypot(ndimage.sobel(floats, 0), ndimage.sobel(floats, 1))
    for taps in 5, 19:
        for name, image in ("f32", floats), ("u8", grey):
            yield f"gauss{taps}_{name}", partial(ndimage.gaussian_filter, image, taps / 6, truncate=2.8, mode="mirror")
    yield "box15_f32", partial(ndimage.uniform_filter, floats, 15, mode="mirror")
    yield "erode3_u8", partial(ndimage.minimum_filter, grey, 3, mode="nearest")
    for side in 3, 5:
        yield f"median{side}_u8", partial(ndimage.median_filter, grey, side, mode="nearest")


def measure() -> Iterator[tuple[str, str, float]]:
    for name, job in workloads():
        yield "CuPy", name, jobs.on_gpu(job, cupy.cuda.Event, cupy.cuda.get_elapsed_time)
    cupy.get_default_memory_pool().free_all_blocks()
