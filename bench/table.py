"""Times optlua beside its peers on the same inputs, and prints a Markdown table."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
WARM_CALLS = 3
STARTS = 7
# Both sides get the BLAS kernels that OpenBLAS picks for this processor.
ENV = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
HEADINGS = "Workload", "Fastest peer", "Ratio", "Warm ms", "First ms", "Process ms", "Peak MiB"
WIDTHS = 14, 14, 6, 15, 15, 15, 11


class Unmeasured(Exception):
    """A side failed, or its result is wrong."""


@dataclass
class Timing:
    warm: float  # the best call after the first, in ms
    first: float
    process: float  # a process that starts, reads its inputs, makes one call and exits
    peak: float  # of that process, in MiB
    figure: float


def run(command: list) -> tuple[float, list[list[float]]]:
    """The process's milliseconds, and the numbers on each line that it printed."""
    start = time.perf_counter()
    done = subprocess.run(
        command, env=ENV, capture_output=True, text=True, cwd=HERE / "lua", check=False
    )
    elapsed = 1e3 * (time.perf_counter() - start)
    if done.returncode:
        raise Unmeasured(done.stderr.strip() or f"exit code {done.returncode}")
    return elapsed, [list(map(float, line.split())) for line in done.stdout.splitlines()]


def measure(command: list) -> Timing:
    _, (_, *warm, _) = run([*command, str(1 + WARM_CALLS)])
    process, ((first, _), (peak,)) = run([*command, "1"])
    best = min(seconds for seconds, _ in warm)
    return Timing(1e3 * best, 1e3 * first, process, peak / 1024, warm[-1][1])


def compare(name: str, args: argparse.Namespace, folder: Path) -> tuple[str, Timing, Timing]:
    """The fastest peer that is right, its timing, and optlua's."""
    work = WORKLOADS[name]
    np.savez(folder / name, **work.inputs(np.random.default_rng(args.seed), args.scale, folder))
    ours = measure([args.optlua.resolve(), f"{name}.lua", folder])
    peers = {p: measure([sys.executable, HERE / "peer.py", name, p, folder]) for p in work.peers}
    reference = next(iter(peers.values())).figure
    if not work.right(ours.figure, reference):
        raise Unmeasured(f"optlua gives {ours.figure:.12g}, and the first peer {reference:.12g}")
    right = [peer for peer in peers if work.right(peers[peer].figure, reference)]
    fastest = min(right, key=lambda peer: peers[peer].warm)
    return fastest, peers[fastest], ours


def print_row(*cells: str) -> None:
    padded = (cell.ljust(width) for cell, width in zip(cells, WIDTHS, strict=True))
    print("|", " | ".join(padded), "|", flush=True)


def print_start_up(optlua: Path) -> None:
    def median(command):
        return statistics.median(run(command)[0] for _ in range(STARTS))

    ours = median([optlua.resolve(), "-e", "print(1)"])
    theirs = median([sys.executable, "-c", "import scipy.optimize"])
    print(f"Start-up: {ours:.1f} ms, against {theirs:.0f} ms for `import scipy.optimize`", end="")
    print(f" ({theirs / ours:.0f}x).")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(WORKLOADS)}")
    parser.add_argument("--optlua", type=Path, default=HERE.parent / "build/optlua")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="multiplies a size of each workload")
    args = parser.parse_args()
    for name in args.names:
        if name not in WORKLOADS:
            parser.error(f"no workload is called {name}")
    return args


def main() -> int:
    args = parse_arguments()
    print("Each pair is optlua / the peer. The ratio is the peer's warm time over optlua's.\n")
    print_row(*HEADINGS)
    print_row(*("-" * width for width in WIDTHS))
    ratios, skipped, failed = [], [], []
    for name in args.names or WORKLOADS:
        try:
            with tempfile.TemporaryDirectory() as folder:
                peer, theirs, ours = compare(name, args, Path(folder))
        except FileNotFoundError as error:
            skipped.append(f"{name} was skipped: there is no {error.filename}")
        except Unmeasured as error:
            failed.append(f"{name} FAILED: {error}")
        else:
            ratios.append(theirs.warm / ours.warm)
            print_row(
                name,
                peer,
                f"{ratios[-1]:.2f}x",
                f"{ours.warm:.1f} / {theirs.warm:.1f}",
                f"{ours.first:.1f} / {theirs.first:.0f}",
                f"{ours.process:.0f} / {theirs.process:.0f}",
                f"{ours.peak:.0f} / {theirs.peak:.0f}",
            )
    print()
    if ratios:
        print(f"Geometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios):.2f}x.")
    print_start_up(args.optlua)
    for note in skipped + failed:
        print(note)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
