"""What every method gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesmodels.arrays import Array
from bayesmodels.catalog import Family
from bayesmodels.catalog.domains import Real
from bayesmodels.config.schema import Inference
from bayesmodels.inference import policy
from bayesmodels.inference.diagnostics import Mixing
from bayesmodels.inference.recover import Recovery

CHAINS = ("proposal", "field", "nuts")
"""The methods whose draws depend on the ones before them."""


@dataclass
class Posterior:
    method: str
    reason: str
    chains: int
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """Each unknown as draws by levels, with one chain after another."""
    points: np.ndarray | None = None
    """The draws of the free unknowns in their unbounded coordinates, until the others are recovered from them."""
    recovery: Recovery | None = None
    """The others at those points, if the method drew them on its way."""
    mixing: dict[str, Mixing] = field(default_factory=dict)
    """Of the unknowns whose draws the method has diagnosed, so that the summary need not do it again."""
    marginals: dict[str, Family] = field(default_factory=dict)
    """Distributions that are known without Monte Carlo error."""
    states: dict[str, np.ndarray] = field(default_factory=dict)
    """After enumeration: each unknown's value in every joint state, whose probabilities are `state_weights`."""
    state_weights: np.ndarray | None = None
    log_normaliser: float | None = None
    """The log evidence, if all priors are proper."""
    log_normaliser_error: float = 0.0
    backend: str = "c"
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    sample_stats: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return len(next(iter(self.values.values()))) if self.values else 0

    @property
    def draws(self) -> dict[str, np.ndarray]:
        """The values, which tell how many draws there are even if the model has no unknown."""
        return self.values or {"": np.zeros((self.diagnostics["draws"], 0))}

    def error_of_chance(self, chance: float) -> float:
        """For one that is read from the `marginals`. A grid's cells blur its tails, and it ends somewhere."""
        if self.method != "grid":
            return 0.0
        return float(policy.GRID_TOLERANCE * np.sqrt(chance * (1 - chance)) + policy.GRID_EDGE_MASS)

    def withhold_means(self, members: dict[str, list[int]]) -> None:
        """Of these members of each unknown. The record is among the diagnostics, which are saved with a fit."""
        for name, own in members.items():
            self.diagnostics.setdefault("without_mean", {})[name] = own
            if isinstance(table := self.marginals.get(name), Tabulated):
                table.mean[own] = table.sd[own] = np.nan

    def adopt_evidence(self, estimate: float, error: float) -> None:
        """From a bridge, unless its two ends overlap too little to believe it."""
        if error < policy.MAX_BRIDGE_ERROR:
            self.log_normaliser, self.log_normaliser_error = estimate, error
        else:
            self.notes.append("The evidence could not be estimated precisely enough to report; more `draws` may help.")

    @property
    def is_chain(self) -> bool:
        """Whether draws depend on the ones before them."""
        return self.method in CHAINS


def counted_unknowns(count: int) -> str:
    return "1 continuous unknown" if count == 1 else f"{count:,} continuous unknowns"


def describe_peaks(count: int) -> str:
    if count == 1:
        return ""
    return (
        f"The posterior has {count} separate peaks, so a mean or one interval describes it poorly. "
        "If they are mirror images, as when a mixture's parts swap, keep one with `lower=` in a prior."
    )


def independent_draws(settings: Inference, numbers_per_draw: int) -> int:
    return settings.chains * settings.draws * (policy.INDEPENDENT_DRAWS if numbers_per_draw <= 20 else 1)


class Tabulated(Family, listed=False):
    """A distribution function at sorted `points`, in a column for each level: in steps, or else joined by lines."""

    points: Real
    cdf: Real
    mean: Real
    sd: Real
    steps: Real

    @staticmethod
    def of_states(values: np.ndarray, weights: np.ndarray) -> "Tabulated":
        values, weights = np.broadcast_arrays(values, weights / weights.sum(axis=0))
        order = np.argsort(values, axis=0, kind="stable")
        points, sorted_weights = np.take_along_axis(values, order, 0), np.take_along_axis(weights, order, 0)
        values = np.where(weights > 0, values, 0.0)
        mean = (weights * values).sum(axis=0)
        sd = np.sqrt((weights * (values - mean) ** 2).sum(axis=0))
        return Tabulated(points=points, cdf=np.cumsum(sorted_weights, axis=0), mean=mean, sd=sd, steps=np.array(1))

    @property
    def discrete(self) -> bool:
        return bool(self.steps)

    def expectation(self) -> Array:
        return self.mean

    def deviation(self) -> Array:
        return self.sd

    def quantile(self, q: Array) -> Array:
        q = np.broadcast_to(q, np.broadcast_shapes(np.shape(q), self.mean.shape))
        columns = zip(np.moveaxis(q, -1, 0), self.cdf.T, self.points.T)
        if not self.discrete:
            return np.stack([np.interp(wanted, cdf, points) for wanted, cdf, points in columns], axis=-1)
        found = [
            points[np.searchsorted(cdf, np.clip(wanted, 2e-12, cdf[-1]) - 1e-12)] for wanted, cdf, points in columns
        ]
        return np.stack(found, axis=-1)

    def log_tails(self, x: Array) -> tuple[Array, Array]:
        if self.discrete:
            below = np.where(self.points <= x, self.cdf, 0.0).max(axis=0)
        else:
            below = np.array([np.interp(x, points, cdf) for points, cdf in zip(self.points.T, self.cdf.T)])
        return np.log(below), np.log1p(-np.minimum(below, 1))
