"""Compares each filter's results and time with OpenCV's, or with SciPy's where OpenCV has none."""

import math
import statistics
import subprocess
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Picture = NDArray[Any]
Job = Callable[..., Any]

CAMERA = np.array([[900.0, 0.0, 250.3], [0.0, 910.0, 240.7], [0.0, 0.0, 1.0]])
LENS = np.array([-0.2, 0.05, 1e-3, -2e-3, 0.01, 0.02, 0.01, 3e-3, 1e-3, -1e-3, 2e-3, 1e-3, 0.01, -0.02])
SHARPEN = np.array([[0.1, -1.0, 0.0], [-1.0, 4.7, -0.9], [0.0, -1.0, 0.1]], np.float32)
PATTERNS = {
    "Rggb": cv2.COLOR_BayerRGGB2RGB,
    "Grbg": cv2.COLOR_BayerGRBG2RGB,
    "Gbrg": cv2.COLOR_BayerGBRG2RGB,
    "Bggr": cv2.COLOR_BayerBGGR2RGB,
}


def malvar(raw: Picture) -> Picture:
    """The paper's kernels for an RGGB mosaic, from one quarter of each."""

    def filtered(quarter: list[list[float]]) -> Picture:
        kernel = np.pad(np.array(quarter) / 8, (0, 2), "reflect")
        return ndimage.correlate(raw.astype(float), kernel, mode="mirror")

    green = filtered([[0, 0, -1], [0, 0, 2], [-1, 2, 4]])
    beside = filtered([[0, 0, 0.5], [0, -1, 0], [-1, 4, 5]])
    above = filtered([[0, 0, -1], [0, -1, 4], [0.5, 0, 5]])
    corners = filtered([[0, 0, -1.5], [0, 2, 0], [-1.5, 0, 6]])
    sites = {(0, 0): (raw, green, corners), (0, 1): (beside, raw, above)}
    sites |= {(1, 1): (corners, green, raw), (1, 0): (above, raw, beside)}
    rgb = np.empty((*raw.shape, 3))
    for (i, j), channels in sites.items():
        rgb[i::2, j::2] = np.stack(channels, -1)[i::2, j::2]
    return np.asarray(np.clip(np.floor(rgb + 0.5), 0, np.iinfo(raw.dtype).max), raw.dtype)


def undistort(x: Picture, dst: Picture | None = None) -> Picture:
    """With maps of floats. `cv2.undistort` rounds them to 1/32 of a pixel."""
    size = (x.shape[1], x.shape[0])
    columns, rows = cv2.initUndistortRectifyMap(CAMERA, LENS, np.eye(3), CAMERA, size, cv2.CV_32FC1)
    return cv2.remap(x, columns, rows, cv2.INTER_LINEAR, dst, cv2.BORDER_REPLICATE)


def of_opencv(x: Picture) -> Iterator[tuple[str, Job]]:
    """Each of OpenCV's that takes the picture, by our name for it. All can be given an output as `dst`."""
    is_bytes = x.dtype == np.uint8
    if x.ndim == 2 and x.dtype != np.float32:
        for name, code in PATTERNS.items():
            yield f"demosaic_{name}", partial(cv2.demosaicing, x, code)
    if x.dtype == np.uint16:
        return
    for sigma in 0.7, 3:
        yield f"gaussian_{sigma}", partial(cv2.GaussianBlur, x, (0, 0), sigma)
    for side in 3, 15:
        yield f"box_{side}", partial(cv2.blur, x, (side, side))
        yield f"erode_{side}", partial(cv2.erode, x, np.ones((side, side), np.uint8))
    down, across = np.array([0.1, 0.2, 0.7], np.float32), np.array([-0.2, 0.1, 0.9, 0.3, -0.1], np.float32)
    yield "separable", partial(cv2.sepFilter2D, x, -1, across, down, borderType=cv2.BORDER_REFLECT)
    yield "convolve", partial(cv2.filter2D, x, -1, SHARPEN)
    for side in 3, 7:
        yield f"sobel_{side}", partial(cv2.Sobel, x, cv2.CV_32F, 1, 0, ksize=side)
    yield "scharr", partial(cv2.Scharr, x, cv2.CV_32F, 0, 1)
    for side in 1, 5:
        yield f"laplacian_{side}", partial(cv2.Laplacian, x, cv2.CV_32F, ksize=side)
    yield "dilate_ellipse", partial(cv2.dilate, x, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    for name, operation in ("open", cv2.MORPH_OPEN), ("close", cv2.MORPH_CLOSE):
        yield name, partial(cv2.morphologyEx, x, operation, np.ones((5, 5), np.uint8))
    for side in (3, 5, 9) if is_bytes else (3, 5):
        yield f"median_{side}", partial(cv2.medianBlur, x, side)
    yield "bilateral", partial(cv2.bilateralFilter, x, 9, 30, 3)
    yield "integral", lambda dst=None: cv2.integral(x, dst, cv2.CV_64F)
    yield "pyr_down", partial(cv2.pyrDown, x)
    yield "pyr_up", partial(cv2.pyrUp, x)
    for parts in 50, 37, 8:
        size = (x.shape[1] * parts // 100, x.shape[0] * parts // 100)
        yield f"area_{parts}", partial(cv2.resize, x, size, interpolation=cv2.INTER_AREA)
    yield "undistort", partial(undistort, x)
    if is_bytes:
        yield "canny", lambda dst=None: cv2.Canny(x, 50, 150, dst)
    if is_bytes and x.ndim == 2:
        yield "histogram", lambda dst=None: cv2.calcHist([x], [0], None, [256], [0, 256], dst)
        yield "equalize", partial(cv2.equalizeHist, x)
        yield "otsu", lambda dst=None: cv2.threshold(x, 0, 255, cv2.THRESH_OTSU, dst)[1]
        for tiles in 8, 7:
            yield f"clahe_{tiles}", partial(cv2.createCLAHE(2.0, (tiles, tiles)).apply, x)
        for name, method in ("mean", cv2.ADAPTIVE_THRESH_MEAN_C), ("gaussian", cv2.ADAPTIVE_THRESH_GAUSSIAN_C):
            yield f"threshold_{name}", partial(cv2.adaptiveThreshold, x, 255, method, cv2.THRESH_BINARY, 11, 2)


def of_scipy(x: Picture) -> dict[str, Job]:
    if x.dtype == np.float32:
        return {"median_9": partial(ndimage.median_filter, x, 9, mode="nearest")}
    return {"malvar": partial(malvar, x)} if x.ndim == 2 else {}


def compare(command: list[str], photo: Picture, folder: Path, only: str = "") -> None:
    """Prints a line for each filter whose name has `only`. `command` starts `filters.rs`."""
    grey = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY)
    deep = grey.astype(np.uint16) << 8 | photo[..., 0]
    pictures: dict[str, Picture] = {"grey": grey, "rgb": photo, "deep": deep, "float": deep.astype(np.float32) / 256}
    for kind, picture in pictures.items():
        np.save(folder / kind, picture.reshape(len(picture), -1).view(np.uint8))
    lines = subprocess.check_output([*command, str(folder), "--only", only], text=True).splitlines()
    ratios = []
    for name, seconds in map(str.split, lines):
        kind, job = name.split("_", 1)
        timed = dict(of_opencv(pictures[kind]))
        expected = (timed | of_scipy(pictures[kind]))[job]()
        dtype = np.int64 if job in ("integral", "histogram") and kind != "float" else expected.dtype
        apart = np.abs(np.load(folder / f"{name}.npy").view(dtype).reshape(expected.shape) - expected.astype(float))
        # OpenCV copies a mosaic's outermost pixels from those beside them.
        apart = apart[1:-1, 1:-1] if job.startswith("demosaic") else apart
        line = f"{name:28} at most {apart.max():7.2g}, and over 1 in {100 * (apart > 1).mean():.3f}% of values"
        if job in timed:
            theirs = statistics.median(timeit.repeat(partial(timed[job], dst=expected), number=1, repeat=7))
            ratios.append(theirs / float(seconds))
            line += f"; {1e3 * float(seconds):7.3f} ms, {ratios[-1]:5.2f} times as fast"
        print(line)
    if ratios:
        mean = math.exp(statistics.fmean(map(math.log, ratios)))
        print(f"{len(ratios)} filters: {mean:.2f} times as fast as a geometric mean, and at least {min(ratios):.2f}")
