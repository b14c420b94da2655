"""What the benchmarks in Python share. Those that import hipjit need PYTHONPATH=build/python."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Markdown, with every column but the first set to the right."""
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, rule, *rows])


def median_seconds(*calls: Callable[[], object], rounds: int = 5) -> list[float]:
    """For each call. They take turns, and a quick one is repeated to last some milliseconds."""

    def seconds(call: Callable[[], object], repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    for call in calls:
        call()
    repeats = [max(1, int(0.005 / seconds(call, 1))) for call in calls]
    samples = [list(map(seconds, calls, repeats)) for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*samples, strict=True)]
