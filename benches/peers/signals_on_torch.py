"""Transforms, filters and the radar in PyTorch, as written and compiled."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jobs
import torch
from torch import Tensor, fft
from torch.nn.functional import conv1d, pad

N = jobs.SIDE**2


def noise(*shape: int, dtype: torch.dtype = torch.complex64) -> Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def compress(x: Tensor, window: Tensor, response: Tensor) -> Tensor:
    """The inverse's scale is left to the response, which saves a pass."""
    return fft.ifft(fft.fft(x * window) * response, norm="forward")


def power(parts: Tensor) -> Tensor:
    """The compiler fuses only real numbers."""
    return parts[..., 0] ** 2 + parts[..., 1] ** 2


def spectrogram(x: Tensor, window: Tensor) -> Tensor:
    return power(torch.view_as_real(fft.rfft(x.unfold(0, 1024, 256) * window)))


def shifted_sum(x: Tensor, taps: Tensor) -> Tensor:
    padded = pad(x, (31, 31))
    return sum((padded[k : k + len(x)] * taps[k] for k in range(1, 63)), padded[: len(x)] * taps[0])


def cancel(parts: Tensor, taper: Tensor) -> Tensor:
    """Also moves the pulses to the last axis, and pads them, as suits cuFFT."""
    moving = (parts[:, :-2] - 2 * parts[:, 1:-1] + parts[:, 2:]) * taper[:, None, None]
    return pad(moving.transpose(1, 2), (0, 0, 0, 2)).contiguous()


def detect(parts: Tensor) -> tuple[Tensor, Tensor]:
    cells = power(parts)
    ranges, dopplers = cells.shape[1:]
    padded = pad(cells, (1, 1, 16, 16), mode="reflect")

    def near(along: int, across: int = 0) -> Tensor:
        return padded[:, 16 + along : 16 + along + ranges, 1 + across : 1 + across + dopplers]

    around = near(4) + near(-4)
    for along in range(5, 17):
        around = around + near(along) + near(-along)
    rival = torch.maximum(near(-1), near(1))
    for along in -1, 0, 1:
        rival = torch.maximum(rival, torch.maximum(near(along, -1), near(along, 1)))
    return cells, (cells > 43 / 26 * around) & (cells > rival)


def radar(steps: list[Callable[..., Any]], echoes: Tensor, matched: Tensor, taper: Tensor) -> tuple[Tensor, Tensor]:
    """What `examples/radar/chain.rs` does, with its results transposed."""
    compressed = fft.ifft(fft.fft(echoes).mul_(matched), norm="forward")[..., : 4096 - 511]
    moving = torch.view_as_complex(steps[0](torch.view_as_real(compressed), taper))
    return steps[1](torch.view_as_real(fft.fft(moving)))


def workloads() -> Iterator[tuple[str, str, Callable[[], Any]]]:
    for length in 256, 1000, 4096, 16384, 1 << 20:
        yield "torch", f"fft_{length}", partial(fft.fft, noise(N // 2 // length, length))
    x, window, taps = (noise(length, dtype=torch.float32) for length in (N, 4096, 63))
    yield "torch", "rfft_4096", partial(fft.rfft, x.view(-1, 4096))
    yield "torch", "fft2", partial(fft.fft2, noise(4096, 4096))
    yield "torch", "fir63", partial(conv1d, x[None, None], taps[None, None], padding=31)
    yield "torch.compile", "fir63", partial(torch.compile(shifted_sum), x, taps)
    echoes, response = noise(64, 128, 4096), noise(4096)
    programs: dict[str, Callable[..., Any]] = {"torch": lambda function: function, "torch.compile": torch.compile}
    for program, prepare in programs.items():
        yield program, "pulse_compression", partial(prepare(compress), echoes, window, response)
        yield program, "spectrogram", partial(prepare(spectrogram), x, window[:1024])
        yield program, "radar", partial(radar, [prepare(cancel), prepare(detect)], echoes, response, window[:126])


def measure() -> Iterator[tuple[str, str, float]]:
    new_event = partial(torch.cuda.Event, enable_timing=True)
    for program, name, job in workloads():
        yield program, name, jobs.on_gpu(job, new_event, torch.cuda.Event.elapsed_time)
    torch.cuda.empty_cache()
