"""Maps each continuous unknown to and from the unbounded coordinates in which it is fitted."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import special

from bayesmodels.arrays import Array, combine, is_known, shape_of, take, where
from bayesmodels.catalog import Family
from bayesmodels.catalog.domains import is_infinite
from bayesmodels.catalog.numerics import log1m_expit, log_expit
from bayesmodels.catalog.real import Laplace
from bayesmodels.elimination.ends import UNBOUNDED, Bounds
from bayesmodels.records import frozen

PRECISION_OF_W = 1.5
"""About that of a standard Laplace variable, once it is `Uncusped`."""


@frozen()
class Centring:
    """What the data say about each group's effect, as a Normal likelihood: its precision, and that times its mean.

    The effect is standardised by the Normal that this and its prior give together (Kleppe 2019). With no precision that
    is the non-centred form, and with a great one the centred form, so each group gets what suits its own data.
    """

    precision: Array
    shift: Array
    noisy: tuple["NoisyRows", ...] = ()
    """For a chain: further rows, which say more the less noise there is."""
    anchor: np.ndarray | None = None
    """For a chain whose steps are curved: a likely path, along which they are taken to be straight."""

    def given(self, values: Mapping[str, Array]) -> "Centring":
        precision, shift = self.precision, self.shift
        for rows in self.noisy:
            scaled = rows.precision * values[rows.noise] ** rows.power
            precision, shift = precision + scaled, shift + scaled * rows.peak(values)
        return Centring(precision, shift, anchor=self.anchor)


@frozen()
class NoisyRows:
    """A likelihood about `peak`, whose precision is `precision` times the unknown `noise` to the `power`."""

    peak: Callable[[Mapping[str, Array]], Array]
    precision: np.ndarray
    noise: str
    power: float


@frozen()
class Transform:
    law: Family
    centring: Centring | None = None
    ordered: bool = False
    within: Bounds = UNBOUNDED
    """Outside these the likelihood is 0."""

    def bounds(self) -> tuple[Array, Array]:
        (lower, upper), (least, most) = self.law.bounds(), self.within
        return (
            lower if least == -np.inf else np.maximum(lower, least),
            upper if most == np.inf else np.minimum(upper, most),
        )

    def standardising(self) -> tuple[Array, Array]:
        prior = self.law.location_scale()
        assert self.centring and prior
        location, scale = prior
        sd = scale / np.sqrt(1.0 + self.centring.precision * np.square(scale))
        return location + np.square(sd) * (self.centring.shift - self.centring.precision * location), sd

    def constrain(self, free: Array) -> tuple[Array, Array]:
        """The value, and the log Jacobian of each of its entries."""
        x, jacobian = free, 0.0
        if self.ordered and (size := shape_of(free)[-1]) > 1:
            first = np.arange(size) == 0
            x = combine(where(first, free, np.exp(where(first, 0.0, free))), np.triu(np.ones((size, size))))
            jacobian = where(first, 0.0, free)
        elif self.centring:
            mean, sd = self.standardising()
            x, jacobian = mean + sd * free, np.log(sd)
        lower, upper = self.bounds()
        if is_infinite(upper):
            if is_infinite(lower):
                return x, jacobian
            return np.exp(x) if is_known(lower) and np.all(lower == 0) else lower + np.exp(x), jacobian + x
        if is_infinite(lower):
            return upper - np.exp(-x), jacobian - x
        width = upper - lower
        return lower + width * special.expit(x), jacobian + np.log(width) + log_expit(x) + log1m_expit(x)

    def unconstrain(self, value: Array) -> Array:
        lower, upper = self.bounds()
        x = value
        if not (is_infinite(lower) and is_infinite(upper)):
            above = 0.0 if is_infinite(lower) else np.log(value - lower)
            x = above - (0.0 if is_infinite(upper) else np.log(upper - value))
        if self.ordered and (size := shape_of(x)[-1]) > 1:
            first = np.arange(size) == 0
            return where(first, x, np.log(where(first, 1.0, x - take(x, np.maximum(np.arange(size) - 1, 0)))))
        if self.centring:
            mean, sd = self.standardising()
            return (x - mean) / sd
        return x

    @property
    def is_bounded(self) -> bool:
        return not all(map(is_infinite, self.bounds()))


@frozen()
class Uncusped(Transform):
    """For Laplace effects. Many would peak on the cusp, where no curvature says how wide the posterior is.

    An effect is w + w|w| / 2 scales from its location. The Jacobian cancels the cusp, and leaves w nearly Normal.
    """

    def standardising(self) -> tuple[Array, Array]:
        """Of w, with the data's likelihood taken to be Normal in it about their peak."""
        assert self.centring and isinstance(self.law, Laplace)
        precision, location, scale = self.centring.precision, self.law.loc, self.law.scale
        peak = (self.centring.shift / np.where(precision > 0, precision, np.inf) - location) / scale
        in_w = precision * np.square(scale) * np.sqrt(1 + 4 * np.square(peak))
        return _unbent(peak) * in_w / (in_w + PRECISION_OF_W), 1 / np.sqrt(in_w + PRECISION_OF_W)

    def constrain(self, free: Array) -> tuple[Array, Array]:
        assert isinstance(self.law, Laplace)
        mean, sd = self.standardising()
        size = np.abs(w := mean + sd * free)
        return self.law.loc + self.law.scale * w * (1 + size / 2), np.log(self.law.scale * sd * (1 + size))

    def unconstrain(self, value: Array) -> Array:
        assert isinstance(self.law, Laplace)
        mean, sd = self.standardising()
        return (_unbent((value - self.law.loc) / self.law.scale) - mean) / sd


def _unbent(scales: Array) -> Array:
    return 2 * scales / (1 + np.sqrt(1 + 2 * np.abs(scales)))
