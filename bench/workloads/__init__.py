"""The workloads: their inputs, each peer at its best, and when a result counts as right.

A peer is a function that does its set-up and returns the call to time. That call returns one
figure. Imports sit inside the peers because each runs in a process of its own.
"""

from pathlib import Path

import numpy as np

from . import games, linear, networks, smooth  # noqa: F401 (importing registers their workloads)
from .registry import WORKLOADS

__all__ = ["WORKLOADS", "load"]


def load(folder: Path, name: str) -> dict:
    return {**np.load(folder / f"{name}.npz"), "folder": folder}
