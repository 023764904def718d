"""Distributions over a listed set of values."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
from scipy import special

from bayesmodels.arrays import Array, both, combine, is_known, shape_of, where
from bayesmodels.catalog import numerics
from bayesmodels.catalog.domains import Domain, Numbers, Real
from bayesmodels.catalog.family import Family, Rng, Size


def log_shares(weights: Sequence[Array]) -> list[Array]:
    """The logs of `weights`, scaled to add up to 1."""
    log_sum = np.log(sum(weights))
    return [numerics.safe_log(weight) - log_sum for weight in weights]


def pick(rng: Rng, size: Size, log_chances: Sequence[Array], options: Sequence[Array]) -> Array:
    """One of `options` for each entry of an array of `size`."""
    left, chosen = rng.random(size), np.broadcast_to(options[0], size)
    for log_chance, option in zip(log_chances, options[1:]):
        left = left - np.exp(log_chance)
        chosen = np.where(left >= 0, option, chosen)
    return chosen


def all_options(law: Family) -> list[Array]:
    """The values that its parts list, perhaps with repeats. Empty unless they all do."""
    listed = [part for part in law.parts() if isinstance(part, Listed)]
    return [option for part in listed for option in part.options()] if len(listed) == len(law.parts()) else []


def quantile_among(options: Sequence[Array], law: Family, q: Array) -> Array:
    reached = (np.where(np.exp(law.log_cdf(option)) >= q - 1e-12, option, np.inf) for option in options)
    return reduce(np.minimum, reached)


class Listed(Family, listed=False):
    """A law given by its possible values and the log chance of each."""

    support = Domain("one of its classes")
    discrete = True
    classes: list[float] | None = None
    """What the data call the classes, if not 1, 2, ..."""

    def log_chances(self) -> list[Array]:
        raise NotImplementedError

    def options(self) -> list[Array]:
        return self.classes or [float(k + 1) for k in range(len(self.log_chances()))]

    def bounds(self) -> tuple[Array, Array]:
        return reduce(np.minimum, self.options()), reduce(np.maximum, self.options())

    def allows(self, x: Array) -> Array:
        return both(reduce(np.logical_or, (x == option for option in self.options())))

    def _log_chance_where(self, conditions: list[Array]) -> Array:
        return numerics.log_add(*(where(met, log, -np.inf) for met, log in zip(conditions, self.log_chances())))

    def logp(self, x: Array) -> Array:
        return sum(where(x == option, log, 0.0) for option, log in zip(self.options(), self.log_chances()))

    def log_cdf(self, x: Array) -> Array:
        return self._log_chance_where([option <= x for option in self.options()])

    def log_sf(self, x: Array) -> Array:
        return self._log_chance_where([option > x for option in self.options()])

    def quantile(self, q: Array) -> Array:
        return quantile_among(self.options(), self, q)

    def upper_quantile(self, q: Array) -> Array:
        return self.quantile(1 - q)

    def draw(self, rng: Rng, size: Size) -> Array:
        return pick(rng, size, self.log_chances(), self.options())

    def expectation(self) -> Array:
        return sum(option * np.exp(log) for option, log in zip(self.options(), self.log_chances()))

    def deviation(self) -> Array:
        mean = self.expectation()
        return np.sqrt(sum((x - mean) ** 2 * np.exp(log) for x, log in zip(self.options(), self.log_chances())))


class Exactly(Listed, listed=False):
    """A chain's value at a step where a statement gives it with `=`."""

    value: Real
    pymc = ["DiracDelta(c=value)"]

    def options(self) -> list[Array]:
        return [self.value]

    def log_chances(self) -> list[Array]:
        return [0.0]


class Choice(Listed):
    """One of `values`, with equal `weights` unless they are given."""

    values: Numbers
    weights: Numbers
    defaults = {"weights": None}
    pymc = ["Categorical(p=weights)"]

    def options(self) -> list[Array]:
        return self.values

    def valid(self) -> Array:
        distinct = (a != b for i, a in enumerate(self.values) for b in self.values[:i])
        return both(*distinct, *(weight >= 0 for weight in self.weights or ()))

    def log_chances(self) -> list[Array]:
        return log_shares(self.weights or [1.0] * len(self.values))


class Categorical(Listed):
    """One of the classes 1, 2, ..., or of a text column's levels, by its probability or by `logits=`."""

    p: Numbers
    forms = {("logits",): lambda logits: {"p": None, "logits": logits}}
    defaults = {"logits": None}
    aliases = {"probs": "p", "weights": "p"}
    logits: list[Array] | None
    pymc = ["Categorical(p=p)", "Categorical(logit_p=logits)"]

    def valid(self) -> Array:
        return both(*(share >= 0 for share in self.p or ()))

    def log_chances(self) -> list[Array]:
        if self.logits is None:
            return log_shares(self.p)
        log_sum = numerics.log_add(*self.logits)
        return [logit - log_sum for logit in self.logits]


class Ordered(Listed):
    """A rating, by the cumulative logit: P(rating <= k) = inv_logit(cutpoints[k] - eta)."""

    eta: Real
    cutpoints: Numbers
    other_names = ("OrderedLogistic", "OrderedLogit")
    pymc = ["OrderedLogistic(eta=eta, cutpoints=cutpoints)"]

    def valid(self) -> Array:
        return both(*(low < high for low, high in pairwise(self.cutpoints)))

    def options(self) -> list[Array]:
        return self.classes or [float(k + 1) for k in range(len(self.cutpoints) + 1)]

    def log_chances(self) -> list[Array]:
        return [self.logp(np.float64(option)) for option in self.options()]

    def draw(self, rng: Rng, size: Size) -> Array:
        latent = self.eta + rng.logistic(size=size)
        return np.array(self.options())[sum(latent > cut for cut in self.cutpoints)]

    def expectation(self) -> Array:
        options = self.options()
        return options[0] + sum(
            gap * special.expit(self.eta - cut) for gap, cut in zip(np.diff(options), self.cutpoints)
        )

    def logp(self, x: Array) -> Array:
        # expit(b) - expit(a) = expit(b) * expit(-a) * (1 - exp(a - b)), which loses nothing in either tail.
        cuts, is_class = self.cutpoints, [x == option for option in self.options()]
        upper, lower = _picked(cuts, is_class[:-1]), _picked(cuts, is_class[1:])
        gaps = _picked([numerics.log1m_exp(a - b) for a, b in pairwise(cuts)], is_class[1:-1])
        sides = [(is_class[-1], upper - self.eta), (is_class[0], self.eta - lower)]
        if is_known(*(side for _, side in sides)):
            return sum(_unless(is_open, numerics.log_expit(side)) for is_open, side in sides) + gaps
        # In C the two sides share one log.
        below, above = (_unless(is_open, np.exp(where(side > 0, -side, side))) for is_open, side in sides)
        lines = sum(_unless(is_open, where(side > 0, 0.0, side)) for is_open, side in sides)
        return lines - np.log((1.0 + below) * (1.0 + above)) + gaps


def _unless(condition: Array, value: Array) -> Array:
    """0 where the condition holds. In C a product keeps the gradient's loop free of branches, so that it vectorises."""
    return (
        value * np.logical_not(condition)
        if is_known(condition) and not is_known(value)
        else where(condition, 0.0, value)
    )


def _picked(values: list[Array], conditions: list[Array]) -> Array:
    """The value whose condition holds, or else 0."""
    are_single = all(shape_of(value) in ((), (1,)) for value in values)
    if are_single and not is_known(*values) and is_known(*conditions) and np.ndim(conditions[0]) == 1:
        # One product with a table of the rows' classes costs far less than a pass over the rows for each class.
        return combine(
            sum(value * unit for value, unit in zip(values, np.eye(len(values)))), 1.0 * np.array(conditions)
        )
    return sum(where(condition, value, 0.0) for condition, value in zip(conditions, values))
