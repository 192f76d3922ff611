"""The workloads for any library with NumPy's interface, and how to time them."""

import math
import statistics
import time

SIDE = 8192
FRAMES = (34560, 3840)
ROWS, COLUMNS = 1 << 20, 64
COS, SIN = math.cos(math.radians(10)), math.sin(math.radians(10))


def median_seconds(job, batch_seconds, batches, runs):
    batch_seconds(job, 2)
    return statistics.median(batch_seconds(job, runs) for _ in range(batches)) / runs


def on_host(job):
    def batch_seconds(job, runs):
        start = time.perf_counter()
        for _ in range(runs):
            job()
        return time.perf_counter() - start

    return median_seconds(job, batch_seconds, batches=7, runs=1)


def on_gpu(job, new_event, milliseconds_between):
    def batch_seconds(job, runs):
        start, end = new_event(), new_event()
        job()
        start.record()
        for _ in range(runs):
            job()
        end.record()
        end.synchronize()
        return milliseconds_between(start, end) / 1e3

    return median_seconds(job, batch_seconds, batches=9, runs=5)


def workloads(xp, uniform, arange, cast, erf):
    """Yields each name, a function, and its arguments. `uniform(shape)` gives float32 from 0 to 1."""
    square = lambda: uniform((SIDE, SIDE))
    whole = lambda x: cast(x, xp.int32)
    to_bytes = lambda x: cast(xp.clip(x + 0.5, 0, 255), xp.uint8)

    def yuyv(pairs):
        pairs = cast(pairs, xp.float32)
        y, u, v = 1.164383 * (pairs[..., 0::2] - 16), pairs[..., 1:2] - 128, pairs[..., 3:4] - 128
        return to_bytes(xp.stack([y + 1.596027 * v, y - 0.391762 * u - 0.812968 * v, y + 2.017232 * u], -1))

    def warp(image):
        along = cast(arange(SIDE), xp.float32) - SIDE / 2
        x, y = along[None, :], along[:, None]
        w = 1e-5 * x + 5e-6 * y + 1
        x, y = (xp.clip(at / w + SIDE / 2, 0, SIDE - 1) for at in (COS * x - SIN * y, SIN * x + COS * y))
        j, i = (xp.clip(whole(at), 0, SIDE - 2) for at in (x, y))
        s, t = (x - cast(j, xp.float32))[..., None], (y - cast(i, xp.float32))[..., None]
        row = lambda i: cast(image[i, j], xp.float32) * (1 - s) + cast(image[i, j + 1], xp.float32) * s
        return row(i) * (1 - t) + row(i + 1) * t

    def black_scholes(spot, strike, years, rate, volatility):
        spread = volatility * xp.sqrt(years)
        d1 = (xp.log(spot / strike) + rate * years) / spread + 0.5 * spread
        normal = lambda x: 0.5 + 0.5 * erf(x * math.sqrt(0.5))
        return spot * normal(d1) - strike * xp.exp(-rate * years) * normal(d1 - spread)

    def ragged(values, splits):
        at = splits[:-1, None] + arange(COLUMNS)
        return xp.where(at < splits[1:, None], values[xp.clip(at, 0, values.shape[0] - 1)], -1.0)

    def transpose(out, a):
        out[...] = a.T

    def indexed(a):
        return a + cast(arange(SIDE)[:, None] + arange(SIDE), xp.float32)

    def softmax(x):
        e = xp.exp(x - xp.amax(x, -1)[:, None])
        return e / e.sum(-1)[:, None]

    def layer_norm(x, gain, bias):
        centred = x - x.mean(-1)[:, None]
        return centred / xp.sqrt((centred * centred).mean(-1)[:, None] + 1e-5) * gain + bias

    def nearest_centroid(points, centres):
        apart = points[:, None, :] - centres
        return (apart * apart).sum(-1).argmin(-1)

    yield "chain", lambda a, b, c, d: a * b + c * d - 2, [square() for _ in range(4)]
    yield "broadcast", lambda a, row, col: a * row + col, [square(), uniform((SIDE,)), uniform((SIDE, 1))]
    yield "indexed", indexed, [square()]
    frames = to_bytes(255 * uniform((FRAMES[0], FRAMES[1] // 2, 4)))
    yield "yuyv_closure", yuyv, [frames]
    yield "yuyv", yuyv, [frames]
    yield "warp_f32", warp, [uniform((SIDE, SIDE, 1))]
    yield "warp_rgba8", lambda image: to_bytes(warp(image)), [to_bytes(255 * uniform((SIDE, SIDE, 4)))]
    ranges = [(50, 100), (50, 100), (0.1, 1.9), (0, 0.1), (0.1, 0.4)]
    yield "black_scholes", black_scholes, [low + span * square() for low, span in ranges]
    yield "transpose", transpose, [square(), square()]
    yield "dot", lambda a, b: (a * b).sum(), [square(), square()]
    yield "sum_axis0", lambda a: a.sum(0), [square()]
    yield "sum_axis1", lambda a: a.sum(1), [square()]
    yield "nonzero", xp.nonzero, [cast(square() < 0.1, xp.float32)]
    lengths = cast(97 * uniform((ROWS + 1,)), xp.int64)
    lengths[0] = 0
    splits = lengths.cumsum(0)
    yield "ragged", ragged, [uniform((int(splits[-1]),)), splits]
    a = square()
    yield "equals", lambda a, b: (a == b).all(), [a, a + 0]
    for name, shape in [("softmax", (SIDE, SIDE)), ("softmax_short", (ROWS, COLUMNS)), ("softmax_long", (512, 131072))]:
        yield name, softmax, [8 * uniform(shape)]
    yield "layer_norm", layer_norm, [8 * uniform((16384, 4096)), uniform((4096,)), uniform((4096,))]
    yield "zscore_columns", lambda x: (x - x.mean(0)) / x.std(0), [a]
    yield "min_max_sum", lambda x: (x.min(), x.max(), x.sum()), [a]
    yield "cumsum_axis1", lambda x: x.cumsum(1), [a]
    yield "cumsum_flat", lambda x: x.cumsum(0), [a.reshape(-1)]
    yield "black_scholes_operators", black_scholes, [low + span * square() for low, span in ranges]
    yield "nearest_centroid", nearest_centroid, [uniform((ROWS, 16)), uniform((256, 16))]


def job_of(name, function, arguments):
    """The call to time. Like ours, `equals` waits for its answer."""
    return (lambda: bool(function(*arguments))) if name == "equals" else (lambda: function(*arguments))
