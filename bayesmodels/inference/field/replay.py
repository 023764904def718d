"""Works out recorded Symbols for given values of the Symbols that they start from."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from scipy import special

from bayesmodels.arrays import Array, Symbol, ancestry
from bayesmodels.inference.field.interpolation import Interpolated
from bayesmodels.kernels import VECCHIA
from bayesmodels.kernels.kernel import KERNELS

_OPERATIONS: dict[str, Callable[..., Array]] = {
    "take": np.take,
    "group_sum": lambda x, places, zeros: np.bincount(places.ravel(), x.ravel(), zeros.size).reshape(zeros.shape),
    "sum": partial(np.sum, keepdims=True),
    "max": partial(np.max, keepdims=True),
    "drop_axis": np.squeeze,
    "combine": np.matmul,
    "stop_gradient": np.asarray,
}


class Replay:
    def __init__(self, leaves: Sequence[Symbol], outputs: Sequence[Array]) -> None:
        self._cells = [*leaves, *(node for node in ancestry(outputs) if not any(node is leaf for leaf in leaves))]
        position = {id(node): number for number, node in enumerate(self._cells)}
        self._outputs = [position[id(output)] for output in outputs]
        self._steps = [
            (number, _function(node.op), [position[id(child)] for child in node.inputs])
            for number, node in enumerate(self._cells)
            if isinstance(node, Symbol) and number >= len(leaves)
        ]

    @cached_property
    def interpolating(self) -> "Replay":
        """The same, for thousands of calls at nearby values."""
        other = copy.copy(self)
        other._steps = [
            (number, Interpolated(function) if self._cells[number].op == VECCHIA.operation else function, inputs)
            for number, function, inputs in self._steps
        ]
        return other

    def __call__(self, values: list[np.ndarray]) -> list[Array]:
        cells = values + self._cells[len(values) :]
        for number, function, inputs in self._steps:
            cells[number] = function(*[cells[child] for child in inputs])
        return [cells[output] for output in self._outputs]


def _function(op: str) -> Callable[..., Array]:
    if kernel := KERNELS.get(op):
        return lambda *inputs: kernel(*map(np.asarray, inputs[:-1]), shape=inputs[-1].shape)
    return _OPERATIONS.get(op) or getattr(np, op, None) or getattr(special, op)
