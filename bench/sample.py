"""A few of the cases of peers.py and rows.py, for a quick report."""

from common import table
from gpu import cases, measure, row_measure

ELEMENTWISE = [
    cases.Case("SiLU 2^26", cases.SILU, cases.dense(2**26)),
    cases.Case("SwiGLU 4096x11008", cases.SWIGLU, cases.halves(4096, 11008), cases.BF16),
]


def main() -> None:
    times = {c.name: measure.device_times(c, with_peers=True)["seconds"] for c in ELEMENTWISE}
    timings = row_measure.times([("RMSNorm", (16384, 4096)), ("f8 per row", (16384, 7168))])
    times |= {timing.name: timing.seconds for timing in timings}
    names = list(dict.fromkeys(name for seconds in times.values() for name in seconds))
    rows = (
        [case, *(f"{seconds[name] * 1e6:.1f}" if name in seconds else "" for name in names)]
        for case, seconds in times.items()
    )
    print(table(["Microseconds", *names], rows))


if __name__ == "__main__":
    main()
