"""OpenCV, on all threads, into outputs that exist already."""

import cv2
import jobs
import numpy as np
from jobs import COS, FRAMES, SIDE, SIN


def measure():
    rng = np.random.default_rng(1)
    frames, rgb = rng.integers(0, 256, (*FRAMES, 2), np.uint8), np.empty((*FRAMES, 3), np.uint8)
    yield "OpenCV", "yuyv", jobs.on_host(lambda: cv2.cvtColor(frames, cv2.COLOR_YUV2RGB_YUY2, rgb))

    shift = np.array([[1, 0, SIDE / 2], [0, 1, SIDE / 2], [0, 0, 1]])
    backward = shift @ [[COS, -SIN, 0], [SIN, COS, 0], [1e-5, 5e-6, 1]] @ np.linalg.inv(shift)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    images = {"warp_f32": rng.random((SIDE, SIDE), np.float32), "warp_rgba8": rng.integers(0, 256, (SIDE, SIDE, 4), np.uint8)}
    for name, image in images.items():
        out = np.empty_like(image)
        warp = lambda: cv2.warpPerspective(image, backward, (SIDE, SIDE), out, flags, cv2.BORDER_REPLICATE)
        yield "OpenCV", name, jobs.on_host(warp)
