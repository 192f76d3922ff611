"""Draws the table that `compare.py --json TABLE` wrote on a GPU: `chart.py TABLE OUT.svg`."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

report = json.loads(Path(sys.argv[1]).read_text())
plt.rcParams.update({"svg.fonttype": "none", "font.size": 9})
figure, axes = plt.subplots(figsize=(7, 13), layout="constrained")
for row, figures in enumerate(report["table"].values()):
    ours = figures.pop("matx")
    digits = 2 if ours >= 0.1 else 3
    axes.bar_label(axes.barh(row - 0.2, ours, 0.4, color="#c8501e"), [f"matx {ours:.{digits}f}"], padding=3)
    if figures:
        peer = max(figures, key=figures.get)
        bar = axes.barh(row + 0.2, figures[peer], 0.4, color="#9aa3ad")
        axes.bar_label(bar, [f"{peer} {figures[peer]:.{digits}f}"], padding=3)
axes.set_yticks(range(len(report["table"])), report["table"])
axes.set(xlim=(0, 1.4), ylim=(len(report["table"]) - 0.4, -0.6), xlabel="fraction of copy bandwidth")
axes.set_title(f"matx and the best peer, on {report['device']}")
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[2], metadata={"Date": None})
