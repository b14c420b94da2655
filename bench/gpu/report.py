"""The results as Markdown tables, and as a chart."""

from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from common import table

PEER_NAMES = ["eager", "Inductor", "jiterator", "CuPy"]
WITHOUT = "no table or overlap"
Row = dict[str, Any]


def _rate(row: Row, name: str) -> float:
    return float(row["bytes"] / row["seconds"][name] / 1e9) if name in row["seconds"] else 0


def _lead(row: Row, ours: str, peers: list[str]) -> float:
    return _rate(row, ours) / max(_rate(row, name) for name in peers)


def _headline(rows: list[Row]) -> str:
    columns = ["copy", "hipjit", WITHOUT, *PEER_NAMES]
    cells = [
        [row["name"]]
        + [f"{_rate(row, name):.0f}" if _rate(row, name) else "" for name in columns]
        + [f"{_lead(row, 'hipjit', ['copy']):.1%}", f"{_lead(row, 'hipjit', PEER_NAMES):.2f}x"]
        for row in rows
    ]
    means = [
        [label]
        + [
            f"{geometric_mean(leads):.2f}x" if leads else ""
            for peer in PEER_NAMES
            for leads in [[_lead(row, ours, [peer]) for row in rows if _rate(row, peer)]]
        ]
        for label, ours in [("hipjit", "hipjit"), (WITHOUT, WITHOUT), ("a plain copy", "copy")]
    ]
    return (
        table(["GB/s", *columns, "of copy", "of best peer"], cells)
        + "\n"
        + table(["Geometric mean, over", *PEER_NAMES], means)
    )


def _sweep(rows: list[Row]) -> str:
    cells = []
    for row in rows:
        best = max(PEER_NAMES, key=lambda name: _rate(row, name))
        times = [f"{row['seconds'][name] * 1e6:.2f}" for name in ("hipjit", WITHOUT, best)]
        lead = f"{_lead(row, 'hipjit', [best]):.2f}x"
        cells.append([row["name"], row["type"], *times[:-1], f"{times[-1]} {best}", lead])
    return table(["Microseconds", "type", "hipjit", WITHOUT, "best peer", "lead"], cells)


def _survey(rows: list[Row]) -> str:
    cells = []
    for ours in ("hipjit", WITHOUT):
        leads = sorted(_lead(row, ours, PEER_NAMES) for row in rows)
        behind = sum(lead < 0.9 for lead in leads)
        cells.append([ours, f"{median(leads):.2f}x", f"{leads[0]:.2f}x", str(behind)])
    worst = sorted(rows, key=lambda row: _lead(row, "hipjit", PEER_NAMES))[:5]
    header = [f"Lead on {len(rows)} more drawn shapes", "median", "least", "under 0.9x"]
    return table(header, cells) + "\n" + _sweep(worst)


def _first_results(times: dict[str, dict[str, float]]) -> str:
    peers = [name for name in next(iter(times.values())) if name != "hipjit"]
    cells = [
        [f"`{expression}`", f"{row['hipjit'] * 1e3:.0f}"]
        + [f"{row[name] * 1e3:.0f} ({row[name] / row['hipjit']:.2f}x)" for name in peers]
        for expression, row in times.items()
    ]
    return table(["Milliseconds to a first result", "hipjit", *peers], cells)


def tables(results: dict[str, Any]) -> str:
    calls = [[name, f"{seconds * 1e6:.2f}"] for name, seconds in results["call"].items()]
    return "\n".join(
        [
            f"{results['machine']}; seed {results['seed']}\n",
            _headline(results["headline"]),
            _sweep(results["sweep"]),
            _survey(results["survey"]) if results["survey"] else "",
            _first_results(results["first_result"]),
            table(["A call on 4,096 elements", "us"], calls),
        ]
    )


def draw(results: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    rows = results["headline"][::-1]
    colours = {"hipjit": "#c1121f", WITHOUT: "#f0a0a0", "Inductor": "#4a6fa5", "eager": "#8d99ae"}
    colours |= {"jiterator": "#b7c4a0", "CuPy": "#d9d0c1"}
    figure = Figure(figsize=(8.5, 7.5), layout="constrained")
    axes = figure.subplots()
    for place, (name, colour) in enumerate(colours.items()):
        heights = [i + (len(colours) / 2 - place - 0.5) * 0.135 for i in range(len(rows))]
        axes.barh(heights, [_rate(row, name) for row in rows], 0.135, color=colour, label=name)
    copy = geometric_mean(_rate(row, "copy") for row in rows)
    axes.axvline(copy, color="black", linewidth=0.8, linestyle="--", label="device copy")
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.margins(y=0.01)
    axes.set_xlabel("GB/s of the bytes that must move, on 2^28 elements (higher is better)")
    axes.set_title(results["machine"], fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize=8.5)
    figure.savefig(path, metadata={"Date": None})
