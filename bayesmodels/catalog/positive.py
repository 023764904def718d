"""Distributions on the positive numbers."""

from typing import Any

import numpy as np
from scipy import special

from bayesmodels.arrays import Array
from bayesmodels.catalog import numerics
from bayesmodels.catalog.domains import NON_NEGATIVE, POSITIVE, Positive, Real
from bayesmodels.catalog.family import Family, Rng, Size
from bayesmodels.catalog.numerics import LOG_2
from bayesmodels.catalog.real import Cauchy, Flat, Normal, StudentT


class Half(Family, listed=False):
    """The right half of a law that is symmetric about 0."""

    scale: Positive
    support = NON_NEGATIVE
    aliases = {"sigma": "scale", "nu": "df"}

    def whole(self) -> Family:
        raise NotImplementedError

    def tail_index(self) -> Array:
        return self.whole().tail_index()

    def logp(self, x: Array) -> Array:
        return self.whole().logp(x) + LOG_2

    def log_sf(self, x: Array) -> Array:
        return self.whole().log_sf(x) + LOG_2

    def quantile(self, q: Array) -> Array:
        return self.upper_quantile(1 - q)

    def upper_quantile(self, q: Array) -> Array:
        return np.abs(self.whole().quantile(q / 2))

    def location_scale(self) -> tuple[Array, Array]:
        return np.log(self.scale), 1.0


class HalfNormal(Half):
    """The right half of a Normal centred on 0: a usual prior for a standard deviation."""

    aliases = {"sigma": "scale", "sd": "scale"}
    pymc = ["HalfNormal(sigma=scale)"]

    def whole(self) -> Family:
        return Normal(mean=0.0, sd=self.scale)

    def scipy(self, stats: Any) -> Any:
        return stats.halfnorm(scale=self.scale)

    def expectation(self) -> Array:
        return self.scale * np.sqrt(2 / np.pi)

    def deviation(self) -> Array:
        return self.scale * np.sqrt(1 - 2 / np.pi)


class HalfStudentT(Half):
    """The right half of a StudentT centred on 0."""

    df: Positive
    scale: Positive
    pymc = ["HalfStudentT(nu=df, sigma=scale)"]

    def whole(self) -> Family:
        return StudentT(df=self.df, loc=0.0, scale=self.scale)

    def scipy(self, stats: Any) -> Any:
        # The size of a t variable is the root of an F variable.
        class Folded(stats.rv_continuous):
            def _logpdf(self, x: Array, df: Array) -> Array:
                return stats.t.logpdf(x, df) + LOG_2

            def _cdf(self, x: Array, df: Array) -> Array:
                return stats.f.cdf(x**2, 1, df)

            def _sf(self, x: Array, df: Array) -> Array:
                return stats.f.sf(x**2, 1, df)

            def _ppf(self, q: Array, df: Array) -> Array:
                return np.sqrt(stats.f.ppf(q, 1, df))

            def _munp(self, n: int, df: Array) -> Array:
                ratio = special.gamma((n + 1) / 2) / special.gamma(0.5) / special.poch((df - n) / 2, n / 2)
                return np.where(df > n, df ** (n / 2) * ratio, np.inf)

        return Folded(a=0)(self.df, scale=self.scale)


class HalfCauchy(Half):
    """The right half of a Cauchy centred on 0."""

    pymc = ["HalfCauchy(beta=scale)"]

    def whole(self) -> Family:
        return Cauchy(loc=0.0, scale=self.scale)

    def scipy(self, stats: Any) -> Any:
        return stats.halfcauchy(scale=self.scale)


class Exponential(Family):
    """The wait for an event that comes at a constant rate."""

    rate: Positive
    support = NON_NEGATIVE
    aliases = {"lambda": "rate", "lam": "rate", "scale": "mean", "mu": "mean"}
    forms = {("mean",): lambda mean: {"rate": 1.0 / mean}}
    log_concave = True
    pymc = ["Exponential(lam=rate)", "Exponential(scale=mean)"]

    def logp(self, x: Array) -> Array:
        return np.log(self.rate) - self.rate * x

    def scipy(self, stats: Any) -> Any:
        return stats.expon(scale=1 / self.rate)

    def log_sf(self, x: Array) -> Array:
        return -self.rate * x

    def quantile(self, q: Array) -> Array:
        return -np.log1p(-q) / self.rate

    def expectation(self) -> Array:
        return 1 / self.rate

    def location_scale(self) -> tuple[Array, Array]:
        return -np.log(self.rate), 1.0


class Gamma(Family):
    """Positive and skewed, with mean shape / rate."""

    shape: Positive
    rate: Positive
    support = POSITIVE
    aliases = {"alpha": "shape", "mu": "mean", "sigma": "sd"}
    forms = {
        ("shape", "scale"): lambda shape, scale: {"shape": shape, "rate": 1.0 / scale},
        ("mean", "shape"): lambda mean, shape: {"shape": shape, "rate": shape / mean},
        ("mean", "sd"): lambda mean, sd: {"shape": np.square(mean / sd), "rate": mean / np.square(sd)},
    }
    log_concave = True
    pymc = ["Gamma(alpha=shape, beta=rate)", "Gamma(mu=mean, sigma=sd)"]

    def logp(self, x: Array) -> Array:
        constant = self.shape * np.log(self.rate) - special.gammaln(self.shape)
        return constant + (self.shape - 1.0) * np.log(x) - self.rate * x

    def scipy(self, stats: Any) -> Any:
        return stats.gamma(self.shape, scale=1 / self.rate)

    def log_cdf(self, x: Array) -> Array:
        return numerics.log_gamma_lower(self.shape, self.rate * x)

    def log_sf(self, x: Array) -> Array:
        return numerics.log_gamma_upper(self.shape, self.rate * x)

    def quantile(self, q: Array) -> Array:
        return special.gammaincinv(self.shape, q) / self.rate

    def draw(self, rng: Rng, size: Size) -> Array:
        return rng.standard_gamma(self.shape, size) / self.rate

    def expectation(self) -> Array:
        return self.shape / self.rate

    def deviation(self) -> Array:
        return np.sqrt(self.shape) / self.rate

    def location_scale(self) -> tuple[Array, Array]:
        return np.log(self.shape / self.rate), 1.0 / np.sqrt(self.shape)


class InverseGamma(Family):
    """One over a Gamma: the conjugate prior of a variance."""

    shape: Positive
    scale: Positive
    support = POSITIVE
    other_names = ("InvGamma",)
    aliases = {"alpha": "shape"}
    forms = {
        ("mean", "sd"): lambda mean, sd: {
            "shape": np.square(mean / sd) + 2.0,
            "scale": mean * (np.square(mean / sd) + 1.0),
        }
    }
    pymc = ["InverseGamma(alpha=shape, beta=scale)", "InverseGamma(mu=mean, sigma=sd)"]

    def logp(self, x: Array) -> Array:
        constant = self.shape * np.log(self.scale) - special.gammaln(self.shape)
        return constant - (self.shape + 1.0) * np.log(x) - self.scale / x

    def tail_index(self) -> Array:
        return self.shape

    def scipy(self, stats: Any) -> Any:
        return stats.invgamma(self.shape, scale=self.scale)

    def log_cdf(self, x: Array) -> Array:
        return numerics.log_gamma_upper(self.shape, self.scale / x)

    def log_sf(self, x: Array) -> Array:
        return numerics.log_gamma_lower(self.shape, self.scale / x)

    def quantile(self, q: Array) -> Array:
        return self.scale / special.gammainccinv(self.shape, q)

    def draw(self, rng: Rng, size: Size) -> Array:
        return self.scale / rng.standard_gamma(self.shape, size)


def _lognormal_from_moments(mean: Array, sd: Array) -> dict[str, Array]:
    variance = np.log1p(np.square(sd / mean))
    return {"meanlog": np.log(mean) - 0.5 * variance, "sdlog": np.sqrt(variance)}


class LogNormal(Family):
    """A quantity whose logarithm is Normal."""

    meanlog: Real
    sdlog: Positive
    support = POSITIVE
    other_names = ("LN",)
    aliases = {"mu": "meanlog", "sigma": "sdlog"}
    forms = {
        ("mean", "sd"): _lognormal_from_moments,
        ("mean", "sdlog"): lambda mean, sdlog: {"meanlog": np.log(mean) - 0.5 * np.square(sdlog), "sdlog": sdlog},
    }
    log_concave = True
    pymc = ["LogNormal(mu=meanlog, sigma=sdlog)"]

    def of_log(self) -> Normal:
        return Normal(mean=self.meanlog, sd=self.sdlog)

    def logp(self, x: Array) -> Array:
        return self.of_log().logp(np.log(x)) - np.log(x)

    def scipy(self, stats: Any) -> Any:
        return stats.lognorm(self.sdlog, scale=np.exp(self.meanlog))

    def log_cdf(self, x: Array) -> Array:
        return self.of_log().log_cdf(np.log(x))

    def log_sf(self, x: Array) -> Array:
        return self.of_log().log_sf(np.log(x))

    def quantile(self, q: Array) -> Array:
        return np.exp(self.of_log().quantile(q))

    def expectation(self) -> Array:
        return np.exp(self.meanlog + self.sdlog**2 / 2)

    def deviation(self) -> Array:
        return self.expectation() * np.sqrt(np.expm1(self.sdlog**2))

    def location_scale(self) -> tuple[Array, Array]:
        return self.meanlog, self.sdlog


class Weibull(Family):
    """A lifetime whose hazard rises with age when `shape` is above 1."""

    shape: Positive
    scale: Positive
    support = POSITIVE
    aliases = {"mu": "mean"}
    forms = {
        ("mean", "shape"): lambda mean, shape: {
            "shape": shape,
            "scale": mean * np.exp(-special.gammaln(1.0 + 1.0 / shape)),
        }
    }
    log_concave = True
    pymc = ["Weibull(alpha=shape, beta=scale)"]

    def _log_hazard(self, x: Array) -> Array:
        return self.shape * (np.log(x) - np.log(self.scale))

    def logp(self, x: Array) -> Array:
        return np.log(self.shape) - np.log(x) + self._log_hazard(x) + self.log_sf(x)

    def scipy(self, stats: Any) -> Any:
        return stats.weibull_min(self.shape, scale=self.scale)

    def log_sf(self, x: Array) -> Array:
        return -np.exp(self._log_hazard(x))

    def quantile(self, q: Array) -> Array:
        return self.scale * (-np.log1p(-q)) ** (1 / self.shape)


class LogLogistic(Family):
    """A lifetime with median `scale`, whose hazard rises and then falls when `shape` is above 1."""

    shape: Positive
    scale: Positive
    support = POSITIVE
    pymc = ["log_logistic(shape, scale)"]

    def log_cdf(self, x: Array) -> Array:
        return numerics.log_expit(self.shape * np.log(x / self.scale))

    def log_sf(self, x: Array) -> Array:
        return numerics.log1m_expit(self.shape * np.log(x / self.scale))

    def logp(self, x: Array) -> Array:
        return np.log(self.shape / x) + self.log_cdf(x) + self.log_sf(x)

    def tail_index(self) -> Array:
        return self.shape

    def scipy(self, stats: Any) -> Any:
        return stats.fisk(self.shape, scale=self.scale)

    def quantile(self, q: Array) -> Array:
        return self.scale * np.exp(special.logit(q) / self.shape)


class Pareto(Family):
    """A power-law tail that starts at `min`."""

    min: Positive
    shape: Positive
    support = NON_NEGATIVE
    aliases = {"alpha": "shape"}
    pymc = ["Pareto(m=min, alpha=shape)"]

    def bounds(self) -> tuple[Array, Array]:
        return self.min, np.inf

    def logp(self, x: Array) -> Array:
        return np.log(self.shape) - np.log(x) + self.log_sf(x)

    def tail_index(self) -> Array:
        return self.shape

    def scipy(self, stats: Any) -> Any:
        return stats.pareto(self.shape, scale=self.min)

    def quantile(self, q: Array) -> Array:
        return self.min * np.exp(-np.log1p(-q) / self.shape)

    def log_sf(self, x: Array) -> Array:
        return self.shape * (np.log(self.min) - np.log(x))


class HalfFlat(Flat):
    """Every positive value alike. Improper: it has no prior predictive and gives no evidence."""

    support = NON_NEGATIVE
    pymc = ["HalfFlat()"]


class LogFlat(HalfFlat, listed=False):
    """Every value of the log alike."""

    def logp(self, x: Array) -> Array:
        return -np.log(x)
