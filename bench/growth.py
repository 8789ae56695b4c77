"""Checks that optlua's time and memory grow no faster than its algorithms require."""

import argparse
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from table import HERE, Unmeasured, run
from workloads import WORKLOADS

# The powers of the size that time and memory go by, where they are not both 1.
POWERS = {
    "lbfgs_cluster": (2.5, 2),  # all pairs of atoms, and more iterations
    "classify_dense": (3, 2),
    "trust_region": (3, 2),
    "extragradient": (2, 2),
    "matrix_game": (3, 2),
}
OF_FIXED_SIZE = {"logistic_a9a"}
# Outgrowing the caches may cost this factor in time. Memory gets its factor and some MiB.
TIME_SLACK, MEMORY_SLACK, SPARE_MIB = 4, 1.25, 8
RECORDINGS = "sum", "recurrence", "fill", "branches", "table", "slices"
LONG_RUNS = "default", "callback", "stepped"


def measure(optlua: Path, *arguments) -> tuple[float, float]:
    """The best call's seconds and the peak MiB of a script in lua/."""
    _, (*calls, (peak,)) = run([optlua, *map(str, arguments)])
    return min(seconds for seconds, _ in calls), peak / 1024


def of_workload(args: argparse.Namespace, name: str, factor: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as temporary:
        folder, rng = Path(temporary), np.random.default_rng(1)
        np.savez(folder / name, **WORKLOADS[name].inputs(rng, factor * args.scale, folder))
        return measure(args.optlua, f"{name}.lua", folder, 2)


def of_recording(args: argparse.Namespace, name: str, factor: int) -> tuple[float, float]:
    return measure(args.optlua, "growth/recording.lua", name, 1, int(1e5 * factor * args.scale))


def of_long_run(args: argparse.Namespace, name: str, factor: int) -> tuple[float, float]:
    return measure(args.optlua, "growth/long_run.lua", name, 1, int(1e7 * factor * args.scale))


CHECKS = (
    {name: (of_workload, POWERS.get(name, (1, 1))) for name in WORKLOADS.keys() - OF_FIXED_SIZE}
    | {name: (of_recording, (1, 1)) for name in RECORDINGS}
    | {name: (of_long_run, (1, 0)) for name in LONG_RUNS}
)


def check(args: argparse.Namespace, name: str, idle_mib: float) -> bool:
    timer, (time_power, memory_power) = CHECKS[name]
    (seconds, mib), (more_seconds, more_mib) = (timer(args, name, factor) for factor in (1, 10))
    allowed_mib = idle_mib + MEMORY_SLACK * 10**memory_power * (mib - idle_mib) + SPARE_MIB
    fine = more_seconds <= TIME_SLACK * 10**time_power * seconds and more_mib <= allowed_mib
    print(
        f"{name:16}{1e3 * seconds:10.1f}{1e3 * more_seconds:10.0f}"
        f"{math.log10(more_seconds / seconds):7.2f} /{time_power:4}"
        f"{mib:9.0f}{more_mib:9.0f}{allowed_mib:9.0f}{'' if fine else '  TOO STEEP'}",
        flush=True,
    )
    return fine


def main() -> int:
    names = [name for name in (*WORKLOADS, *RECORDINGS, *LONG_RUNS) if name in CHECKS]
    parser = argparse.ArgumentParser(prog="bench/run growth", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(names)}")
    parser.add_argument("--optlua", type=Path, default=HERE.parent / "build/optlua")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the smaller size")
    args = parser.parse_args()
    args.optlua = args.optlua.resolve()
    for name in args.names:
        if name not in CHECKS:
            parser.error(f"no check is called {name}")
    _, idle_mib = measure(args.optlua, "growth/long_run.lua", "default", 1, 1)
    print(
        f"{'':16}{'ms':>10}{'at 10x':>10}{'power / due':>13}{'MiB':>9}{'at 10x':>9}{'allowed':>9}"
    )
    try:
        verdicts = [check(args, name, idle_mib) for name in args.names or names]
    except Unmeasured as error:
        sys.exit(f"FAILED: {error}")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
