"""What every way of eliminating unknowns has in common."""

from collections.abc import Callable, Iterator
from dataclasses import field, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from bayesmodels.arrays import Array, drop_axis, is_known, largest, stop_gradient, total
from bayesmodels.catalog.numerics import IMPOSSIBLE, LOG_ZERO
from bayesmodels.elimination.factoring import factored_group_sum
from bayesmodels.errors import listing
from bayesmodels.model.evaluate import Evaluator, Values
from bayesmodels.model.expr import own_map
from bayesmodels.model.factors import Factor
from bayesmodels.model.plate_keys import PlateKey, levels_of
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Plate
from bayesmodels.model.steps import Timeline
from bayesmodels.records import frozen

type Conditional = list[np.ndarray]
"""What a step needs to draw its unknowns given the rest. Each array has a leading axis of draws."""
type Draws = dict[str, np.ndarray]

NEGLIGIBLE_GAP = -300.0
"""glibc's vector exp hands anything that underflows to a slow scalar path, and most states are that unlikely."""


@frozen(eq=False)
class Step:
    """Unknowns whose units are independent given everything else, with the factors that use them."""

    names: list[str]
    plate: Plate
    """Its members are the units."""
    factors: list[Factor]
    inner: tuple["Step", ...] = field(default=(), kw_only=True)
    """Steps on finer plates. They are eliminated first, once for each value of this step's unknowns."""

    is_discrete: ClassVar[bool] = True
    is_optional: ClassVar[bool] = False
    """Whether its unknowns can be sampled instead, if it cannot be made accurate."""

    def integrate(self, values: Values) -> tuple[Array, list[Array]]:
        """Each unit's log marginal density, and the conditional."""
        raise NotImplementedError

    def draw(self, conditional: Conditional, count: int, rng: np.random.Generator) -> Draws:
        """`count` draws of its own unknowns. If the conditional has one draw, they all share it."""
        raise NotImplementedError

    def how(self) -> str:
        raise NotImplementedError

    def finer(self) -> Self | None:
        """With its own approximation improved; None if there is no room."""
        return self

    def left_out(self, conditional: Conditional) -> np.ndarray:
        """For each draw, a bound on the share of the mass that lies outside the states that were summed."""
        return np.zeros(len(conditional[0]))

    def covering(self, draws: Values) -> Self:
        """Accurate enough for any of these draws of all the unknowns, with no further check."""
        return replace(self, inner=tuple(step.covering(draws) for step in self.inner))

    def started_at(self, values: Values) -> "Step":
        """With windows that reach the least counts that the data allow, and some way beyond."""
        for step in refinements(self):
            if np.all(step.integrate(values)[0] > IMPOSSIBLE):
                return step.refined() or step
        return self

    def marginals(self, conditional: list[np.ndarray]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """If nothing else is unknown: for those of its unknowns that it can, each value and its weight."""
        return {}

    @property
    def is_parameter(self) -> bool:
        """Whether it sums single numbers, such as a change point, rather than the states of groups."""
        return False

    @property
    def is_approximate(self) -> bool:
        """Leaving its inner steps aside."""
        return False

    @property
    def is_exact(self) -> bool:
        return not any(step.is_approximate for step in self.nested())

    @property
    def work(self) -> int:
        """Roughly, the cells that one evaluation passes over."""
        return sum(factor.work for factor in self.factors) + sum(step.work for step in self.inner)

    @property
    def recovery_size(self) -> int:
        """The cells that one draw of its unknowns takes, beside the conditional."""
        return self.plate.size + sum(step.work for step in self.inner)

    @property
    def jitter_size(self) -> int:
        """How many numbers from -0.5 to 0.5 its conditional needs, under the name `jitter`, to be drawn from."""
        return 0

    @property
    def jitter(self) -> str:
        return f"jitter of {self.names[0]}"

    def refined(self) -> Self | None:
        """With every approximation in it improved; None if one cannot be."""
        inner = [step if step.is_exact else step.refined() for step in self.inner]
        return replace(self, inner=tuple(filter(None, inner))).finer() if all(inner) else None

    def nested(self) -> Iterator["Step"]:
        yield self
        for step in self.inner:
            yield from step.nested()

    @property
    def eliminated(self) -> list[str]:
        return [name for step in self.nested() for name in step.names]

    def describe(self) -> list[str]:
        return [
            f"{listing(f'`{name}`' for name in step.names)} {'were' if step.names[1:] else 'was'} {step.how()}"
            for step in self.nested()
        ]

    def recover(
        self, conditional: Conditional, values: Values, count: int, rng: np.random.Generator
    ) -> tuple[Draws, np.ndarray]:
        """A joint draw of all that it eliminated, from the outside in; and the mass that its windows left out."""
        drawn, left_out = self.draw(conditional, count, rng), self.left_out(conditional)
        given = {**values, **drawn}
        for step in self.inner:
            more, lost = step.recover(step.integrate(given)[1], given, count, rng)
            drawn, left_out = drawn | more, left_out + lost
        return drawn, left_out

    def unit_of(self, factor: Factor) -> np.ndarray:
        """For each member of one of its own factors."""
        units = factor.member_of(next(name for name in self.names if name in factor.unknowns))
        assert units is not None
        return units

    def likelihood_units(self) -> dict[str, np.ndarray]:
        """For each outcome in it or in its inner steps, the unit of each observation."""
        units = {factor.name: self.unit_of(factor) for factor in self.factors if factor.is_likelihood}
        for step in self.inner:
            outer = positions_on(self.plate, step)
            units |= {name: outer[own] for name, own in step.likelihood_units().items()}
        return units

    def within(self, units: np.ndarray) -> Self:
        """Cheaper to integrate, but right only for `units`."""

        def cut(factor: Factor) -> Factor:
            is_kept = np.isin(self.unit_of(factor), units)
            return factor.part(np.flatnonzero(is_kept)) if factor.is_likelihood and is_kept.any() else factor

        return replace(self, factors=list(map(cut, self.factors)))

    def with_factors(self, change: Callable[[Factor], Factor]) -> Self:
        inner = tuple(step.with_factors(change) for step in self.inner)
        return replace(self, factors=list(map(change, self.factors)), inner=inner)

    def by_unit(self, factor: Factor, array: Array) -> Array:
        return factored_group_sum(array, self.unit_of(factor), self.plate.size)

    def log_joint(self, values: Values, factors: list[Factor] | None = None) -> Array:
        chosen = self.factors if factors is None else factors
        return sum(self.by_unit(factor, factor.log_density(values)) for factor in chosen)


class _Refinable(Protocol):
    @property
    def is_exact(self) -> bool: ...

    def refined(self) -> Self | None: ...


def refinements[T: _Refinable](first: T) -> Iterator[T]:
    """A step or a plan, and then ever more accurate ones, for as long as there is room."""
    current: T | None = first
    while current:
        yield current
        current = None if current.is_exact else current.refined()


def positions_on(plate: Plate, step: Step) -> np.ndarray:
    """For each unit of an inner step, the member of `plate` that it lies in."""
    plates = next(factor for inner in step.nested() for factor in inner.factors).plates
    return members_around(plates, step.plate, plate.key)


def members_around(plates: Plates, inner: Plate, key: PlateKey) -> np.ndarray:
    """For each member of `inner`, the member of the plate `key` that it lies in, or -1.

    What lies before a chain begins reads none of its states, so it may count with its group's first step.
    """
    evaluate = Evaluator(plates, inner)
    positions = evaluate.at_members(own_map(key))
    if not key.begins_late or positions.min() >= 0:
        return positions
    timeline = Timeline(plates.levels_plate(key))
    groups = evaluate.at_members(own_map(levels_of(*(index for index in key.indices if index != timeline.clock))))
    return np.where((positions < 0) & (groups >= 0), timeline.order[timeline.starts[groups]], positions)


def with_state_axis(values: Values) -> dict[str, Array]:
    """Makes room for an axis of states between the members' and those before it: of draws, and of outer states."""
    return {
        name: value[..., None, :] if is_known(value) and np.ndim(value) > 1 else value for name, value in values.items()
    }


def possible(logs: Array) -> Array:
    """A state that makes an argument invalid can give NaN, which fails every comparison. It has probability 0."""
    return np.where(logs > -np.inf, logs, -np.inf)


def sum_over_states(log_weights: Array) -> tuple[Array, Array]:
    """The log of the sum, and each state's weight relative to the largest."""
    top = stop_gradient(np.maximum(largest(log_weights, -2), LOG_ZERO))
    gaps = log_weights - top
    weights = np.exp(gaps if is_known(gaps) else np.where(gaps < NEGLIGIBLE_GAP, NEGLIGIBLE_GAP, gaps))
    return drop_axis(top + np.log(total(weights, -2)), -2), weights
