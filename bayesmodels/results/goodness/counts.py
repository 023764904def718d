"""Chi-square and Freeman-Tukey: how far counts lie from their expectations."""

import numpy as np

from bayesmodels.catalog.composite import Truncated
from bayesmodels.model.expr import laws_in
from bayesmodels.results.goodness import advice
from bayesmodels.results.goodness.states import OverHiddenStates
from bayesmodels.results.goodness.statistic import Statistic


def pearson(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """A cell that can hold nothing, and does not, adds nothing."""
    return np.where(counts == expected, 0.0, (counts - expected) ** 2 / expected).sum(axis=-1)


def freeman_tukey(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return ((np.sqrt(counts) - np.sqrt(expected)) ** 2).sum(axis=-1)


def count_statistics(over: OverHiddenStates) -> list[Statistic]:
    replicates = over.replicates
    observed, simulated, expected = replicates.observed[None], replicates.posterior, _expectations(over)
    if expected is None:
        expected = np.nanmean(np.vstack([observed, simulated]), axis=0)
    else:
        simulated = simulated[: len(expected)]
    if_high = advice.OVERDISPERSED_STATES if replicates.sites is not None else advice.OVERDISPERSED_COUNTS
    return [
        Statistic(name, distance(observed, expected), distance(simulated, expected), if_high)
        for name, distance in (("chi-square", pearson), ("Freeman-Tukey", freeman_tukey))
    ]


def class_statistics(classes: list[OverHiddenStates]) -> list[Statistic]:
    """Of a Multinomial: the sums over its classes."""
    return [
        Statistic(
            own[0].name,
            np.sum([part.observed for part in own], axis=0),
            np.sum([part.simulated for part in own], axis=0),
            advice.OVERDISPERSED_CLASSES,
        )
        for own in zip(*map(count_statistics, classes))
    ]


def tally_statistic(over: OverHiddenStates) -> Statistic:
    """Of an outcome that is a class or a rating: Pearson's statistic on how many rows have each."""
    data = np.vstack([over.replicates.observed, over.replicates.posterior])
    classes = np.unique(data)
    counts = np.column_stack([(data == own).sum(axis=1) for own in classes])
    expected, simulated = counts.mean(axis=0), counts[1:]
    if mixtures := over.mixtures(cells_a_state=len(classes)):
        values = classes[:, None, None, None]
        expected = np.vstack([(m.weights * np.exp(m.law.log_density(values))).sum(axis=(2, 3)).T for m in mixtures])
        simulated = simulated[: len(expected)]
    return Statistic("class counts", pearson(counts[:1], expected), pearson(simulated, expected), advice.CLASSES)


def _expectations(over: OverHiddenStates) -> np.ndarray | None:
    """Draws by rows. None if they cost too much, as a truncated law's do, which are sums over all its values."""
    is_truncated = any(law.family is Truncated for law in laws_in(over.replicates.factor.law))
    if is_truncated or not (mixtures := over.mixtures()):
        return None
    return np.vstack([(mixed.weights * mixed.law.expectation()).sum(axis=1) for mixed in mixtures])
