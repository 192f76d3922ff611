"""Prints how far the examples' pictures and the filters' are from OpenCV's, in levels, on a photo of your choice.

    cargo matx build --release --examples
    python3 benches/peers/agreement.py target/release/examples PHOTO.png
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import filters
import numpy as np

FILTERS = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "cubic": cv2.INTER_CUBIC}
BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "clamp": cv2.BORDER_REPLICATE,
    "wrap": cv2.BORDER_WRAP,
    "reflect": cv2.BORDER_REFLECT,
}
MATRIX = np.array([[0.83, 0.31, -20.4], [-0.27, 0.9, 95.2], [2e-4, -3e-4, 1]])


def main(examples, photo, folder):
    def report(name, expected, example, *arguments):
        output = folder / "out.png"
        subprocess.run([examples / example, *arguments, "-o", output], check=True, stdout=subprocess.DEVNULL)
        apart = cv2.absdiff(cv2.imread(str(output)), expected).max(axis=2)
        print(f"{name:28} at most {apart.max():3}, and over 1 in {100 * (apart > 1).mean():.3f}% of pixels")

    picture = cv2.imread(str(photo))
    height, width = picture.shape[:2]
    print(f"OpenCV {cv2.__version__}, {width}x{height}")

    frame = cv2.cvtColor(picture[:, : width // 2 * 2], cv2.COLOR_BGR2YUV_YUY2)
    frame.tofile(folder / "frame")
    size = f"{frame.shape[1]}x{height}"
    report("yuyv", cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_YUY2), "yuyv_to_rgb", folder / "frame", "--size", size)

    turn = np.vstack([cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), 30, 1), [0, 0, 1]])
    report("rotate", cv2.warpPerspective(picture, turn, (width, height)), "image_warp", photo, "--rotate", "30")
    for filter, flags in FILTERS.items():
        for border, mode in BORDERS.items():
            expected = cv2.warpPerspective(picture, MATRIX, (width, height), flags=flags, borderMode=mode)
            options = ["--homography", ",".join(map(str, MATRIX.flat)), "--filter", filter, "--border", border]
            for extra in [], ["--texture"]:
                report(" ".join([filter, border, *extra]), expected, "image_warp", photo, *options, *extra)

    filters.compare("cargo matx bench --quiet --bench filters --".split(), picture, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
