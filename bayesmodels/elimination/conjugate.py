"""Groups' Gamma rates under Poisson counts, and Beta chances under Binomial ones, integrated out in closed form.

With a shape far below 1, as among many zeros, their logs have tails that a sampler is slow to cross.
"""

import numpy as np
from scipy import special

from bayesmodels.arrays import Array, broadcast, shape_of, where
from bayesmodels.catalog.bounded import Beta
from bayesmodels.catalog.counts import Bernoulli, Binomial, Poisson
from bayesmodels.catalog.numerics import log_choose, log_rising, safe_log
from bayesmodels.catalog.positive import Gamma
from bayesmodels.elimination.step import Conditional, Draws, Step
from bayesmodels.elimination.structure import is_linear
from bayesmodels.model import expr as e
from bayesmodels.model.evaluate import Values
from bayesmodels.model.factors import Factor
from bayesmodels.model.variables import Unknown
from bayesmodels.records import frozen

LEAST, NEARLY_ONE = 1e-300, 1 - 2.0**-53
"""A draw that rounds to 0 or 1 would have no prior density."""


@frozen(eq=False)
class Conjugate(Step):
    is_discrete = False

    @staticmethod
    def applies(unknown: Unknown, factors: list[Factor]) -> bool:
        def is_conjugate(law: e.Law) -> bool:
            moving = [argument for argument in law.arguments.values() if unknown.name in argument.unknowns]
            parts = e.factors(moving[0]) if len(moving) == 1 else []
            own = [part for part in parts if unknown.name in part.unknowns]
            if len(own) != 1 or not isinstance(own[0], e.Ref) or not is_linear(moving[0], {unknown.name}):
                return False
            if unknown.law.family is Gamma:
                return law.family is Poisson
            return law.family in (Bernoulli, Binomial) and len(parts) == 1 and law.unknowns == {unknown.name}

        others = [factor for factor in factors if factor.name != unknown.name]
        is_plain = unknown.law.family in (Gamma, Beta) and bool(unknown.key.indices and unknown.parents)
        return is_plain and not unknown.starts and all(own.is_likelihood and is_conjugate(own.law) for own in others)

    @property
    def _prior(self) -> Factor:
        return next(factor for factor in self.factors if not factor.is_likelihood)

    def integrate(self, values: Values) -> tuple[Array, list[Array]]:
        prior = self._prior.evaluator(values)(self._prior.law)
        constant, found, rest = self._totals({**values, self.names[0]: np.float64(1)})
        if isinstance(prior, Gamma):
            a, b = prior.shape, prior.rate
            logs = log_rising(a, found) - found * np.log(b) - (a + found) * np.log1p(rest / b)
        else:
            a, b = prior.a, prior.b
            logs = log_rising(a, found) + log_rising(b, rest) - log_rising(a + b, found + rest)
        logs = where(prior.valid(), constant + logs, -np.inf)
        return logs, [broadcast(array, shape_of(logs)) for array in (a + found, b + rest)]

    def _totals(self, values: Values) -> list[Array]:
        """For each unit: the terms that are free of its effect, its count, and its exposure or its failures."""
        totals: list[Array] = [0.0, 0.0, 0.0]
        for factor in (own for own in self.factors if own.is_likelihood):
            law, y = factor.evaluator(values)(factor.law), factor.observed
            if isinstance(law, Poisson):
                parts = where(law.valid(), y * safe_log(law.mean) - special.gammaln(y + 1), -np.inf), y, law.mean
            else:
                parts = log_choose(trials := law.bounds()[1], y), y, trials - y
            weights = 1.0 if factor.weights is None else factor.weights
            totals = [total + self.by_unit(factor, weights * part) for total, part in zip(totals, parts)]
        return totals

    def draw(self, conditional: Conditional, count: int, rng: np.random.Generator) -> Draws:
        a, b = (np.where(own > 0, own, 1.0) for own in conditional)  # an impossible proposal is drawn at too
        drawn = rng.standard_gamma(a) / b if self._prior.law.family is Gamma else np.minimum(rng.beta(a, b), NEARLY_ONE)
        return {self.names[0]: np.maximum(drawn, LEAST)}

    def how(self) -> str:
        return "integrated out exactly"
