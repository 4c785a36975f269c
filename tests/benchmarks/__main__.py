"""Runs the benchmarks, prints each figure as a median with its range, and saves them for the plot."""

import argparse
import importlib
import json
import statistics
import sys
from pathlib import Path

# How often each is run by default. The last is a series in itself, and measures only memory.
ROUNDS = {
    "planner": 3,
    "beside_jobs": 3,
    "features": 3,
    "waiting": 3,
    "steady": 1,
    "listing": 1,
    "why": 1,
    "reclaim": 3,
    "scale": 3,
    "scale_different": 1,
    "dra": 1,
    "arrays": 1,
    "philly": 1,
    "churn": 1,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(ROUNDS)}; all by default")
    parser.add_argument("--rounds", type=int, help="run each this often")
    parser.add_argument("--out", type=Path, default=Path("bench"), help="the folder for the figures")
    options = parser.parse_args()
    if unknown := set(options.names) - set(ROUNDS):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    if sys.platform != "linux":
        parser.error("the benchmarks read CPU time and memory from /proc, which only Linux has")
    options.out.mkdir(exist_ok=True)
    for name in options.names or ROUNDS:
        module = importlib.import_module(f"tests.benchmarks.{name}")
        print(f"\n{name}: {module.__doc__}", flush=True)
        runs = [module.measure() for _ in range(options.rounds or ROUNDS[name])]
        figures = {figure: [run[figure] for run in runs] for figure in runs[0]}
        (options.out / f"{name}.json").write_text(json.dumps(figures, indent=1))
        for figure, values in figures.items():
            spread = f"  ({min(values):.2f} to {max(values):.2f})" if len(values) > 1 else ""
            print(f"  {figure:<62}{statistics.median(values):>10.2f}{spread}", flush=True)


main()
