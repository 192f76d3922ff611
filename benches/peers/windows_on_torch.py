"""The workloads of windows in PyTorch, eager and compiled, on planar images with no batch."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import jobs
import torch
from torch import Tensor
from torch.nn import functional

Job = Callable[[Tensor], Tensor]


def shifted(x: Tensor, height: int, width: int) -> list[Tensor]:
    """Each tap of a window as an image, with the edges repeated."""
    rows, columns = x.shape[-2:]
    padded = functional.pad(x[None], (width // 2, width // 2, height // 2, height // 2), "replicate")[0]
    return [padded[..., i : i + rows, j : j + columns] for i in range(height) for j in range(width)]


def weighted(taps: list[Tensor], weights: list[float]) -> Tensor:
    return reduce(torch.add, [tap * weight for tap, weight in zip(taps, weights) if weight])


def to_bytes(x: Tensor) -> Tensor:
    return (x + 0.5).clamp(0, 255).to(torch.uint8)


def separable(weights: list[float], x: Tensor) -> Tensor:
    across = weighted(shifted(x.float(), 1, len(weights)), weights)
    down = weighted(shifted(across, len(weights), 1), weights)
    return to_bytes(down) if x.dtype == torch.uint8 else down


def bell(taps: int) -> list[float]:
    weights = torch.exp(-18 * ((torch.arange(taps) - taps // 2) / taps) ** 2)
    return [float(weight) for weight in weights / weights.sum()]


def sobel(x: Tensor) -> Tensor:
    taps = shifted(x, 3, 3)
    return torch.hypot(weighted(taps, [-1, 0, 1, -2, 0, 2, -1, 0, 1]), weighted(taps, [-1, -2, -1, 0, 0, 0, 1, 2, 1]))


def demosaic(raw: Tensor) -> Tensor:
    nw, n, ne, w, own, e, sw, s, se = shifted(raw.float(), 3, 3)
    beside, above, corners = (w + e) / 2, (n + s) / 2, (nw + ne + sw + se) / 4
    y, x = torch.arange(raw.shape[-2], device=raw.device)[:, None], torch.arange(raw.shape[-1], device=raw.device)
    row, column = y % 2 == 0, x % 2 == 0
    red = torch.where(row, torch.where(column, own, beside), torch.where(column, above, corners))
    blue = torch.where(row, torch.where(column, corners, above), torch.where(column, beside, own))
    return to_bytes(torch.cat([red, torch.where((y + x) % 2 == 0, (beside + above) / 2, own), blue]))


def camera(raw: Tensor) -> Tensor:
    """The steps of the example."""
    height, width = raw.shape[-2:]
    y, x = torch.arange(height, device=raw.device)[:, None], torch.arange(width, device=raw.device)
    gains = torch.where((y + x) % 2 == 1, 1.0, torch.where(x % 2 == 0, 1.8, 1.5))
    rgb = demosaic(to_bytes(raw * gains)).float()
    disc = [(tap, (k // 5 - 2) ** 2 + (k % 5 - 2) ** 2) for k, tap in enumerate(shifted(rgb, 5, 5))]
    pairs = [(tap, torch.exp((tap - rgb).abs().sum(0) ** 2 / -1800 - far / 8)) for tap, far in disc if far <= 4]
    total = reduce(torch.add, [weight for _, weight in pairs])
    calm = reduce(torch.add, [tap * weight for tap, weight in pairs]) / total
    v, u = (2 * y + 1 - height) / height, (2 * x + 1 - width) / width
    scale = 1 - 0.05 * (u * u + (v * height / width) ** 2)
    grid = torch.stack([u * scale, v * scale], -1)[None]
    straight = functional.grid_sample(calm[None], grid, padding_mode="border", align_corners=False)[0]
    sharp = weighted(shifted(straight, 3, 3), [-0.125] * 4 + [2] + [-0.125] * 4).clamp(0, 255)
    return to_bytes(functional.avg_pool2d(sharp, 3))


def workloads() -> Iterator[tuple[str, Job, Tensor]]:
    def levels(*shape: int) -> Tensor:
        return torch.randint(256, shape, dtype=torch.uint8, device="cuda")

    floats, grey = torch.rand(1, jobs.SIDE, jobs.SIDE, device="cuda"), levels(1, jobs.SIDE, jobs.SIDE)
    yield "jacobi", lambda x: weighted(shifted(x, 3, 3), [0, 0.25] * 4), floats
    yield "sobel_f32", sobel, floats
    for taps in 5, 19:
        yield f"gauss{taps}_f32", partial(separable, bell(taps)), floats
        yield f"gauss{taps}_u8", partial(separable, bell(taps)), grey
    yield "box15_f32", partial(separable, [1 / 15] * 15), floats
    yield "erode3_u8", lambda x: reduce(torch.minimum, shifted(x, 3, 3)), grey
    yield "median3_u8", lambda x: torch.stack(shifted(x, 3, 3)).median(0).values, grey
    yield "demosaic_u8", demosaic, grey
    yield "resize_area_rgb8", lambda x: to_bytes(functional.avg_pool2d(x.float(), 12)), levels(3, 4320, 7680)
    yield "camera", camera, levels(1, 2160, 3840)


def measure() -> Iterator[tuple[str, str, float]]:
    new_event: Any = partial(torch.cuda.Event, enable_timing=True)
    for name, function, image in workloads():
        for program, version in ("torch", function), ("torch.compile", torch.compile(function, dynamic=False)):
            yield program, name, jobs.on_gpu(partial(version, image), new_event, torch.cuda.Event.elapsed_time)
        torch.compiler.reset()
    torch.cuda.empty_cache()
