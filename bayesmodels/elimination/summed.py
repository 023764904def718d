"""Discrete unknowns on one plate, summed out state by state."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesmodels.arrays import Array, broadcast, group_sum
from bayesmodels.catalog.numerics import IMPOSSIBLE
from bayesmodels.elimination.over_states import OverStates
from bayesmodels.elimination.states import FIRST_WIDTH, Joint, States, draw_states, windows_text
from bayesmodels.elimination.step import (
    Conditional,
    Draws,
    Step,
    positions_on,
    possible,
    refinements,
    sum_over_states,
    with_state_axis,
)
from bayesmodels.model.evaluate import Values
from bayesmodels.records import frozen


@frozen(eq=False)
class Summed(OverStates):
    @cached_property
    def joint(self) -> Joint[str]:
        return Joint(self.states)

    @property
    def work(self) -> int:
        return self.joint.count * super().work

    @property
    def is_parameter(self) -> bool:
        return self.plate.key.is_single

    def marginals(self, conditional: list[np.ndarray]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {name: (grid, conditional[0]) for name, grid in self.joint.grid.items()}

    def log_weights(self, values: Values) -> Array:
        values = with_state_axis(values) | self.joint.grid
        logs = self.log_joint(values)
        for step in self.inner:
            logs = logs + group_sum(step.integrate(values)[0], positions_on(self.plate, step), self.plate.size)
        return broadcast(possible(logs), (self.joint.count, self.plate.size))

    def integrate(self, values: Values) -> tuple[Array, list[Array]]:
        log_sum, weights = sum_over_states(self.log_weights(values))
        return log_sum, [weights]

    def draw(self, conditional: Conditional, count: int, rng: np.random.Generator) -> Draws:
        chosen = draw_states(conditional[0], count, rng)
        return {name: self.joint.values_in(name, chosen) for name in self.names}

    def left_out(self, conditional: Conditional) -> np.ndarray:
        if not self.is_approximate:
            return super().left_out(conditional)
        return self.joint.left_out(conditional[0], conditional[0].sum(axis=1))

    def started_at(self, values: Values) -> Step:
        """Each member's window starts just under the least count that its data allow."""
        if not all(step.is_exact for step in self.inner):
            return super().started_at(values)
        for probe in refinements(self):
            is_possible = (probe.log_weights(values) > IMPOSSIBLE).reshape(probe.joint.count, self.plate.size)
            if is_possible.any(axis=0).all():
                return replace(self, states={name: probe._window_from(name, is_possible) for name in self.names})
        return self

    def _window_from(self, name: str, is_possible: np.ndarray) -> States:
        if (states := self.states[name]).floor is None:
            return states
        start = np.maximum(np.where(is_possible, self.joint.grid[name], np.inf).min(axis=0) - 1, states.floor)
        width = max(FIRST_WIDTH + int(np.max(start - states.floor)) // 2, int(states.reach - start.min()))
        return states.window(start, width)

    def how(self) -> str:
        return f"summed out{windows_text(self.states)}"
