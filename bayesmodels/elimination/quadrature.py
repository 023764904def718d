"""One Normal effect per group under any single-peaked likelihood, integrated out by adaptive quadrature."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from bayesmodels.arrays import Array, is_known, stop_gradient, total
from bayesmodels.catalog.numerics import IMPOSSIBLE, LOG_2PI, LOG_ZERO
from bayesmodels.elimination.states import draw_states
from bayesmodels.elimination.step import Conditional, Draws, Step, possible, sum_over_states, with_state_axis
from bayesmodels.elimination.structure import is_single_peaked
from bayesmodels.elimination.summed import Summed
from bayesmodels.model.evaluate import Values
from bayesmodels.model.factors import Factor
from bayesmodels.records import frozen

RULES = ((9, 1.05), (17, 0.75), (29, 0.55), (61, 0.35))
"""Numbers of nodes, with their spacing in conditional sds. The last serves only to check the one before it."""
NEWTON_STEPS, NEWTON_STEPS_WITH_STATES = 3, 6
"""A finer rule shows up a missed peak, such as a large count's, unless another state stands in for it in every rule."""
FIRST_SPAN, LONGEST_STEP, SPAN_PER_STEP, LEAST_SPAN = 1.5, 1.25, 0.7, 0.25
"""In prior sds, in spans, in steps, and in the last span. These missed the fewest peaks of simulated binomial and
Poisson groups."""
SIDE_REACH = 4.0
"""In conditional sds: where each side of a peak is measured."""
BEND = 2.0
"""In conditional sds: the stretch over which the nodes' spacing changes from one side's to the other's."""
FARTHEST_PEAK, BISECTIONS = 20.0, 18
"""In prior sds; and enough to place the peak of a count of a million."""
NEGLIGIBLE_DROP = 10.0
"""Of the log density, from a peak."""
_THREE_POINTS = np.array([[-1.0], [0.0], [1.0]])
_MIDDLE_LESS_SIDE = np.array([[-1.0], [1.0], [0.0]]), np.array([[0.0], [1.0], [-1.0]])


@frozen(eq=False)
class Quadrature(Step):
    """The trapezoid rule, whose error falls exponentially for a smooth peak (Trefethen and Weideman 2014).

    Its inner step, if it has one, holds discrete states on the same plate. The likelihood has one peak only given
    those, so each state gets nodes of its own.
    """

    rule: int = 0
    is_discrete = False
    is_optional = True

    @staticmethod
    def applies(names: list[str], factors: list[Factor]) -> bool:
        return len(names) == 1 and all(is_single_peaked(factor.law, set(names)) for factor in factors)

    @property
    def is_approximate(self) -> bool:
        return True

    @property
    def work(self) -> int:
        return (RULES[self.rule][0] + 3 * (self._newton_steps + 1)) * super().work

    @property
    def _newton_steps(self) -> int:
        return NEWTON_STEPS_WITH_STATES if self.inner else NEWTON_STEPS

    @cached_property
    def _nodes(self) -> np.ndarray:
        count, spacing = RULES[self.rule]
        return spacing * (np.arange(count)[:, None] - count // 2)

    @property
    def jitter_size(self) -> int:
        return self.plate.size

    def _log_integrand(self, values: Values, z: Array) -> tuple[Array, Array]:
        """At `z` prior sds from the prior mean; also the effect there."""
        (name,) = self.names
        prior = next(factor for factor in self.factors if factor.name == name)
        normal = prior.evaluator(values)(prior.law)
        effect = normal.mean + normal.sd * z
        given = {**values, name: effect}
        likelihood = self.log_joint(given, [factor for factor in self.factors if factor is not prior])
        for step in self.inner:
            likelihood = likelihood + step.log_joint(given)
        return likelihood - 0.5 * np.square(z), effect

    def integrate(self, values: Values) -> tuple[Array, list[Array]]:
        if not self.inner:
            return self._over_effects(values)
        logs, conditional = self._over_effects(with_state_axis(values) | cast(Summed, self.inner[0]).joint.grid)
        log_sum, state_weights = sum_over_states(possible(logs))
        return log_sum, [*conditional, state_weights]

    def _over_effects(self, values: Values) -> tuple[Array, list[Array]]:
        values = with_state_axis(values)
        fixed = {name: stop_gradient(value) for name, value in values.items()}
        centre, width = self._peak(fixed)
        log_sum, (weights, effects) = self._on_nodes(values, centre, *self._sides(fixed, centre, width))
        # Only a compiled density is checked later.
        if is_known(log_sum) and not self._holds_the_peaks(weights, log_sum):
            finest = replace(self, rule=len(RULES) - 1)
            centre, reach = self._searched(values, weights[..., :1, :].shape)
            return finest._on_nodes(values, centre, reach / finest._nodes[-1], reach / finest._nodes[-1])
        return log_sum, [weights, effects]

    def _around(self, values: Values, centre: Array, span: Array) -> Array:
        """The log integrand at the centre and a `span` to either side. It is finite, so that it has differences."""
        logs = self._log_integrand(values, centre + span * _THREE_POINTS)[0]
        return np.where(logs > LOG_ZERO, logs, LOG_ZERO)

    def _peak(self, values: Values) -> tuple[Array, Array]:
        """Its place and width, by Newton steps through the parabola on three points."""
        centre, span = np.zeros((1, self.plate.size)), np.full((1, self.plate.size), FIRST_SPAN)
        for _ in range(self._newton_steps):
            logs = self._around(values, centre, span)
            rise = total(logs * (0.5 * _THREE_POINTS), -2) / span
            curvature = np.maximum(total(logs * (2.0 - 3.0 * _THREE_POINTS**2), -2) / np.square(span), 1.0)
            step = np.minimum(np.maximum(rise / curvature, -LONGEST_STEP * span), LONGEST_STEP * span)
            centre, width = centre + step, 1.0 / np.sqrt(curvature)
            # The span closes in slowly. A narrow one on a logit's straight flank would see no curvature, and overshoot.
            span = np.maximum(width, np.maximum(SPAN_PER_STEP * np.abs(step), LEAST_SPAN * span))
        return centre, width

    def _sides(self, values: Values, centre: Array, width: Array) -> list[Array]:
        """The widths below and above. A group of all successes has a cliff on one side and its prior on the other."""
        logs = self._around(values, centre, SIDE_REACH * width)
        drops = (total(logs * weights, -2) for weights in _MIDDLE_LESS_SIDE)
        steepenings = (np.minimum(drop * (2 / SIDE_REACH**2), 4.0) for drop in drops)
        return [width / np.sqrt(np.maximum(own, np.square(width))) for own in steepenings]  # the prior's at most

    def _holds_the_peaks(self, weights: np.ndarray, log_sums: np.ndarray) -> bool:
        """Whether each unit's weights die away before the end nodes, and spread over more than one."""
        die_away = np.all(weights[..., [0, -1], :] < np.exp(-NEGLIGIBLE_DROP / 2), axis=-2)
        holds = die_away & (weights.sum(axis=-2) > 2)
        if self.inner:  # a state that is ruled out has no peak, as with absence from a site with a detection
            holds |= log_sums < IMPOSSIBLE
        return bool(holds.all())

    def _searched(self, values: Values, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The middle and the half length of the range that holds each peak. Bisection is slow, but cannot overshoot."""
        sides, peak, stride = _THREE_POINTS[::2], np.zeros(shape), FARTHEST_PEAK / 2
        for _ in range(BISECTIONS):
            below, above = np.split(possible(self._log_integrand(values, peak + sides * stride / 100)[0]), 2, axis=-2)
            uphill = np.where(above == below, -np.sign(peak), np.sign(above - below))
            peak, stride = peak + stride * uphill, stride / 2
        foot = self._log_integrand(values, peak)[0] - NEGLIGIBLE_DROP
        # The prior alone falls that far within this distance, on either side.
        near, far = np.full(shape, stride), np.full(shape, np.sqrt(2 * NEGLIGIBLE_DROP))
        for _ in range(BISECTIONS // 2):
            between = np.sqrt(near * far)
            is_inside = self._log_integrand(values, peak + sides * between)[0] > foot
            near, far = np.where(is_inside, between, near), np.where(is_inside, far, between)
        return peak + np.mean(sides * far, axis=-2, keepdims=True), np.mean(far, axis=-2, keepdims=True)

    def _on_nodes(self, values: Values, centre: Array, below: Array, above: Array) -> tuple[Array, list[Array]]:
        """Even steps in t, which a hyperbola spreads by the width `below` on one side and `above` on the other."""
        spacing = np.float64(RULES[self.rule][1])
        # A node picked by its weight from a randomly shifted grid is a draw from the continuous conditional.
        t = self._nodes + spacing * values.get(self.jitter, np.zeros(self.plate.size))
        width, skew, hyperbola = 0.5 * (above + below), 0.5 * (above - below), np.sqrt(np.square(t) + BEND**2)
        logs, effects = self._log_integrand(values, centre + width * t + skew * (hyperbola - BEND))
        logs = logs + np.log(width + skew * t / hyperbola)
        log_sum, weights = sum_over_states(possible(logs) if is_known(logs) else logs)
        return log_sum + (np.log(spacing) - LOG_2PI / 2), [weights, effects]

    def draw(self, conditional: Conditional, count: int, rng: np.random.Generator) -> Draws:
        weights, effects = conditional[:2]
        if self.inner:  # the state only picks the nodes; the inner step draws it again, given the effect
            states = draw_states(conditional[2], count, rng)[:, None, None]
            weights, effects = (np.take_along_axis(array, states, axis=1)[:, 0] for array in (weights, effects))
        return {self.names[0]: np.take_along_axis(effects, draw_states(weights, count, rng)[:, None], axis=1)[:, 0]}

    def within(self, units: np.ndarray) -> "Quadrature":
        return replace(super().within(units), inner=tuple(step.within(units) for step in self.inner))

    def covering(self, draws: Values) -> "Quadrature":
        return replace(self, rule=len(RULES) - 2)

    def finer(self) -> "Quadrature | None":
        return replace(self, rule=self.rule + 1) if self.rule + 1 < len(RULES) else None

    def how(self) -> str:
        return f"integrated out by quadrature on {RULES[self.rule][0]} nodes"
