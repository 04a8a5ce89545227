"""Draws docs/performance.svg from the first table of docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"


def main() -> None:
    rows = re.findall(r"^\| `(\w+)` \|[^|]+\| ([\d,.]+) \| ([^|]+) \| ([\d,.]+) \|", PAGE.read_text(), re.MULTILINE)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "flipfit"})
    figure, axes = plt.subplots(figsize=(7.5, 4.5), layout="constrained")
    for place, (_, ours, peer, theirs) in enumerate(rows):
        for offset, name, rate, colour in [(-0.2, "flipfit", ours, "#0072b2"), (0.2, peer, theirs, "#bbbbbb")]:
            bar = axes.barh(place + offset, float(rate.replace(",", "")), 0.4, color=colour, log=True)
            axes.bar_label(bar, [f"{name}: {rate}"], padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(xlabel="fits per second on two cores", xlim=(0.1, 2e6), ylim=(len(rows) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
