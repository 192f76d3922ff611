"""CuPy's array operations."""

import cupy
import jobs
from cupyx.scipy.special import erf


def measure():
    uniform = lambda shape: cupy.random.random(shape, dtype=cupy.float32)
    for name, function, arguments in jobs.workloads(cupy, uniform, cupy.arange, cupy.ndarray.astype, erf):
        job = jobs.job_of(name, function, arguments)
        yield "CuPy", name, jobs.on_gpu(job, cupy.cuda.Event, cupy.cuda.get_elapsed_time)
    cupy.get_default_memory_pool().free_all_blocks()
