"""Draws cost against size from the saved figures: `python -m tests.benchmarks.plot FOLDER FILE`."""

import json
import statistics
import sys
from pathlib import Path

from matplotlib.figure import Figure


def series(folder, benchmark, prefix):
    """The figures named `prefix ... NUMBER ...`, as the numbers and the medians."""
    figures = json.loads((folder / f"{benchmark}.json").read_text())
    points = [
        (next(int(word) for word in name.removeprefix(prefix).split() if word.isdecimal()), statistics.median(values))
        for name, values in figures.items()
        if name.startswith(prefix)
    ]
    return [size for size, _ in points], [value for _, value in points]


def draw(folder, target):
    figure = Figure(figsize=(10, 6), layout="constrained")
    planner, time, memory, churn = figure.subplots(2, 2).flat

    nodes, rates = series(folder, "planner", "one pod, decisions a second:")
    planner.plot(nodes, [1e6 / rate for rate in rates], marker="o")
    planner.set(title="Planning one pod", xlabel="nodes", ylabel="µs a decision")

    time.plot(*series(folder, "scale", "ms a request until bound:"), marker="o", label="until bound")
    time.plot(*series(folder, "scale", "operator CPU, ms a request:"), marker="o", label="the operator's CPU")
    time.set(title="A burst, with a node for every two requests", xlabel="requests", ylabel="ms a request")
    time.legend()

    memory.plot(*series(folder, "scale", "peak memory, MB:"), marker="o")
    memory.set(title="Peak memory in those bursts", xlabel="requests", ylabel="MB")

    churn.plot(*series(folder, "churn", "memory, MB:"), marker=".")
    churn.set(title="Memory as requests come and go", xlabel="requests created and deleted", ylabel="MB")

    for axes in figure.axes:
        axes.set_xlim(left=0)
        axes.set_ylim(0, axes.get_ylim()[1] * 1.15)
        axes.grid(alpha=0.3)
    figure.savefig(target, dpi=90, metadata={"Software": None})


if __name__ == "__main__":
    draw(Path(sys.argv[1]), sys.argv[2])
