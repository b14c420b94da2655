"""Puts the results of the accuracy tests into the table of docs/accuracy.md.

    .deps/venv/bin/python scripts/accuracy_table.py RESULTS.tsv...

The files are those that HIPJIT_TEST_ULP_FILE names. Rows for the targets that they hold are
replaced, and the rest are kept.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/accuracy.md"
COLUMNS = ["f8", "f16", "bf16", "f32", "f64"]
HEADER = f"| Op | Target | {' | '.join(COLUMNS)} |\n|---|---|{'---|' * len(COLUMNS)}\n"

Rows = dict[tuple[str, str], list[str]]  # the cells, by kernel and target


def read_results(paths: list[str]) -> Rows:
    worst: defaultdict[tuple[str, str], dict[tuple[str, str], float]] = defaultdict(dict)
    for path in paths:
        for line in Path(path).read_text().splitlines():
            target, kernel, dtype, direction, ulps = line.split("\t")
            cell = ("f8" if dtype.startswith("f8") else dtype, direction)
            row = worst[kernel, target]
            row[cell] = max(row.get(cell, 0), float(ulps))
    return {
        key: [
            f"{row[c, 'forward']:.2f} / {row[c, 'backward']:.2f}" if (c, "forward") in row else ""
            for c in COLUMNS
        ]
        for key, row in worst.items()
    }


def read_table(table: str) -> Rows:
    lines = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return {(kernel, target): cells for kernel, target, *cells in lines}


def main(paths: list[str]) -> None:
    prose, table = PAGE.read_text().split(HEADER)
    fresh = read_results(paths)
    targets = {target for _, target in fresh}
    rows = {key: cells for key, cells in read_table(table).items() if key[1] not in targets} | fresh
    references = (ROOT / "tests/accuracy/references.def").read_text()
    lines = [
        f"| `{kernel}` | {target} | {' | '.join(cells)} |\n"
        for kernel in re.findall(r'^REFERENCE\(\w+, "(.*?)"', references, re.MULTILINE)
        for (named, target), cells in sorted(rows.items())
        if named == kernel
    ]
    PAGE.write_text(prose + HEADER + "".join(lines))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
