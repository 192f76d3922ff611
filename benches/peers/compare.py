"""Runs the roofline benchmark and every peer that this machine has, and prints one table.

    python3 benches/peers/compare.py [WORKLOAD ..] [--cliffs] [--roofline BINARY] [--peers MODULE ..] [--json FILE]

On a GPU a figure is a fraction of copy bandwidth. On the CPU it is milliseconds.
"""

import argparse
import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def run_roofline(binary, arguments):
    command = [binary] if binary else "cargo matx bench --bench roofline --".split()
    with tempfile.TemporaryDirectory() as folder:
        times = Path(folder, "times.json")
        subprocess.run([*command, *arguments, "--times", times], check=True, stdout=sys.stderr)
        return json.loads(times.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--roofline", help="a built roofline benchmark, on a machine with no Rust")
    parser.add_argument("--json", type=Path, help="also write the table here")
    parser.add_argument("--peers", nargs="+", help="run only these modules, such as order_on_torch")
    options, others = parser.parse_known_args()

    report = run_roofline(options.roofline, others)
    on_gpu = report["device"] != "cpu"
    rows = {workload["name"]: workload for workload in report["workloads"]}
    gpu_peers = ["on_torch", "windows_on_torch", "order_on_torch", "signals_on_torch"]
    gpu_peers += ["on_cupy", "windows_on_cupy", "on_toolkit"]
    for name in options.peers or (gpu_peers if on_gpu else ["on_numpy", "order_on_numpy", "on_opencv"]):
        try:
            peer = importlib.import_module(name)
        except ImportError as error:
            print(f"skipping {name}: {error}", file=sys.stderr)
            continue
        for program, workload, seconds in peer.measure():
            if workload in rows:
                rows[workload]["seconds"][program] = seconds

    def figure(row, seconds):
        return row["bytes"] / seconds / report["copy"] if on_gpu else seconds * 1e3

    table = {name: {program: figure(row, s) for program, s in row["seconds"].items()} for name, row in rows.items()}
    programs = list(dict.fromkeys(["matx", *(program for row in table.values() for program in row)]))
    print(f"{report['device']}, copy {report['copy'] / 1e9:.0f} GB/s\n")
    print("| Workload | " + " | ".join(programs) + " |\n|---" + "|--:" * len(programs) + "|")
    for name, row in table.items():
        digits = 0 if not on_gpu else 2 if row["matx"] >= 0.1 else 3
        cells = [f"{row[program]:.{digits}f}" if program in row else "–" for program in programs]
        print(f"| `{name}` | " + " | ".join(cells) + " |")
    if options.json:
        options.json.write_text(json.dumps({"device": report["device"], "table": table}, indent=1))


if __name__ == "__main__":
    main()
