"""A Normal autoregression that enters Normal means linearly, integrated out by an information filter."""

from functools import cached_property

import numpy as np

from bayesmodels.arrays import Array, broadcast, group_sum, shape_of
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.elimination.gaussian import Gaussian
from bayesmodels.elimination.paths import Moves, Path, PathTransform
from bayesmodels.elimination.step import Conditional, Draws, Step
from bayesmodels.elimination.transforms import Centring
from bayesmodels.model.evaluate import Values
from bayesmodels.model.factors import Factor
from bayesmodels.records import frozen


@frozen(eq=False)
class Kalman(Step):
    """Its units are whole groups."""

    path: Path
    is_discrete = False

    @staticmethod
    def applies(path: Path, factors: list[Factor]) -> bool:
        others = [factor for factor in factors if factor.name != path.name]
        return (
            all(statement.is_autoregressive or not statement.bounded for statement in path.statements)
            and all(factor.is_likelihood and factor.member_of(path.name) is not None for factor in others)
            and Gaussian.applies([path.name], others)
        )

    @cached_property
    def _observations(self) -> Gaussian:
        return Gaussian(self.names, self.path.timeline.plate, [f for f in self.factors if f.is_likelihood])

    @property
    def recovery_size(self) -> int:
        return self.path.timeline.plate.size

    def unit_of(self, factor: Factor) -> np.ndarray:
        return self.path.timeline.group_of(factor, self.names)

    def within(self, units: np.ndarray) -> "Kalman":
        return self

    def integrate(self, values: Values) -> tuple[Array, list[Array]]:
        """The joint density is Normal in the chain, so its integral is its peak times its width."""
        timeline = self.path.timeline
        ((precision,),), (shift,) = self._observations.information(values)
        transform = PathTransform(self.path, values, Centring(precision, shift))
        moves = transform.moves(transform.given(np.zeros(timeline.plate.size))[0])
        peak = moves.from_coordinates(np.float64(0), timeline)
        widths = np.log(moves.sd + transform.is_given) + (1 - transform.is_given) * LOG_2PI / 2
        log_marginal = self.log_joint({**values, self.path.name: peak}) + group_sum(
            widths, timeline.group, self.plate.size
        )
        return log_marginal, [broadcast(array, shape_of(peak)) for array in (moves.slope, moves.shift, moves.sd)]

    def draw(self, conditional: Conditional, count: int, rng: np.random.Generator) -> Draws:
        noise = rng.standard_normal((count, self.path.timeline.plate.size))
        return {self.path.name: Moves(*conditional).from_coordinates(noise, self.path.timeline)}

    def how(self) -> str:
        return f"integrated out exactly along `{self.path.timeline.clock}`, by a Kalman filter"
