"""NumPy, which uses one thread. Video and warps are left to OpenCV, and `nearest_centroid` would take 32 GiB."""

import jobs
import numpy
from scipy.special import erf


def measure():
    rng = numpy.random.default_rng(1)
    uniform = lambda shape: rng.random(shape, dtype=numpy.float32)
    for name, function, arguments in jobs.workloads(numpy, uniform, numpy.arange, numpy.ndarray.astype, erf):
        if not name.startswith(("yuyv", "warp", "nearest")):
            yield "NumPy", name, jobs.on_host(jobs.job_of(name, function, arguments))
