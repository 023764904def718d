"""The values that a discrete unknown is summed over."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesmodels.arrays import broadcast, is_known
from bayesmodels.catalog import Family
from bayesmodels.catalog.choices import Exactly, all_options
from bayesmodels.catalog.composite import Mixture, Wrapper
from bayesmodels.catalog.counts import DiscreteUniform
from bayesmodels.elimination.structure import is_link_of_linear
from bayesmodels.errors import InputError
from bayesmodels.model.expr import Type
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.model.variables import Unknown
from bayesmodels.records import frozen

MAX_CELLS = 20_000_000
"""States times rows, in one evaluation."""
FIRST_WIDTH = 16
GROWTH = 1.3
PRIOR_TAIL = 1e-6
"""The first window of a count that may have several peaks leaves out this much of its prior."""
UNKNOWN_REACH = 200
"""Where it ends if the prior rests on other unknowns, and so has no fixed quantiles."""
MAX_REACH_BY_DATA = 3000
"""Enough for calendar years."""
LOOP_FROM = 1000
"""With this many weights in each state, a loop over the states is faster than NumPy's running sum along them."""


@frozen()
class States:
    values: np.ndarray
    """States by members, or by 1 if all members share them."""
    floor: np.ndarray | None = None
    """For a count with no upper bound, its least possible value. `values` is then a window, which must be checked."""
    reach: float = 0
    """The first window goes at least this far, since a peak may lie anywhere below."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_window(self) -> bool:
        return self.floor is not None

    def window(self, start: np.ndarray, width: int) -> "States":
        if (span := int(np.ptp(start))) <= width // 4:  # if members share their states, the prior is computed for one
            start, width = start.min(keepdims=True), width + span
        return replace(self, values=start + np.arange(width, dtype=float)[:, None])

    def wider(self) -> "States":
        return self.window(self.values[0], math.ceil(GROWTH * len(self))) if self.is_window else self

    def covers(self, draws: np.ndarray) -> bool:
        """Whether it reaches well past every count that was drawn."""
        return not self.is_window or len(self) > 1.2 * np.max(draws.max(axis=0) - self.values[0]) + 3

    @property
    def edges(self) -> np.ndarray:
        if self.floor is None:
            return np.zeros(self.values.shape, bool)
        return (self.values == self.values[-1]) | ((self.values == self.values[0]) & (self.values > self.floor))


@frozen()
class Joint[Name]:
    """Every combination of the states of some unknowns."""

    states: dict[Name, States]

    @cached_property
    def count(self) -> int:
        return math.prod(map(len, self.states.values()))

    @cached_property
    def positions(self) -> dict[Name, np.ndarray]:
        return dict(zip(self.states, np.unravel_index(np.arange(self.count), list(map(len, self.states.values())))))

    @cached_property
    def grid(self) -> dict[Name, np.ndarray]:
        """Each unknown's value in each joint state."""
        return {name: self.states[name].values[positions] for name, positions in self.positions.items()}

    def values_in(self, name: Name, chosen: np.ndarray) -> np.ndarray:
        """In the joint states `chosen`, by draw and member; in the smallest type, since no array of a fit is larger."""
        grid = self._compact_grid[name]
        if grid.shape[1] > 1:
            return grid[chosen, np.arange(grid.shape[1])]
        return chosen.astype(grid.dtype) if np.array_equal(grid[:, 0], np.arange(len(grid))) else grid.take(chosen)

    @cached_property
    def _compact_grid(self) -> dict[Name, np.ndarray]:
        types = (np.int8, np.int16, np.int32, np.float64)
        with np.errstate(invalid="ignore"):
            return {n: next(g.astype(t) for t in types if np.all(g.astype(t) == g)) for n, g in self.grid.items()}

    def left_out(self, shares: np.ndarray, totals: np.ndarray | float = 1.0) -> np.ndarray:
        """Takes the tail to be as heavy as if the state at a window's edge went on for another whole window."""
        bound = np.zeros(len(shares))
        for name, states in self.states.items():
            edges = states.edges[self.positions[name]]
            if len(at := np.flatnonzero(edges.any(axis=1))):
                bound += len(states) * ((shares[:, at] * edges[at]).sum(axis=1) / totals).sum(axis=1)
        return np.minimum(bound, 1)


def windows_text(states: dict[str, States]) -> str:
    return "".join(f" (`{name}` up to {own.values.max():,.0f})" for name, own in states.items() if own.is_window)


def states_under(name: str, prior: Family, room: int) -> States:
    if options := all_options(prior):
        if not is_known(*options):
            fix = "Choose 1, 2, ... and use where()."
            raise InputError(f"the values that `{name}` chooses from must be fixed.", fix)
        values = np.stack(np.broadcast_arrays(*map(np.atleast_1d, options))).astype(float)
        return States(values if len(prior.parts()) == 1 else np.unique(values)[:, None])
    if any(not is_known(option) or np.any(option % 1) for part in prior.parts() for option in all_options(part)):
        raise InputError(f"`{name}` mixes a count with values that are not whole.", "List them all in one Choice.")
    lower, upper = prior.bounds()
    floor = np.ceil(np.atleast_1d(lower if is_known(lower) else prior.support.lower).astype(float))
    if not np.isfinite(floor).all():
        raise InputError(f"`{name}` needs a fixed lower bound, to be summed out.", "Give its prior one.")
    if is_known(upper) and (width := np.max(upper - floor) + 1) <= room:
        return States(floor + np.arange(width)[:, None])
    if isinstance(prior, DiscreteUniform) and is_known(upper):
        what = f"`{name}` has {width:,.0f} possible values, and with these data at most {room:,} can be summed."
        raise InputError(what, "Narrow its bounds, or use a continuous unknown.")
    return States(floor, floor).window(floor, FIRST_WIDTH)


def shared_states(name: str, model: Model, room: int) -> States:
    """One set for all the members of a chain, which holds whatever any of its statements can give."""
    given = [_given_states(factor, model, room) for factor, law in model.prior_statements(name) if _is_computed(law)]
    return _united([*_stated(name, model, room), *given], model.unknowns[name])


def _is_computed(law: Family) -> bool:
    return isinstance(law, Exactly) and not is_known(law.value)


def _stated(name: str, model: Model, room: int) -> list[States]:
    return [states_under(name, law, room) for _, law in model.prior_statements(name) if not _is_computed(law)]


def _given_states(factor: Factor, model: Model, room: int) -> States:
    """Of a step that is given with `=`: its value at each state of the unknowns that it reads."""
    value = factor.law.arguments["value"]
    if value.type is Type.CONDITION:
        return States(np.array([[0.0], [1.0]]))
    read = {name: _united(_stated(name, model, room), model.unknowns[name]) for name in sorted(value.unknowns)}
    if (joint := Joint(read)).count > room:
        raise value.error(f"`{value.text}` has too many possible values to be summed out.", "Give it a distribution.")
    grid = {name: broadcast(own, model.plate_of(name).shape) for name, own in joint.grid.items()}
    every = np.unique(factor.evaluator(grid)(value))
    return States(every[:, None], every[:1] if any(states.is_window for states in read.values()) else None)


def _united(parts: list[States], unknown: Unknown) -> States:
    every = np.unique(np.concatenate([states.values.ravel() for states in parts]))
    if not any(states.is_window for states in parts):
        return States(every[:, None])
    if len(broken := every[every != np.round(every)]):
        what = f"`{unknown.name}` is a count, but one of its statements gives it the value {broken[0]:g}."
        raise InputError(what, "Give it a whole number, or a distribution such as Poisson.", unknown.where)
    floor = every[:1]
    return States(floor, floor).window(floor, int(every[-1] - every[0]) + 1)


def reach_of(name: str, prior: Family, factors: list[Factor]) -> float:
    """How far out a count could have a second peak. With only one, the weights at a window's edge tell all."""
    bent = [factor for factor in factors if factor.name != name and not _has_one_peak(factor, name)]
    if not bent and not isinstance(prior.dist if isinstance(prior, Wrapper) else prior, Mixture):
        return 0
    # A change point can lie wherever the column that it is compared with has values, whatever its prior says.
    columns = [factor.plate.values(use) for factor in bent for use in factor.law.uses]
    in_data = min(max((float(np.max(column)) for column in columns), default=0), MAX_REACH_BY_DATA)
    in_prior = float(np.max(prior.upper_quantile(PRIOR_TAIL))) if is_known(*prior.arrays()) else UNKNOWN_REACH
    return float(np.fmax(in_data, in_prior)) + FIRST_WIDTH


def _has_one_peak(factor: Factor, name: str) -> bool:
    """Whether the count only shifts or scales one argument of a plain family, as in Binomial(N - removed, p)."""
    moving = [argument for argument in factor.law.arguments.values() if name in argument.unknowns]
    return len(moving) <= 1 and all(is_link_of_linear(argument, {name}) for argument in moving)


def draw_states(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """For weights by draw, state and member: one state for each of `count` draws and each member."""
    if len(weights) < count:
        shares = weights[0] / weights[0].sum(axis=0)
        return np.stack([rng.choice(len(shares), count, p=column) for column in shares.T], axis=1)
    left = rng.random(weights[:, 0].shape)
    if weights.shape[1] == 2:
        left *= weights[:, 0] + weights[:, 1]
        return (left >= weights[:, 0]).view(np.int8)
    left *= weights.sum(axis=1)
    if left.size < LOOP_FROM:
        return (weights[:, :-1].cumsum(axis=1) <= left[:, None]).sum(axis=1, dtype=np.int32)
    chosen = np.zeros(left.shape, dtype=np.int32)
    for state in range(weights.shape[1] - 1):
        left -= weights[:, state]
        chosen += left >= 0
    return chosen
