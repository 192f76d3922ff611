"""CUB, cuFFT, cuSPARSE and NPP, through the programs beside this file, where nvcc can build them."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

if not shutil.which("nvcc"):
    raise ImportError("nvcc was not found")

PROGRAMS = [
    ("CUB", ["cub.cu", "--extended-lambda"]),
    ("CUB", ["cub_order.cu"]),
    ("cuFFT", ["cufft.cu", "-lcufft"]),
    ("cuSPARSE", ["cusparse.cu", "-lcusparse"]),
    ("NPP", ["npp.cu", "-lnppicc", "-lnppig", "-lnppif", "-lnppim", "-lnppial", "-lnppc"]),
]


def measure():
    for program, arguments in PROGRAMS:
        with tempfile.TemporaryDirectory() as folder:
            binary = Path(folder, "peer")
            command = ["nvcc", "-O3", "-std=c++17", "-arch=native", "-o", binary, *arguments]
            if subprocess.run(command, cwd=Path(__file__).parent).returncode != 0:
                print(f"skipping {program}: it did not build", file=sys.stderr)
                continue
            for line in subprocess.check_output([binary], text=True).splitlines():
                name, seconds = line.split()
                yield program, name, float(seconds)
