"""What a workload is, and the tests of when a result counts as right."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Workload:
    inputs: Callable  # (rng, scale, folder) -> arrays, saved as NAME.npz
    right: Callable  # (figure, the first peer's figure) -> bool
    peers: dict = field(default_factory=dict)

    def peer(self, function):
        self.peers[function.__name__.rsplit("__", 1)[1]] = function
        return function


WORKLOADS: dict[str, Workload] = {}


def workload(right):
    def register(inputs):
        WORKLOADS[inputs.__name__] = Workload(inputs, right)
        return WORKLOADS[inputs.__name__]

    return register


def same(rtol):
    return lambda figure, reference: abs(figure - reference) <= rtol * abs(reference)


def no_worse(rtol):
    """For positive figures that a better method may lower a little."""
    return lambda figure, reference: 0.7 * reference <= figure <= (1 + rtol) * reference


def below(bound):
    return lambda figure, _: figure <= bound
