"""What every distribution has. A subclass is a catalog entry; an instance, with its arguments, is a law."""

from collections.abc import Callable
from enum import IntEnum
from typing import Annotated, Any, ClassVar, Self, get_origin

import numpy as np

from bayesmodels.arrays import Array, both, is_known, where
from bayesmodels.catalog.domains import NON_NEGATIVE, NUMBERS, POSITIVE, PROBABILITY, REAL, Chance, Domain, within
from bayesmodels.catalog.numerics import log1m_exp
from bayesmodels.errors import InputError

FAMILIES: dict[str, type["Family"]] = {}

type Rng = np.random.Generator
type Size = tuple[int, ...]


class Measure(IntEnum):
    """What a log density is the log of, at one value."""

    DENSITY = 0
    MASS = 1
    AT_MOST = 2
    AT_LEAST = 3
    ROOT_DENSITY = 4
    """Of a 0 on the scale of the square root, where the density of the value itself is infinite."""
    BETWEEN = 5
    GIVEN_TOTAL = 6


class Family:
    """An entry needs its annotated parameters, a docstring, `support`, `logp`, `scipy` and `pymc`.

    The other methods fall back on SciPy. They are overridden to spare its slow import, or, for the tails,
    so that they also work on unknowns.
    """

    name: ClassVar[str]
    parameters: ClassVar[dict[str, Domain]]
    support: Domain = REAL
    defaults: ClassVar[dict[str, Any]] = {}
    other_names: ClassVar[tuple[str, ...]] = ()
    aliases: ClassVar[dict[str, str]] = {}
    """Other tools' argument names that have one meaning."""
    forms: ClassVar[dict[tuple[str, ...], Callable[..., dict[str, Array]]]] = {}
    """Other sets of arguments, each with its conversion to the parameters."""
    log_concave: ClassVar[bool] = False
    """Whether the likelihood has one peak in a linear predictor, through the usual links."""
    pymc: ClassVar[list[str]] = []
    """The same law in PyMC: a call with its parameters, then any that take one of its `forms` directly.

    Where PyMC has no such law, a name in lower case stands for functions in `translation/helpers.py`.
    """

    def __init_subclass__(cls, listed: bool = True) -> None:
        cls.name = cls.__name__
        declared = {
            name: kind.__metadata__[0] for name, kind in cls.__annotations__.items() if get_origin(kind) is Annotated
        }
        cls.parameters = declared or getattr(cls, "parameters", {})
        if listed:
            FAMILIES[cls.name] = cls

    def __init__(self, **arguments: Any) -> None:
        for name, value in {**self.defaults, **arguments}.items():
            is_plain_probability = self.parameters.get(name) is PROBABILITY and not isinstance(value, Chance)
            setattr(self, name, Chance.of(value) if is_plain_probability else value)

    @classmethod
    def domain_of(cls, argument: str) -> Domain:
        """Of a parameter, or of an argument of one of the `forms`."""
        if argument in cls.parameters:
            return cls.parameters[argument]
        if argument == "mean":
            return POSITIVE if cls.support is NON_NEGATIVE else cls.support
        return NUMBERS if argument == "logits" else POSITIVE

    def logp(self, x: Array) -> Array:
        """The log density, normalised, for valid arguments and an `x` in the support."""
        raise NotImplementedError

    def scipy(self, stats: Any) -> Any:
        """The same law as a frozen distribution of the module `scipy.stats`."""
        raise InputError(f"{self.name} has no quantiles or tail areas.", "Use another distribution here.")

    @property
    def discrete(self) -> bool:
        return self.support.whole

    @property
    def proper(self) -> bool:
        return True

    @property
    def has_atoms(self) -> bool:
        """Whether some single value has a probability of its own."""
        return self.discrete

    def parts(self) -> list["Family"]:
        """The plain laws that it mixes, truncates or censors; or else itself."""
        return [self]

    def measure(self, x: Array) -> Array:
        """The `Measure` of `log_density` at each `x`."""
        return np.full(np.shape(x), Measure.MASS if self.discrete else Measure.DENSITY)

    def tail_index(self) -> Array:
        """The order below which its moments exist: it has a mean if this is above 1."""
        return np.inf

    def bounds(self) -> tuple[Array, Array]:
        return self.support.lower, self.support.upper

    def allows(self, x: Array) -> Array:
        return both(within(x, *self.bounds(), self.support.closed), np.floor(x) == x if self.support.whole else True)

    def valid(self) -> Array:
        """Whether the arguments are in their domains. A Chance guards itself."""
        values = ((domain, getattr(self, name)) for name, domain in self.parameters.items())
        return both(*(domain.holds(value) for domain, value in values if not isinstance(value, Chance | list | Family)))

    def log_density(self, x: Array) -> Array:
        """`logp` for any input: minus infinity outside the support, or with invalid arguments."""
        if is_known(x) and not np.all(possible := self.support.holds(x)):
            # Something harmless in place of impossible values, whose infinities would spoil the gradient.
            harmless = np.where(possible, x, 1.0 if self.discrete else 0.5)
            return where(both(self.valid(), self.allows(x)), self.logp(harmless), -np.inf)
        allowed = both(self.valid(), self.allows(x))
        return self.logp(x) if allowed is True else where(allowed, self.logp(x), -np.inf)

    def log_cdf(self, x: Array) -> Array:
        """log P(X <= x), for an `x` in the support."""
        if type(self).log_sf is not Family.log_sf:
            return log1m_exp(self.log_sf(x))
        return self._frozen(x).logcdf(x)

    def log_sf(self, x: Array) -> Array:
        """log P(X > x), for an `x` in the support."""
        if type(self).log_cdf is not Family.log_cdf:
            return log1m_exp(self.log_cdf(x))
        return self._frozen(x).logsf(x)

    def log_tails(self, x: Array) -> tuple[Array, Array]:
        """log P(X <= x) and log P(X > x), for any `x`."""
        lower, upper = self.bounds()
        x = np.floor(x) if self.support.whole and self.discrete else x
        below, above = x < lower if self.has_atoms else x <= lower, x >= upper
        if not is_known(x, lower, upper) or np.any(below | above):
            inner = where(lower > -np.inf, where(upper < np.inf, 0.5 * (lower + upper), lower + 1.0), upper - 1.0)
            inner = where(both(lower == -np.inf, upper == np.inf), 0.0, np.floor(inner) if self.discrete else inner)
            x = where(below, inner, where(above, inner, x))
        return (
            where(below, -np.inf, where(above, 0.0, self.log_cdf(x))),
            where(below, 0.0, where(above, -np.inf, self.log_sf(x))),
        )

    def just_under(self, x: Array) -> Array:
        """A value above which lies all the mass that is at `x` or above."""
        if self.support.whole and self.discrete:
            return -np.floor(-x) - 1.0
        return x - 1e-9 * np.abs(x) - 1e-300 if self.has_atoms else x

    def quantile(self, q: Array) -> Array:
        return self._frozen().ppf(q)

    def upper_quantile(self, q: Array) -> Array:
        """The value that has `q` above it."""
        return self._frozen().isf(q)

    def draw(self, rng: Rng, size: Size) -> Array:
        return self.quantile(rng.random(size))

    def sample(self, rng: Rng, size: Size) -> np.ndarray:
        """`draw` for any arguments: NaN wherever they are invalid."""
        chances = [value.p for value in vars(self).values() if isinstance(value, Chance)]
        arrays = [value for value in self.arguments().values() if isinstance(value, np.ndarray)]
        valid = both(self.valid(), *map(PROBABILITY.holds, chances), *(array == array for array in arrays))
        if np.all(valid):
            return np.asarray(self.draw(rng, size), dtype=float)
        valid, result = np.broadcast_to(valid, size), np.full(size, np.nan)
        if valid.any():
            kept = self.map(lambda array: np.broadcast_to(array, size)[valid] if np.ndim(array) else array)
            result[valid] = kept.draw(rng, (int(valid.sum()),))
        return result

    def expectation(self) -> Array:
        return self._frozen().mean()

    def deviation(self) -> Array:
        return self._frozen().std()

    def location_scale(self) -> tuple[Array, Array] | None:
        """Where the law sits and how wide it is, on the unbounded scale, if it can be non-centred."""
        return None

    def _frozen(self, *values: Array) -> Any:
        if not is_known(*values, *self.arrays()):
            what = f"{self.name} cannot be truncated or censored while its arguments or bounds are unknowns."
            raise InputError(what, "Give it fixed arguments, or use another distribution.")
        from scipy import stats

        return self.scipy(stats)

    def map(self, change: Callable[[Array], Array]) -> Self:
        """The same law with `change` applied to every array in it."""

        def visit(value: Any) -> Any:
            if isinstance(value, Family):
                return value.map(change)
            if isinstance(value, Chance):
                p, log, log1m = change(value.p), change(value.log), change(value.log1m)
                return Chance(lambda: p, lambda: log, lambda: log1m)
            if isinstance(value, list):
                return [visit(item) for item in value]
            return value if isinstance(value, str | None) else change(value)

        law = object.__new__(type(self))
        vars(law).update({name: visit(value) for name, value in vars(self).items()})
        return law

    def arrays(self) -> list[Array]:
        found: list[Array] = []
        self.map(found.append)
        return found

    def arguments(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.parameters}
        return {name: value.p if isinstance(value, Chance) else value for name, value in values.items()}

    def describe(self, named: bool = True) -> str:
        """As in `Beta(a=120, b=20)`, for a law whose arguments are single numbers."""

        def show(value: Any) -> str:
            if isinstance(value, Family):
                return value.describe(named)
            return f"[{', '.join(map(show, value))}]" if isinstance(value, list) else f"{np.ravel(value)[0]:.6g}"

        shown = {name: show(value) for name, value in self.arguments().items() if value is not None}
        return f"{self.name}({', '.join(f'{name}={text}' if named else text for name, text in shown.items())})"
