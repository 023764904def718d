"""Completes a posterior: draws the unknowns that were eliminated, given the rest."""

from collections.abc import Callable
from dataclasses import field, replace
from itertools import chain

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.elimination.over_states import OverStates
from bayesmodels.elimination.plan import Plan
from bayesmodels.records import frozen
from bayesmodels.system.parallel import parallel_map

CELLS_AT_ONCE = 400_000
ACTIVITY = "Recovering the per-group unknowns"

type Guess = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Given the numbers of some points in a row and their log densities: for each, the one of them to draw at instead."""


@frozen()
class Recovery:
    """What one pass over some points gives, each with a leading axis of those points."""

    logs: np.ndarray
    left_out: np.ndarray
    """The share of the mass that lies beyond the steps' windows."""
    values: dict[str, np.ndarray]
    """A draw of the steps' unknowns."""
    sources: np.ndarray
    """The number of the point at which each draw was made: its own, but for a `Guess`."""
    packed: dict[str, int] = field(default_factory=dict)
    """The 0/1 states that are held eight to a byte, as they are while workers send them, with how many each has."""

    @staticmethod
    def joined(parts: list["Recovery"]) -> "Recovery":
        """The parts give up their draws, which are the largest arrays of a fit."""
        if len(parts) == 1:
            return parts[0]
        values = {name: np.concatenate([part.values.pop(name) for part in parts]) for name in list(parts[0].values)}
        logs, left_out = np.concatenate([p.logs for p in parts]), np.concatenate([p.left_out for p in parts])
        return Recovery(logs, left_out, values, np.concatenate([p.sources for p in parts]), parts[0].packed)

    def unpacked(self) -> "Recovery":
        states = {name: np.unpackbits(self.values[name], 1, size).view(np.int8) for name, size in self.packed.items()}
        return replace(self, values=self.values | states, packed={})

    def overwrite(self, rows: np.ndarray, new: "Recovery") -> None:
        self.logs[rows], self.left_out[rows] = new.logs, new.left_out
        for name, array in new.values.items():
            self.values[name][rows] = array


def recover(density: Density, points: np.ndarray, rng: np.random.Generator, activity: str = ACTIVITY) -> Recovery:
    return recover_packed(density, points, rng, activity).unpacked()


def recover_packed(
    density: Density, points: np.ndarray, rng: np.random.Generator, activity: str = ACTIVITY, guess: Guess | None = None
) -> Recovery:
    plan, at_once = density.plan, max(1, CELLS_AT_ONCE // density.conditional_size)
    binary = _binary_states(plan)
    if any(step.jitter_size for step in plan.steps):  # such a conditional serves for only one draw
        guess = None

    def of_few(numbers: np.ndarray, rng: np.random.Generator) -> Recovery:
        logs, conditionals = density.with_conditionals(points[numbers], rng)
        sources = guess(numbers, logs) if guess else numbers
        if len(moved := np.flatnonzero(sources != numbers)):
            for array in chain(*conditionals):
                array[moved] = array[sources[moved] - numbers[0]]
        free = plan.constrain(points[sources]) if any(step.inner for step in plan.steps) else {}
        values, left_out = dict[str, np.ndarray](), np.zeros(len(numbers))
        for step, conditional in zip(plan.steps, conditionals):
            drawn, lost = step.recover(conditional, free, len(numbers), rng)
            values, left_out = values | drawn, left_out + np.nan_to_num(lost)
        bits = {name: np.packbits(values[name], axis=1) for name in binary}
        return Recovery(logs, left_out, values | bits, sources, {name: values[name].shape[1] for name in binary})

    def task(job: tuple[np.ndarray, np.random.Generator]) -> Recovery:
        own, rng = job
        return Recovery.joined([of_few(own[start : start + at_once], rng) for start in range(0, len(own), at_once)])

    chunks = density.chunks(np.arange(len(points)))
    return Recovery.joined(parallel_map(task, list(zip(chunks, rng.spawn(len(chunks)))), activity))


def _binary_states(plan: Plan) -> list[str]:
    steps = [step for outer in plan.steps for step in outer.nested() if isinstance(step, OverStates)]
    return [name for step in steps for name, own in step.states.items() if np.isin(own.values, (0, 1)).all()]
