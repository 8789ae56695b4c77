"""NumPy's side of operations.py, which describes the requests and the operands."""

import itertools
import re
import sys
import time

import numpy as np
from scipy import sparse, special


def makers(dtype, layout, rows, columns):
    rng, n = np.random.default_rng(0), rows * columns
    side = round(n**0.5)

    def array(*shape):
        if layout == "strided":
            return rng.uniform(0.1, 0.9, (*shape, 2)).astype(dtype)[..., 0]
        return rng.uniform(0.1, 0.9, shape).astype(dtype)

    def positive_definite():
        noise = rng.random((side, side))
        return (noise + noise.T + 2 * side * np.eye(side)).astype(dtype)

    make = {
        "a": lambda: array(rows, columns),
        "b": lambda: make["v"]() if layout == "broadcast" else array(rows, columns),
        "v": lambda: rng.random(columns).astype(dtype),
        "x": lambda: array(n),
        "y": lambda: array(n),
        "rows": lambda: rng.permutation(rows),
        "columns": lambda: rng.permutation(columns),
        "order": lambda: rng.permutation(n),
        "list": lambda: rng.random((rows, columns)).tolist(),
        "S": positive_definite,
        "u": lambda: rng.random(side).astype(dtype),
        "i": lambda: rng.integers(0, 5 * rows, n),
        "j": lambda: rng.integers(0, 5 * columns, n),
        "w": lambda: rng.random(5 * columns),
        "z": lambda: rng.random(5 * rows),
        "A": lambda: sparse.csr_array(
            (rng.random(n), (make["i"](), make["j"]())), (5 * rows, 5 * columns)
        ),
    }
    constants = {"np": np, "special": special, "sparse": sparse, "rng": rng, "n": n, "side": side}
    constants |= {"dtype": np.dtype(dtype), "shape": (rows, columns), "R": rows, "C": columns}
    return make | {name: lambda value=value: value for name, value in constants.items()}


def loop_of(code, make):
    """A function that runs `code` once for each item that it is given."""
    scope = {name: make[name]() for name in set(re.findall(r"\w+", code)) & make.keys()}
    arguments = "".join(f", {name}={name}" for name in scope)
    exec(f"def loop(items{arguments}):\n for _ in items: {code}", scope)  # noqa: S102
    return scope["loop"]


def main():
    np.seterr(all="ignore")
    for request in sys.stdin:
        calls = request
        if not request.strip().isdigit():
            dtype, layout, rows, columns, code = request.split(maxsplit=4)
            loop, calls = loop_of(code, makers(dtype, layout, int(rows), int(columns))), 1
        items = itertools.repeat(None, int(calls))
        start = time.perf_counter()
        loop(items)
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main()
