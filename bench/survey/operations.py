"""Times each tensor operation of operations.tsv beside NumPy, and prints optlua's time over its."""

import itertools
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scipy import special

HERE = Path(__file__).resolve().parent
SIZES = (2, 5, 3000), (25, 40, 1000), (1000, 1000, 3)  # rows, columns, calls
CASES = list(
    itertools.product(("float64", "float32"), ("contiguous", "strided", "broadcast"), SIZES)
)
NEED_EQUAL_SHAPES = "gram", "concat", "stack"


def operands(dtype, layout, rows, columns):
    """Strided operands skip every other element; a broadcast `b` is one row."""
    rng = np.random.default_rng(0)

    def matrix():
        if layout == "strided":
            return rng.uniform(0.1, 0.9, (rows, columns, 2)).astype(dtype)[:, :, 0]
        return rng.uniform(0.1, 0.9, (rows, columns)).astype(dtype)

    v = rng.random(columns).astype(dtype)
    return matrix(), v if layout == "broadcast" else matrix(), v, rng.permutation(rows)


def numpy_seconds(expression, dtype, layout, size):
    operation = eval(f"lambda a, b, v, rows: {expression}", {"np": np, "special": special})
    a, b, v, order = operands(dtype, layout, *size[:2])
    best = float("inf")
    for _ in range(4):
        start = time.perf_counter()
        for _ in range(size[2]):
            operation(a, b, v, order)
        best = min(best, (time.perf_counter() - start) / size[2])
    return best


def ratios_of(optlua, name, lua, python):
    broadcasts = re.search(r"\bb\b", lua) and name not in NEED_EQUAL_SHAPES
    cases = [case for case in CASES if broadcasts or case[1] != "broadcast"]
    words = [" ".join(map(str, (dtype, layout, *size))) for dtype, layout, size in cases]
    ours = subprocess.check_output([optlua, HERE / "operations.lua", lua, *words], text=True)
    return {
        case: float(seconds) / numpy_seconds(python, *case)
        for case, seconds in zip(cases, ours.split(), strict=True)
    }


def main(optlua, *names):
    np.seterr(all="ignore")
    print(" " * 14 + "".join(f"{dtype} {layout}".rjust(21) for dtype, layout, _ in CASES[::3]))
    print("elements".ljust(14) + f"{'10':>9}{'1e3':>6}{'1e6':>6}" * (len(CASES) // 3))
    everything = []
    for line in (HERE / "operations.tsv").read_text().splitlines():
        name, lua, python = line.split("\t")
        if names and name not in names:
            continue
        ratios = ratios_of(optlua, name, lua, python)
        everything += ratios.values()
        cells = [f"{ratios[case]:6.2f}" if case in ratios else " " * 6 for case in CASES]
        groups = ("".join(cells[i : i + 3]) for i in range(0, len(cells), 3))
        print(f"{name:17}" + "   ".join(groups), flush=True)
    slower = sum(ratio > 1.1 for ratio in everything)
    print(f"geometric mean {statistics.geometric_mean(everything):.2f}; ", end="")
    print(f"{slower} of {len(everything)} cases take over 1.1 times NumPy's time")


if __name__ == "__main__":
    main(*sys.argv[1:])
