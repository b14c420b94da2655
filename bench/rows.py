"""Times kernels with reductions on a GPU, beside eager PyTorch, Inductor and Liger."""

import argparse
import random

import torch

from common import table
from gpu import row_cases, row_measure


def report(times: list[row_measure.Timing], copy_rate: float) -> str:
    names = list(dict.fromkeys(name for timing in times for name in timing.seconds))
    rows = []
    for timing in times:
        ours, limit = timing.seconds["hipjit"], timing.moved / copy_rate
        best = min(seconds for name, seconds in timing.seconds.items() if name != "hipjit")
        cells = [f"{timing.seconds[n] * 1e6:.1f}" if n in timing.seconds else "" for n in names]
        rows.append(
            [
                timing.name,
                f"{limit * 1e6:.1f}",
                *cells,
                f"{limit / ours:.0%}",
                f"{best / ours:.2f}x",
            ]
        )
    return table(["Microseconds", "limit", *names, "of limit", "of best peer"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the shapes")
    parser.add_argument("--draws", type=int, default=24, help="how many shapes to draw")
    options = parser.parse_args()
    drawn = row_cases.drawn(options.seed, options.draws)
    copy_rate = row_measure.copy_rate()
    print(f"PyTorch {torch.__version__}; seed {options.seed}")
    print(f"A copy moves {copy_rate / 1e9:.0f} GB/s.\n")
    for cases in (row_cases.HEADLINE, drawn):
        print(report([row_measure.times(*case) for case in cases], copy_rate), flush=True)
    first = row_measure.first_result_times()
    rows = [[name, f"{seconds * 1e3:.0f}"] for name, seconds in first.items()]
    print(table(["A new norm's first result", "ms"], rows))


main()
