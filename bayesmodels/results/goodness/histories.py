"""MacKenzie and Bailey's test: how often each detection history occurs, against how often it should."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import special

from bayesmodels.arrays import is_known
from bayesmodels.catalog import Family
from bayesmodels.catalog.domains import COUNT
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import PlateKey
from bayesmodels.records import frozen
from bayesmodels.results.draws import evaluate
from bayesmodels.results.goodness import advice
from bayesmodels.results.goodness.context import Covariate
from bayesmodels.results.goodness.counts import pearson
from bayesmodels.results.goodness.states import OverHiddenStates
from bayesmodels.results.goodness.statistic import Statistic
from bayesmodels.results.simulation.replicates import Replicates

MOST_HISTORIES = 256
"""Eight visits. With more, nearly every history is one of a kind, and sites are told apart by their totals."""
MOST_TRIALS = 100
LEAST_SITES = 5


@frozen()
class Cohort:
    """The sites of one season or species that had the same visits."""

    rows: np.ndarray
    """Sites by visits."""
    trials: tuple[int, ...]
    """For each visit, the most that it can give."""
    has_order: bool
    """Whether a column tells its visits apart. The order of the rows may be any, such as that of the outcome."""

    @property
    def shape(self) -> list[int]:
        return [trials + 1 for trials in self.trials]

    def histories(self, data: np.ndarray) -> np.ndarray:
        """Data sets by histories."""
        codes = np.ravel_multi_index(tuple(data[:, rows] for rows in self.rows.T), self.shape)
        return _tallies(codes, math.prod(self.shape))

    def totals(self, data: np.ndarray) -> np.ndarray:
        return _tallies(data[:, self.rows].sum(axis=2), sum(self.trials) + 1)

    def expected_histories(self, weights: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """`chances` are values by draws by states by rows. Each history is a first half times a second half."""
        count, half = len(weights), len(self.trials) // 2
        first = weights[None, ..., self.rows[:, 0]]
        halves = [first, np.ones_like(first)]
        for visit, (rows, size) in enumerate(zip(self.rows.T, self.shape)):
            side = int(visit >= half)
            halves[side] = (halves[side][:, None] * chances[:size, ..., rows]).reshape(-1, *first.shape[1:])
        early, late = (part.reshape(len(part), count, -1) for part in halves)
        return (early.transpose(1, 0, 2) @ late.transpose(1, 2, 0)).reshape(count, -1)

    def expected_totals(self, weights: np.ndarray, chances: np.ndarray) -> np.ndarray:
        totals = weights[None, ..., self.rows[:, 0]]
        for rows, trials in zip(self.rows.T, self.trials):
            before, totals = totals, np.zeros((len(totals) + trials, *totals.shape[1:]))
            for value in range(trials + 1):
                totals[value : value + len(before)] += before * chances[value][..., rows]
        return totals.sum(axis=(2, 3)).T


def _tallies(codes: np.ndarray, size: int) -> np.ndarray:
    places = codes + size * np.arange(len(codes))[:, None]
    return np.bincount(places.ravel(), minlength=size * len(codes)).reshape(-1, size)


def history_statistics(over: OverHiddenStates, law: Family, covariates: list[Covariate]) -> list[Statistic]:
    """There are none unless sites have hidden states, and each visit has a few possible values."""
    model, replicates = over.model, over.replicates
    if replicates.sites is None or not (limits := _limits(model, replicates, law)):
        return []
    least, trials = limits
    sites, strata, share_states = _sites(model, replicates, trials)
    most = np.bincount(sites, trials).max()
    data = np.vstack([replicates.observed, replicates.posterior]) - least
    if sites.max() + 1 < LEAST_SITES or not 1 < most <= MOST_TRIALS or np.any(data != np.floor(data)):
        return []
    data, cohorts = data.astype(int), _cohorts(sites, strata, _visits(sites, covariates), trials)
    if share_states and (mixtures := over.mixtures(cells_a_state=int(most) + 2)):
        values, parts = least + np.arange(trials.max() + 1.0)[:, None, None, None], []
        for draws, weights, mixed_law in mixtures:
            chances = np.broadcast_to(np.exp(mixed_law.log_density(values)), (len(values), *weights.shape))
            parts.append(_discrepancies(np.vstack([data[0], data[1:][draws]]), cohorts, (weights, chances)))
        found = [np.concatenate(column) for column in zip(*parts)]
    else:
        found = _discrepancies(data, cohorts)
    return [
        Statistic("MacKenzie-Bailey", found[0], found[1], advice.HISTORIES),
        Statistic("detections at a site", found[2], found[3], advice.HISTORIES),
    ]


def _discrepancies(
    data: np.ndarray, cohorts: list[Cohort], mixture: tuple[np.ndarray, np.ndarray] | None = None
) -> list[np.ndarray]:
    """Pearson's on histories, then the deviance on totals: each of the first data set, and of the others.

    Without a `mixture`, what is expected is the mean of all the data sets.
    """
    of_data: list[np.ndarray] = []
    of_replicates: list[np.ndarray] = []
    pooled: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
    for cohort in cohorts:
        counts = cohort.totals(data)
        expected = cohort.expected_totals(*mixture) if mixture else counts.mean(axis=0)
        pooled[sum(cohort.trials)].append((counts, expected))
        if cohort.has_order and math.prod(cohort.shape) <= MOST_HISTORIES:
            counts = cohort.histories(data)
            expected = cohort.expected_histories(*mixture) if mixture else counts.mean(axis=0)
        of_data.append(pearson(counts[:1], expected))
        of_replicates.append(pearson(counts[1:], expected))
    counts, expected = (np.hstack([sum(pair[side] for pair in pairs) for pairs in pooled.values()]) for side in (0, 1))
    deviances = [2 * special.rel_entr(part, expected).sum(axis=1) for part in (counts[:1], counts[1:])]
    return [np.sum(of_data, axis=0), np.sum(of_replicates, axis=0), *deviances]


def _limits(model: Model, replicates: Replicates, law: Family) -> tuple[float, np.ndarray] | None:
    """The least value, and how far above it each row can go. None for counts of animals, which have no fixed limit."""
    lower, upper = law.bounds()
    states = replicates.factor.law.unknowns & replicates.redrawn
    if not is_known(upper):  # as in Binomial(z * visits, p)
        if any(model.priors[name].support is COUNT for name in states):
            return None
        new = replicates.factor.law
        upper = evaluate(model, replicates.values, new, replicates.plate, then=lambda own: own.bounds()[1]).max(axis=0)
    if not (law.discrete and is_known(lower) and np.isfinite(lower + upper).all()):
        return None
    least = float(np.min(lower))
    return least, np.broadcast_to(np.maximum(upper, replicates.observed) - least, replicates.observed.shape).astype(int)


def _sites(model: Model, replicates: Replicates, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each row's history and its season or species; and whether the rows of a history share all their states."""
    factor = replicates.factor
    refs = [ref for ref in factor.refs if ref.name in replicates.redrawn]
    finest = max((ref for ref in refs if ref.at.plate.indices), key=lambda ref: model.plates[ref.at.plate].size)
    key, sites = finest.at.plate, factor.positions(finest.at)
    codes = {index: own[sites] for index, own in model.plates.levels_plate(key).codes.items()}
    units = [index for index in key.indices if index not in model.columns.clocks]
    if np.bincount(_numbered([sites]), trials).max() == 1 and 0 < len(units) < len(key.indices):
        # One chance of capture at each step: the history is that of the whole chain.
        return _numbered([codes[index] for index in units]), np.zeros(len(sites), int), False
    states = [factor.positions(ref.at) for ref in refs]
    share_states = _numbered([sites, *states]).max() == _numbered([sites]).max()
    strata = [codes[index] for index in key.indices if index != _site_index(model, key, units)]
    return _numbered([sites]), _numbered([0 * sites, *strata]), bool(share_states)


def _site_index(model: Model, key: PlateKey, units: list[str]) -> str:
    """The index along which histories are tallied: that with the most levels, other than `species`."""
    return max(units or key.indices, key=lambda index: (index != "species", len(model.columns.labels(index))))


def _numbered(columns: list[np.ndarray]) -> np.ndarray:
    """Each row's combination, as 0, 1, ..."""
    return pd.DataFrame(dict(enumerate(columns))).groupby(list(range(len(columns)))).ngroup().to_numpy()


def _visits(sites: np.ndarray, covariates: list[Covariate]) -> np.ndarray | None:
    """Each row's visit: by a column that names them, or else in the order of a date. None if there is neither."""
    named = [
        own
        for own in covariates
        if (own.is_time or not own.is_number) and not np.isnan(own.values).any()
        if _numbered([sites, own.values]).max() == len(sites) - 1
    ]
    best = min(named, key=lambda own: (not own.is_time, len(np.unique(own.values))), default=None)
    if best is None:
        return None
    if len(np.unique(best.values)) <= 2 * np.bincount(sites).max():
        return _numbered([best.values])
    return pd.Series(best.values).groupby(sites).rank().to_numpy(int)


def _cohorts(sites: np.ndarray, strata: np.ndarray, visits: np.ndarray | None, trials: np.ndarray) -> list[Cohort]:
    has_order, visits = visits is not None, trials if visits is None else visits
    order, members = np.lexsort((visits, sites)), defaultdict(list)
    for rows in np.split(order, np.cumsum(np.bincount(sites))[:-1]):
        members[strata[rows[0]], visits[rows].tobytes(), tuple(trials[rows].tolist())].append(rows)
    return [Cohort(np.array(rows), own_trials, has_order) for (_, _, own_trials), rows in members.items()]
