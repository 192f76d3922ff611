"""Histograms, scatters, sorts and selection in PyTorch. Its sums of floats do not repeat."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jobs
import torch
from torch import Tensor

N = jobs.SIDE**2
HEIGHT, WIDTH = 480, 640


def integers(end: int, count: int, dtype: torch.dtype) -> Tensor:
    return torch.randint(end, (count,), dtype=dtype, device="cuda")


def survey(points: Tensor) -> tuple[Tensor, Tensor]:
    """What `examples/point_cloud/survey.rs` does, in the benchmark's box."""
    low, sides = points.new_tensor([-8.0, -8.0, -1.0]), (256, 256, 64)

    def depths(points: Tensor, kept: Tensor) -> Tensor:
        x, y, z = (points - points.new_tensor([0.0, -16.0, 13.0])).unbind(1)
        depth = 0.8 * y - 0.6 * z
        row = (HEIGHT / 2 - WIDTH * (0.6 * y + 0.8 * z) / depth).floor().int()
        column = (WIDTH / 2 + WIDTH * x / depth).floor().int()
        seen = kept & (depth > 0) & (row >= 0) & (row < HEIGHT) & (column >= 0) & (column < WIDTH)
        image = points.new_full((HEIGHT * WIDTH,), torch.inf)
        return image.scatter_reduce_(0, (row * WIDTH + column)[seen].long(), depth[seen], "amin")

    voxels = ((points - low) * 16).floor().int()
    kept = ((voxels >= 0) & (voxels < voxels.new_tensor(sides))).all(1)
    numbers = (voxels[:, 0] * sides[1] + voxels[:, 1]) * sides[2] + voxels[:, 2]
    sums = points.new_zeros((sides[0] * sides[1] * sides[2], 4))
    sums.index_add_(0, numbers[kept], torch.nn.functional.pad(points[kept], (0, 1), value=1.0))
    means = sums[:, :3] / sums[:, 3:]
    return means, depths(points, kept)


def scene(count: int) -> Tensor:
    """Rolling ground, wider than the box."""
    x, y = (20 * torch.rand(2, count, device="cuda") - 10).unbind(0)
    return torch.stack([x, y, torch.sin(x) * torch.cos(y) + 0.5], 1)


def workloads() -> Iterator[tuple[str, Callable[[], Any]]]:
    x, indices = torch.rand(N, device="cuda"), integers(1 << 20, N, torch.int32)
    for name, end in ("histogram_u8", 256), ("histogram_u8_equal", 1):
        yield name, partial(torch.bincount, integers(end, 4 * N, torch.uint8), minlength=256)
    for name, values in ("scatter_add_i32", integers(16, N, torch.int32)), ("scatter_add_f32", x):
        yield name, partial(values.new_zeros(1 << 20).index_add_, 0, indices, values)
    yield "sort_u32", integers(1 << 31, N, torch.int32).sort
    yield "argsort_f32", partial(x.argsort, stable=True)
    yield "sort_rows", x.view(-1, 1024).sort
    yield "top100", partial(x.topk, 100)
    yield "top32_rows", partial(x.view(jobs.SIDE, -1).topk, 32)
    yield "median", x.median
    yield "point_cloud", partial(survey, scene(1 << 22))


def measure() -> Iterator[tuple[str, str, float]]:
    new_event = partial(torch.cuda.Event, enable_timing=True)
    for name, job in workloads():
        yield "torch", name, jobs.on_gpu(job, new_event, torch.cuda.Event.elapsed_time)
    torch.cuda.empty_cache()
