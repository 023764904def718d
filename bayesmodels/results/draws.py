"""Evaluates expressions over posterior draws, in blocks, so that memory never holds draws by all rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bayesmodels.arrays import Array, broadcast
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Expr, Lookup, Reduce, walk
from bayesmodels.model.model import Model
from bayesmodels.model.new_levels import read_in_one_way
from bayesmodels.model.plates import Plate
from bayesmodels.model.variables import Quantity
from bayesmodels.system.parallel import parallel_map

CELLS_AT_ONCE = 500_000
LONG_FROM = 20
"""With more blocks than this, a reduction is shared among workers."""

type Draws = Mapping[str, np.ndarray]


def count_of(values: Draws) -> int:
    return len(next(iter(values.values()))) if values else 1


def thinned(values: Draws, most: int) -> dict[str, np.ndarray]:
    """At most `most` draws, evenly spaced."""
    return {name: array[:: -(-len(array) // most)] for name, array in values.items()}


def few_at_a_time(values: Draws, width: int) -> list[Draws]:
    """The draws in blocks, for work that is `width` cells a draw."""
    step = max(1, CELLS_AT_ONCE // max(width, 1))
    starts = range(0, count_of(values), step)
    return [{name: array[start : start + step] for name, array in values.items()} for start in starts]


def evaluate(
    model: Model,
    values: Draws,
    expr: Expr,
    plate: Plate | None = None,
    seed: int = 0,
    then: Callable[[Any], Array] = lambda value: value,
) -> np.ndarray:
    """Draws by the members of `plate`, which has one unless it is given. `then` turns a law into numbers."""
    return evaluate_together(model, values, [Quantity(expr, plate or model.single)], seed, then)


def evaluate_together(
    model: Model,
    values: Draws,
    quantities: Sequence[Quantity],
    seed: int = 0,
    then: Callable[[Any], Array] = lambda value: value,
) -> np.ndarray:
    """Side by side, so that what they share is computed once, and a new observation is the same one in all."""
    size = sum(quantity.plate.size for quantity in quantities)
    nodes = [node for node in walk(*(quantity.expr for quantity in quantities)) if not node.is_data]
    keys = [node.plate for node in nodes if isinstance(node, Reduce)]
    keys += [node.at.plate for node in nodes if isinstance(node, Lookup)]
    width = max(size, sum(model.plates[key].size for key in keys))
    blocks, one_way = few_at_a_time(values, width), read_in_one_way(model.plates, quantities)

    def block(number: int) -> np.ndarray:
        few, start = blocks[number], number * count_of(blocks[0])
        evaluator = Evaluator(model.plates, model.single, few, (seed, start), count_of(few), one_way)
        parts = [
            broadcast(np.asarray(then(evaluator.on(q.plate)(q.expr))), (evaluator.draws, q.plate.size))
            for q in quantities
        ]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    numbers = range(len(blocks))
    with np.errstate(all="ignore"):
        # Only a reduction has a result that is small enough to send back from a worker.
        if len(blocks) > LONG_FROM and width > size:
            return np.concatenate(parallel_map(block, numbers, "Going through the rows"))
        return np.concatenate(list(map(block, numbers)))


def plate_blocks(plate: Plate, draws: int, cells: int = CELLS_AT_ONCE) -> list[tuple[slice, Plate]]:
    """The plate in pieces that are small enough to hold for all draws."""
    step = max(1, cells // draws)
    if plate.size <= step:
        return [(slice(0, plate.size), plate)]
    places = [slice(start, start + step) for start in range(0, plate.size, step)]
    return [(place, plate.part(place)) for place in places]


def gathered(draws: np.ndarray, period: float | None) -> np.ndarray:
    """For a direction: each column's draws, moved by whole turns to within half a turn of their mean direction."""
    if period is None or draws.dtype.kind != "f":
        return draws
    angles = draws * (2 * np.pi / period)
    direction = np.arctan2(np.sin(angles).mean(axis=0), np.cos(angles).mean(axis=0))
    turns = np.round((angles - direction) / (2 * np.pi))
    return draws - period * (turns - np.quantile(turns, 0.5, axis=0, method="nearest"))
