"""The coordinates of a chain whose steps are curved, as in a Ricker model."""

import numpy as np

from bayesmodels.arrays import Array, take
from bayesmodels.elimination.paths import Moves, PathTransform, Statement
from bayesmodels.records import frozen

NUDGE = 1e-4
"""A slope is taken over this share of the anchor's size. An error in it changes only the coordinates."""


@frozen(eq=False)
class TangentTransform(PathTransform):
    """Standardises each step as if it were its tangent at the anchor, as an extended Kalman filter does.

    A log-Normal chain is standardised in logs, and its centring speaks of those.
    """

    @property
    def _standardised(self) -> list[Statement]:
        return self.path.with_tangents

    def _scaled(self, value: Array) -> Array:
        return np.log(value) if self.path.is_logged else value

    def _with_given(self, scaled: Array, given: Array) -> Array:
        return given + (1 - self.is_given) * (np.exp(scaled) if self.path.is_logged else scaled)

    def constrain(self, free: Array) -> tuple[Array, Array]:
        given, log_jacobian = self.given(free)
        moves = self.moves(given)
        scaled = moves.from_coordinates(free, self.path.timeline)
        if self.path.is_logged:
            log_jacobian = log_jacobian + scaled
        return self._with_given(scaled, given), log_jacobian + np.log(moves.sd + self.is_given)

    def _standardising(self, value: np.ndarray, given: np.ndarray) -> np.ndarray:
        return super()._standardising(self._scaled(np.where(self.is_given, 1.0, value)), given)

    def _prior(self, given: Array) -> Moves:
        """It is 0 at the given members, which may have no log. The step after one reads its value, not its anchor."""
        assert self.centring and self.centring.anchor is not None
        anchor = self._scaled(self.centring.anchor)
        before, nudge = take(anchor, self.path.timeline.neighbours(-1)), np.float64(NUDGE * (np.abs(anchor).max() or 1))
        at_anchor, nudged = self._with_given(anchor, given), self._with_given(anchor + nudge, given)
        slopes = shift = sd = np.zeros(len(anchor))
        for statement in self._standardised:
            location, scale = self._law_at(statement, at_anchor)
            slope = (self._law_at(statement, nudged)[0] - location) / nudge
            slopes, sd = slopes + self._placed(slope, statement), sd + self._placed(scale, statement)
            shift = shift + self._placed(location - slope * before[statement.members], statement)
        return Moves(slopes, shift, sd)

    def _law_at(self, statement: Statement, chain: Array) -> tuple[Array, Array]:
        evaluate = statement.factor.evaluator({**self.values, self.path.name: chain})
        return evaluate(statement.factor.law).location_scale()
