"""Discrete unknowns that run along a clock, summed out by the forward algorithm."""

from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from bayesmodels.arrays import Array, broadcast, drop_axis, group_sum, largest, shape_of, stop_gradient, take
from bayesmodels.catalog.numerics import IMPOSSIBLE, LOG_ZERO
from bayesmodels.elimination.factoring import factored_group_sum
from bayesmodels.elimination.histories import Histories, Lagged, Table
from bayesmodels.elimination.over_states import OverStates
from bayesmodels.elimination.states import Joint, windows_text
from bayesmodels.elimination.step import Conditional, Draws, positions_on, possible, with_state_axis
from bayesmodels.kernels import FORWARD, SAMPLE_PATHS
from bayesmodels.model.evaluate import Values
from bayesmodels.model.factors import Factor
from bayesmodels.model.stand_ins import stand_in, with_replaced
from bayesmodels.model.steps import Timeline
from bayesmodels.records import frozen

UNDERFLOW_GAP = -600.0
"""Below this, the kernel is given a weight's log in its place."""
PRODUCTS_A_CELL = 8
"""A step of the recursion only multiplies and adds, which is this much cheaper than a density."""


@frozen(eq=False)
class Chain(OverStates):
    """Its units are whole groups. What links two steps is a transition, and all else at a step is its emission."""

    timeline: Timeline

    @cached_property
    def _lagged(self) -> list[Lagged]:
        found = [Lagged.of(factor, self.names, self.timeline) for factor in self.factors]
        return [lagged for lagged in found if lagged]

    @cached_property
    def _memory(self) -> int:
        """A joint state holds this many steps, so that under a longer lag it is still a Markov chain."""
        return max(1, *(lagged.reach for lagged in self._lagged))

    @cached_property
    def joint(self) -> Joint[tuple[str, int]]:
        return Joint({(name, lag): self.states[name] for name in self.names for lag in range(self._memory)})

    @cached_property
    def _histories(self) -> Histories:
        is_first = self.timeline.is_first
        kinds = np.arange(len(is_first)) if self.inner else is_first.astype(int)
        emission = Table.of([lagged for lagged in self._lagged if not lagged.reach], kinds, np.ones_like(is_first))
        links = [_reading_the_past(lagged) for lagged in self._lagged if lagged.reach]
        transition = Table.of(links, np.zeros_like(kinds), is_first if is_first.all() else ~is_first)
        return Histories(self.timeline, emission, transition)

    @property
    def work(self) -> int:
        histories, count = self._histories, self.joint.count
        of_pairs = histories.transition.rows + int(histories.lengths.sum()) // PRODUCTS_A_CELL
        return count * (histories.emission.rows + sum(step.work for step in self.inner) + count * of_pairs)

    @property
    def recovery_size(self) -> int:
        return super().recovery_size + len(self.timeline.order)

    def unit_of(self, factor: Factor) -> np.ndarray:
        return self.timeline.group_of(factor, self.names)

    def within(self, units: np.ndarray) -> "Chain":
        return self

    def integrate(self, values: Values) -> tuple[Array, list[Array]]:
        values = with_state_axis(values)
        emission, emission_log = _as_weights(self._log_emission(values), axes=1)
        transition, transition_log = _as_weights(self._log_transition(with_state_axis(values)), axes=2)
        batches = np.broadcast_shapes(shape_of(emission)[:-2], shape_of(transition)[:-3])
        tables = [
            broadcast(table, (*batches, *shape_of(table)[-axes:]))
            for table, axes in ((emission, 2), (transition, 3), (emission_log, 1), (transition_log, 1))
        ]
        logs = FORWARD(*tables, *self._layout(batches), shape=(*batches, len(self._histories.copies)))
        return broadcast(take(np.maximum(logs, LOG_ZERO), self._histories.of_group), (self.plate.size,)), tables

    def _log_emission(self, values: Values) -> Array:
        table, grid = self._histories.emission, self.joint.grid
        values = {**values, **{name: grid[name, 0] for name in self.names}}
        logs = _summed(table, values)
        for step in self.inner:
            columns = table.column_of[positions_on(self.timeline.plate, step)]
            logs = logs + group_sum(step.integrate(values)[0], columns, table.size)
        if self._memory > 1:  # before a chain begins, its remembered steps are given one value, so that they count once
            is_blank = reduce(np.logical_and, (own == 0 for (_, lag), own in self.joint.positions.items() if lag))
            logs = logs + np.where(is_blank[:, None] | ~self.timeline.is_first[table.representatives], 0.0, -np.inf)
        return broadcast(logs, (self.joint.count, table.size))

    def _log_transition(self, values: Values) -> Array:
        """States before, by states, by columns."""
        table, grid, positions = self._histories.transition, self.joint.grid, self.joint.positions
        before = {stand_in(name, lag + 1).name: own[:, None] for (name, lag), own in grid.items()}
        logs = _summed(table, {**values, **before, **{name: grid[name, 0] for name in self.names}})
        if self._memory > 1:
            remembers = [positions[name, lag - 1][:, None] == own for (name, lag), own in positions.items() if lag]
            logs = logs + np.where(np.all(remembers, axis=0), 0.0, -np.inf)[..., None]
        return broadcast(logs, (self.joint.count, self.joint.count, table.size))

    def _layout(self, batches: tuple[int, ...]) -> list[np.ndarray]:
        histories = self._histories
        tables = histories.emission.size, histories.transition.size
        sizes = [np.prod(batches), self.joint.count, *tables, len(histories.lengths), histories.lengths.max()]
        return [np.array(sizes, dtype=np.int64), *histories.steps]

    def draw(self, conditional: Conditional, count: int, rng: np.random.Generator) -> Draws:
        batches = len(conditional[0])
        copies, members = self._histories.repeated(count // batches)
        seeds, shape = rng.integers(2**63, size=batches), (count, len(self.timeline.order))
        paths = SAMPLE_PATHS(*conditional, *self._layout((batches,)), copies, members, seeds, shape=shape)
        return {name: self.joint.values_in((name, 0), paths) for name in self.names}

    def left_out(self, conditional: Conditional) -> np.ndarray:
        if not self.is_approximate:
            return super().left_out(conditional)
        # A weight times the log probability's slope in it is the number of times that its state is expected.
        inputs = *conditional, *self._layout((len(conditional[0]),))
        copies = np.tile(self._histories.copies.astype(float), (len(conditional[0]), 1))
        slopes = FORWARD.pullback(*inputs, result=copies, gradient=copies)[0]
        return self.joint.left_out(np.where(conditional[0] < 0, slopes, conditional[0] * slopes))

    def how(self) -> str:
        return f"summed out along `{self.timeline.clock}` by the forward algorithm{windows_text(self.states)}"


def _reading_the_past(lagged: Lagged) -> Lagged:
    """With a name of its own for each earlier step, whose states have an axis of their own."""
    earlier = {ref: stand_in(ref.name, lag, ref.type) for ref, lag in lagged.lags.items() if lag}
    factor = replace(lagged.factor, law=with_replaced(lagged.factor.law, earlier))
    return replace(lagged, factor=factor, lags={earlier.get(ref, ref): lag for ref, lag in lagged.lags.items()})


def _summed(table: Table, values: Values) -> Array:
    parts = (factored_group_sum(part.factor.log_density(values), part.members, table.size) for part in table.parts)
    return sum(parts, np.float64(0))


def _as_weights(logs: Array, axes: int) -> tuple[Array, Array]:
    """Relative to the largest in each column; and the log of that."""
    logs = top = possible(logs)
    for axis in range(axes):
        top = largest(top, -2 - axis)
    top = stop_gradient(np.maximum(top, LOG_ZERO))
    gaps = logs - top
    # glibc's vector exp is slow on whatever underflows. A guard with the same limit as below is compiled away.
    weights = np.exp(np.where(gaps < UNDERFLOW_GAP - 1, UNDERFLOW_GAP - 1, gaps))
    weights = np.where(gaps < UNDERFLOW_GAP, np.where(gaps > IMPOSSIBLE, gaps, 0.0), weights)
    for _ in range(axes):
        top = drop_axis(top, -2)
    return weights, top
