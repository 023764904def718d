"""The unbounded coordinates of a continuous chain."""

from functools import cached_property

import numpy as np

from bayesmodels.arrays import Array, broadcast, group_sum, is_known, shape_of, take
from bayesmodels.catalog.bounded import Uniform
from bayesmodels.catalog.choices import Exactly
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.catalog.positive import LogNormal
from bayesmodels.catalog.real import Normal, Shifted
from bayesmodels.elimination.histories import Lagged
from bayesmodels.elimination.structure import is_linear, slope
from bayesmodels.elimination.transforms import Centring, Transform
from bayesmodels.kernels import RECURRENCE
from bayesmodels.model.evaluate import Values
from bayesmodels.model.expr import Expr, Ref
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.model.steps import Timeline
from bayesmodels.records import frozen

LOCATIONS = {Normal: "mean", Shifted: "loc", LogNormal: "meanlog"}


@frozen(eq=False)
class Statement:
    """One of a chain's statements, at the members where it holds."""

    factor: Factor
    members: np.ndarray
    bounded: Transform | None
    """To its bounds. None if it gives the value outright."""
    line: Expr | None = None
    """Its location, if that is a straight line in the step before, and it has a scale that is free of the chain."""

    @property
    def is_autoregressive(self) -> bool:
        return self.line is not None and self.factor.law.family is Normal


@frozen(eq=False)
class Path:
    model: Model
    name: str

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.model.plates.levels_plate(self.model.unknowns[self.name].key))

    @cached_property
    def statements(self) -> list[Statement]:
        return [self._statement(factor) for factor in self.model.prior_factors(self.name)]

    @property
    def is_logged(self) -> bool:
        return self.model.unknowns[self.name].law.family is LogNormal

    @cached_property
    def with_tangents(self) -> list[Statement]:
        """Those with a location and a scale, on the scale of the general one. None, unless that is among them."""
        alike = (s for s in self.statements if (s.factor.law.family is LogNormal) == self.is_logged)
        found = [statement for statement in alike if self._location(statement.factor)]
        return found if any(s.factor.law is self.model.unknowns[self.name].law for s in found) else []

    def _statement(self, factor: Factor) -> Statement:
        assert isinstance(factor.value, Ref)
        members, law = factor.positions(factor.value.at), factor.evaluator(self.model.placeholders())(factor.law)
        if isinstance(law, Exactly):
            if not self._rests_on_earlier_unknowns(factor) or self.name in factor.law.unknowns:
                raise factor.law.error(
                    "a step that is given with `=` cannot rest on a chain.", "Give it a distribution."
                )
            return Statement(factor, members, None)
        if not is_known(*law.bounds()):
            raise factor.law.error(f"the bounds of the chain `{self.name}` cannot rest on an unknown.", "Fix them.")
        lower, upper = law.bounds()
        return Statement(factor, members, Transform(Uniform(lower=lower, upper=upper)), self._line(factor))

    def _rests_on_earlier_unknowns(self, factor: Factor) -> bool:
        order = list(self.model.unknowns)
        return all(order.index(parent) <= order.index(self.name) for parent in factor.law.unknowns)

    def _location(self, factor: Factor) -> Expr | None:
        """Of a law that reads the chain through nothing else, and no further back than the step before."""
        law, others = factor.law, dict(factor.law.arguments)
        name = next((name for family, name in LOCATIONS.items() if issubclass(law.family, family)), None)
        if name not in others or not self._rests_on_earlier_unknowns(factor):
            return None
        location, lagged = others.pop(name), Lagged.of(factor, [self.name], self.timeline)
        is_only = not any(self.name in other.unknowns for other in others.values())
        return location if is_only and lagged and lagged.reach <= 1 else None

    def _line(self, factor: Factor) -> Expr | None:
        location = None if factor.law.family is LogNormal else self._location(factor)
        return location if location and is_linear(location, {self.name}) else None


@frozen()
class Moves:
    """Each member is `slope` times the one before it, plus `shift`, plus `sd` times its own coordinate."""

    slope: Array
    shift: Array
    sd: Array

    def from_coordinates(self, free: Array, timeline: Timeline) -> Array:
        return _recurrence(self.slope, self.shift + self.sd * free, np.float64(0), timeline.order)


@frozen(eq=False)
class PathTransform:
    """With a `centring`, each step about a line is standardised given the step before and all later data.

    That is partial centring for a whole chain: if the steps and the data's likelihood were the Normals that they are
    taken for, the coordinates would be independent standard Normals, whatever the chain's own parameters.
    """

    path: Path
    values: Values
    centring: Centring | None

    @property
    def is_bounded(self) -> bool:
        return all(statement.bounded and statement.bounded.is_bounded for statement in self.path.statements)

    @property
    def _standardised(self) -> list[Statement]:
        return [statement for statement in self.path.statements if statement.line and self.centring]

    @property
    def _others(self) -> list[Statement]:
        return [statement for statement in self.path.statements if statement not in self._standardised]

    def _placed(self, array: Array, statement: Statement) -> Array:
        return group_sum(array, statement.members, len(self.path.timeline.order))

    def constrain(self, free: Array) -> tuple[Array, Array]:
        given, log_jacobian = self.given(free)
        if not self._standardised:
            return broadcast(given, shape_of(free)), log_jacobian
        moves = self.moves(given)
        return moves.from_coordinates(free, self.path.timeline), log_jacobian + np.log(moves.sd + self.is_given)

    def given(self, free: Array) -> tuple[Array, Array]:
        """The members that do not follow from the step before, with their log Jacobians; 0 at the others."""
        given, log_jacobian = np.float64(0), np.float64(0)
        for statement in self._others:
            own = take(free, statement.members)
            if statement.bounded:
                value, log_slope = statement.bounded.constrain(own)
            else:  # its coordinate stands for nothing, and is given a density that integrates to 1
                value = statement.factor.evaluator(self.values)(statement.factor.law.arguments["value"])
                log_slope = -0.5 * (np.square(own) + LOG_2PI)
            given = given + self._placed(value, statement)
            log_jacobian = log_jacobian + self._placed(np.float64(0) + log_slope, statement)
        return given, log_jacobian

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        free = self._standardising(value, value * self.is_given) if self._standardised else np.zeros(value.shape)
        for statement in self._others:
            own = value[..., statement.members]
            free[..., statement.members] = statement.bounded.unconstrain(own) if statement.bounded else 0.0
        return free

    def _standardising(self, value: np.ndarray, given: np.ndarray) -> np.ndarray:
        moves = self.moves(given)
        expected = moves.slope * take(value, self.path.timeline.neighbours(-1)) + moves.shift
        return (value - expected) / (moves.sd + self.is_given)

    @cached_property
    def is_given(self) -> np.ndarray:
        return sum((self._placed(np.ones(1), statement) for statement in self._others), np.zeros(1))

    def moves(self, given: Array) -> Moves:
        """A backward information filter gathers what the data at and after each step say about it."""
        assert self.centring
        prior, backwards = self._prior(given), self.path.timeline.order[::-1].copy()
        following, variance = self.path.timeline.neighbours(1), np.square(prior.sd)
        precision = _recurrence(
            take(np.square(prior.slope), following), self.centring.precision, take(variance, following), backwards
        )
        shrink = 1.0 / (1.0 + variance * precision)
        passed_on = self.centring.shift - take(prior.slope * shrink * precision * prior.shift, following)
        pull = _recurrence(take(prior.slope * shrink, following), passed_on, np.float64(0), backwards)
        return Moves(prior.slope * shrink, (prior.shift + variance * pull) * shrink, prior.sd * np.sqrt(shrink))

    def _prior(self, given: Array) -> Moves:
        size = len(self.path.timeline.order)
        slopes, shift, sd = np.zeros(size), given, np.zeros(size)
        for statement in self._standardised:
            assert statement.line
            at_zero = statement.factor.evaluator({**self.values, self.path.name: np.float64(0)})
            location, scale = at_zero(statement.factor.law).location_scale()
            slopes = slopes + self._placed(at_zero(slope(statement.line, self.path.name)), statement)
            shift, sd = shift + self._placed(location, statement), sd + self._placed(scale, statement)
        return Moves(slopes, shift, sd)


def _recurrence(a: Array, b: Array, q: Array, order: np.ndarray) -> Array:
    shape = np.broadcast_shapes(*map(shape_of, (a, b, q)), order.shape)
    sizes = np.array([np.prod(shape[:-1]), shape[-1]], dtype=np.int64)
    return RECURRENCE(*(broadcast(array, shape) for array in (a, b, q)), order, sizes, shape=shape)
