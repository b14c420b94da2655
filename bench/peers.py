"""Times hipjit beside PyTorch (eager, Inductor, jiterator) and CuPy, on the current GPU."""

import argparse
import json
import os
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

from common import BUILD
from gpu import report


def measure_cases(seed: int, draws: int, with_peers: bool) -> dict[str, Any]:
    from gpu import cases, measure

    groups = {
        "headline": cases.headline(),
        "sweep": cases.sweep(seed),
        "survey": [case for draw in range(draws) for case in cases.drawn(seed + 1 + draw)],
    }
    results: dict[str, Any] = {group: [] for group in groups}
    for group, members in groups.items():
        for case in members:
            results[group].append(measure.device_times(case, with_peers))
            print(".", end="", file=sys.stderr, flush=True)
    return results


def measure_all(seed: int, draws: int) -> dict[str, Any]:
    import torch

    from gpu import measure

    results = measure_cases(seed, draws, with_peers=True)
    torch.cuda.empty_cache()
    # A process has one value for each setting, so the others need their own.
    command = [sys.executable, __file__, "--alone", "--seed", str(seed), "--draws", str(draws)]
    plain = json.loads(
        subprocess.check_output(
            command, env=os.environ | {"HIPJIT_TABLES": "never", "HIPJIT_OVERLAP": "never"}
        )
    )
    for group, rows in plain.items():
        for row, alone in zip(results[group], rows, strict=True):
            row["seconds"][report.WITHOUT] = alone["seconds"]["hipjit"]
    return results | {
        "machine": f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}",
        "seed": seed,
        "first_result": measure.first_result_times(),
        "call": measure.call_times(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="draws the random shapes"
    )
    parser.add_argument(
        "--draws", type=int, default=15, help="more sets of random shapes, to survey"
    )
    parser.add_argument(
        "--out", type=Path, default=BUILD, help="the folder for peers.json and peers.svg"
    )
    parser.add_argument(
        "--load", type=Path, help="report on a saved peers.json, and measure nothing"
    )
    parser.add_argument("--alone", action="store_true", help="time only hipjit, and print JSON")
    options = parser.parse_args()
    if options.alone:
        json.dump(measure_cases(options.seed, options.draws, with_peers=False), sys.stdout)
        return
    results = (
        json.loads(options.load.read_text())
        if options.load
        else measure_all(options.seed, options.draws)
    )
    (options.out / "peers.json").write_text(json.dumps(results, indent=1))
    print("\n" + report.tables(results))
    report.draw(results, options.out / "peers.svg")


main()
