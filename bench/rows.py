"""Times kernels with reductions on a GPU, beside eager PyTorch, Inductor and Liger."""

import argparse
import random
import statistics
from itertools import islice

import torch

from common import table
from gpu import first_norm, recipes, row_cases, row_measure
from gpu.row_measure import Timing

SIZES = ["large", "some", "one"]


def best_peer(timing: Timing) -> float:
    return min(seconds for name, seconds in timing.seconds.items() if name != "hipjit")


def report(title: str, times: list[Timing], copy_rate: float) -> str:
    names = list(dict.fromkeys(name for timing in times for name in timing.seconds))
    rows, shares, leads = [], [], []
    for timing in times:
        ours, limit = timing.seconds["hipjit"], timing.moved / copy_rate
        cells = [f"{timing.seconds[n] * 1e6:.1f}" if n in timing.seconds else "" for n in names]
        shares.append(limit / ours)
        leads.append(best_peer(timing) / ours)
        label = f"{timing.name}, {'x'.join(map(str, timing.shape))}"
        rows.append([label, f"{limit * 1e6:.1f}", *cells, f"{shares[-1]:.0%}", f"{leads[-1]:.2f}x"])
    share, lead = statistics.geometric_mean(shares), statistics.geometric_mean(leads)
    rows.append(["geometric mean", "", *[""] * len(names), f"{share:.1%}", f"{lead:.2f}x"])
    return table([f"{title}, microseconds", "limit", *names, "of limit", "of best peer"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["headline", "drawn", *SIZES, "first"]
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=parts,
        default=parts,
        help="the sizes are of the cookbook's recipes",
    )
    parser.add_argument("--only", default="", help="the cases with this in their name")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the shapes")
    parser.add_argument("--draws", type=int, default=24, help="how many shapes to draw")
    options = parser.parse_args()
    every = {"headline": row_cases.HEADLINE, "drawn": row_cases.drawn(options.seed, options.draws)}
    every |= {size: list(recipes.drawn(options.seed, size)) for size in SIZES}
    chosen = {
        part: cases
        for part in options.parts
        if (cases := [case for case in every.get(part, []) if options.only in case[0]])
    }
    copy_rate = row_measure.copy_rate()
    torch.cuda.empty_cache()
    print(f"PyTorch {torch.__version__}; seed {options.seed}")
    print(f"A copy moves {copy_rate / 1e9:.0f} GB/s.\n")
    times = row_measure.times([case for cases in chosen.values() for case in cases])
    for part, cases in chosen.items():
        print(report(part, list(islice(times, len(cases))), copy_rate), flush=True)
    if "first" in options.parts:
        first = first_norm.first_result_times()
        rows = [[name, f"{seconds * 1e3:.0f}"] for name, seconds in first.items()]
        print(table(["A new norm's first result", "ms"], rows))


if __name__ == "__main__":
    main()
