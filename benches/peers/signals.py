"""Compares the signal toolbox with SciPy: its errors against `float64`, and its times against the same types.

    python3 benches/peers/signals.py [--samples N] [--binary BUILT]
"""

import argparse
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft, signal

Array = Any


def channels(z: Array, taps: Array, count: int) -> Array:
    """SciPy has no channeliser. This is its definition."""
    times, frames = np.arange(z.shape[1]), -(-z.shape[1] // count)
    turns = np.exp(-2j * np.pi * np.arange(count) / count).astype(z.dtype)
    return np.stack([signal.upfirdn(taps, z * turns[times * k % count], down=count)[:, :frames] for k in range(count)], 1)


def functions(given: dict[str, Array]) -> dict[str, Callable[[], Array]]:
    x, z, short, long, sos, (b, a) = (given[name] for name in ("x", "z", "short", "long", "sos", "ba"))
    segments, length = {"fs": 8000, "nperseg": 512, "noverlap": 384}, x.shape[1]
    spectra = signal.stft(x, **segments)[2]
    return {
        "convolve_31": lambda: signal.oaconvolve(x, short[None], "same", axes=1),
        "convolve_1000": lambda: signal.oaconvolve(x, long[None], "full", axes=1),
        "correlate_complex": lambda: signal.correlate(z, long[None], "valid", "fft"),
        "lfilter_2": lambda: signal.lfilter(sos[0, :3], sos[0, 3:], x),
        "lfilter_6": lambda: signal.lfilter(b, a, x),
        "sosfilt_8": lambda: signal.sosfilt(sos, x),
        "sosfilt_blocks": lambda: signal.sosfilt(sos, x)[:, length // 2 :],
        "resample_160_147": lambda: signal.resample_poly(x, 160, 147, axis=1),
        "resample_1_4": lambda: signal.resample_poly(z, 1, 4, axis=1),
        "channelize_poly": lambda: channels(z, long, 100),
        "stft": lambda: signal.stft(x, **segments)[2],
        "istft": lambda: signal.istft(spectra, **segments)[1],
        "spectrogram": lambda: signal.spectrogram(x, **segments)[2],
        "welch": lambda: signal.welch(x, **segments)[1],
        "welch_complex": lambda: signal.welch(z, window="flattop", return_onesided=False, **segments)[1],
        "hilbert": lambda: signal.hilbert(x),
        "unwrap": lambda: np.unwrap(x),
        "dct": lambda: fft.dct(x.reshape(-1, 500), norm="ortho"),
        "idct": lambda: fft.idct(x.reshape(-1, 500)),
        "chirp": lambda: signal.chirp(np.arange(length, dtype=float), 0.01, length, 0.4, "logarithmic"),
        "firwin": lambda: signal.firwin(101, [1000, 2500], window=("kaiser", 7), fs=8000),
        "kaiser": lambda: signal.windows.kaiser(1001, 14),
        "flattop": lambda: signal.windows.flattop(1000),
    }


def compare(options: argparse.Namespace, folder: Path) -> None:
    random = np.random.default_rng(1)

    def noise(*shape: int) -> Array:
        return 2 * random.standard_normal(shape, np.float32)

    shape = 4, options.samples
    given = {"x": noise(*shape), "z": noise(*shape) + 1j * noise(*shape), "short": noise(31), "long": noise(1000)}
    given |= {"sos": signal.butter(8, 0.02, output="sos"), "ba": np.stack(signal.cheby1(6, 1, 0.1))}
    for name, values in given.items():
        np.save(folder / f"given_{name}.npy", values)
    command = [options.binary] if options.binary else ["cargo", "matx", "bench", "--quiet", "--bench", "signals", "--"]
    ours = dict(line.split() for line in subprocess.check_output([*command, folder], text=True).splitlines())

    wide = {name: values.astype(np.result_type(values.dtype, float)) for name, values in given.items()}
    references = functions(wide)
    print("| Function | Error | Their error | ms | Times as fast |\n|---|--:|--:|--:|--:|")
    for name, job in functions(given).items():
        expected, found = references[name](), np.load(folder / f"{name}.npy")
        assert found.shape == expected.shape, f"{name} has shape {found.shape}, not {expected.shape}"
        errors = [np.linalg.norm(result - expected) / np.linalg.norm(expected) for result in (found, job())]
        theirs, seconds = statistics.median(timeit.repeat(job, number=1, repeat=3)), float(ours[name])
        print(f"| `{name}` | {errors[0]:.0e} | {errors[1]:.0e} | {seconds * 1e3:.3f} | {theirs / seconds:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1_000_000, help="in each of four signals: a multiple of 500")
    parser.add_argument("--binary", help="the built benchmark `signals`, on a machine with no Rust")
    with tempfile.TemporaryDirectory() as temporary:
        compare(parser.parse_args(), Path(temporary))
