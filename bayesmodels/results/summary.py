"""Means, intervals and diagnostics: from the closed form where there is one, and from the draws otherwise."""

import numpy as np
import pandas as pd

from bayesmodels.catalog import Family
from bayesmodels.config.schema import Interval
from bayesmodels.inference.diagnostics import CELLS_AT_ONCE, MIN_BULK_ESS, Mixing, Quantities, Ranked, whole_span
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.model import Model
from bayesmodels.model.plates import Plate
from bayesmodels.results.closed_forms import marginal_of
from bayesmodels.results.draws import evaluate, gathered, plate_blocks
from bayesmodels.results.tails import has_heavy_ends, lacks_mean
from bayesmodels.system.parallel import parallel_map

ESTIMATES = ["mean", "sd", "median", "lower", "upper"]
DIAGNOSTICS = ["mcse_mean", "ess_bulk", "ess_tail", "r_hat"]
ERRORS = ["mcse_sd", "mcse_median", "mcse_lower", "mcse_upper"]
COLUMNS = ESTIMATES + DIAGNOSTICS + ERRORS
JOB_BYTES = 4_000_000
SHARED_OUT_FROM = 2_000_000
"""The draws of all quantities together, from which workers summarise them."""
FAR_OUT = 8
"""Only a quantity with a draw this many sds from its mean is examined for heavy tails."""
HIGH_KURTOSIS = 30
"""Only an sd of draws with more is examined."""
GAP = 10
"""Draws on one side of a limit that are this many times further off than those on the other lie beyond a gap."""
WANDER_FACTOR, WANDER_POWER = 1.15, 0.8
"""The mass below a narrowest interval has an error of factor * tail^power / ESS^(1/3), where `tail` is the smaller mass
outside it. The cube root is Chernoff's (1964) rate, and the two constants are from simulation."""


def summarise(
    model: Model, posterior: Posterior, interval: Interval, diagnose: bool = True, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """One row for each number that is reported. With `weights`, the draws are reweighted to another prior."""
    assert weights is None or not diagnose

    def rows(job: tuple[str, slice, Plate]) -> np.ndarray:
        name, place, plate = job
        expr, period = model.reported[name].expr, model.reported[name].period
        if weights is None and period is None and (marginal := marginal_of(model, posterior, expr, plate)):
            blank = np.full((plate.size, len(COLUMNS) - len(ESTIMATES)), np.nan)
            return np.hstack([of_marginal(marginal, interval, plate.size), blank])
        if name in posterior.values:
            draws = gathered(posterior.values[name][:, place], period)
        else:
            draws = gathered(evaluate(model, posterior.values, expr, plate), period)
        known = posterior.mixing[name][place] if name in posterior.mixing and period is None else None
        draws, copies = (draws, slice(None)) if known else _distinct(draws)
        is_kept_small = whole_span(draws) <= 1  # the rest are summarised as floats
        step = max(1, CELLS_AT_ONCE * (8 // draws.itemsize if is_kept_small else 1) // len(draws))
        table = np.empty((draws.shape[1], len(COLUMNS)))
        for few in (slice(start, start + step) for start in range(0, len(table), step)):
            if diagnose:
                table[few] = _diagnosed(draws[:, few], interval, posterior.chains, known and known[few])
            else:
                table[few] = _undiagnosed(draws[:, few], interval, assured_ess(posterior, weights), weights)
        table = table[copies]
        has_no_mean = np.isnan(table[:, 0]) | lacks_mean(model, posterior, expr, plate)
        table[np.ix_(has_no_mean, _places("mean", "sd", "mcse_mean", "mcse_sd"))] = np.nan
        table[np.isnan(table[:, COLUMNS.index("mcse_sd")]), COLUMNS.index("sd")] = np.nan
        return table

    plates = {name: quantity.plate for name, quantity in model.reported.items()}
    jobs = []
    for name, plate in plates.items():
        bytes_each = posterior.values[name].itemsize if name in posterior.values else 8
        jobs += [(name, *block) for block in plate_blocks(plate, posterior.size or 1, JOB_BYTES // bytes_each)]
    is_large = sum(plate.size for plate in plates.values()) * posterior.size > SHARED_OUT_FROM
    with np.errstate(all="ignore"):
        blocks = parallel_map(rows, jobs, "Summarising", slow=True) if is_large else list(map(rows, jobs))
    index = pd.Index(
        [label for name, plate in plates.items() for label in plate.names(name)], name="parameter", dtype=str
    )
    return pd.DataFrame(np.vstack(blocks) if blocks else None, index, COLUMNS, dtype=float)


def _distinct(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray | slice]:
    """The columns that differ, and which of them each column is. A definition repeats where its covariates do."""
    if draws.dtype.kind == "f" and draws.shape[1] > 1:
        _, firsts, copies = np.unique(draws[0], return_index=True, return_inverse=True)
        if 2 * len(firsts) <= len(copies) and np.array_equal(draws.take(firsts[copies], axis=1), draws):
            return draws.take(firsts, axis=1), copies
    return draws, slice(None)


def _places(*columns: str) -> list[int]:
    return [COLUMNS.index(column) for column in columns]


def _diagnosed(draws: np.ndarray, interval: Interval, chains: int, mixed: Mixing | None) -> np.ndarray:
    """The `COLUMNS` of each quantity."""
    if draws.dtype.kind == "i" and (is_fixed := draws.min(axis=0) == draws.max(axis=0)).any():
        table = np.zeros((draws.shape[1], len(COLUMNS)))  # the data decide many states, as where a species was seen
        table[:, _places("mean", "median", "lower", "upper")] = draws[0, :, None]
        table[:, _places("ess_bulk", "ess_tail", "r_hat")] = np.nan
        if len(varying := np.flatnonzero(~is_fixed)):
            rows = np.ascontiguousarray(draws).T[varying]  # a compact copy is transposed in a third of the time
            table[varying] = _diagnosed(rows.T, interval, chains, mixed and mixed[varying])
        return table
    if mixed:
        quantities = Quantities(draws)
    else:
        quantities = Ranked(draws)
        mixed = quantities.mixing(chains)
    if quantities.is_two_valued:  # ranking only relabels two values, so their bulk ESS is the mean's too
        of_mean = np.nan_to_num(quantities.sd / np.sqrt(mixed.ess_bulk))
    else:
        of_mean = quantities.mean_error(chains)
    estimates = _estimates(quantities.ordered, quantities.mean, quantities.sd, interval)
    errors = _errors(quantities, interval, mixed.ess_bulk, mixed.ess_tail)
    return np.column_stack([estimates, of_mean, mixed.ess_bulk, mixed.ess_tail, mixed.r_hat, errors])


def _undiagnosed(draws: np.ndarray, interval: Interval, ess: float, weights: np.ndarray | None) -> np.ndarray:
    """The same, with errors as if each had this `ess`."""
    quantities, estimates = _weighted(draws, interval, weights)
    each, blank = np.full(len(estimates), ess), np.full((len(estimates), 3), np.nan)
    of_mean = np.nan_to_num(estimates[:, 1] / np.sqrt(ess))
    return np.column_stack([estimates, of_mean, blank, _errors(quantities, interval, each, each)])


def assured_ess(posterior: Posterior, weights: np.ndarray | None) -> float:
    """What the draws are worth at least, if the fit passed its checks."""
    return MIN_BULK_ESS if posterior.is_chain or weights is not None else max(posterior.size, 1)


def chain_rows(model: Model, posterior: Posterior, summary: pd.DataFrame) -> pd.DataFrame:
    """The rows that must pass the diagnostics: those of the continuous unknowns, if chains drew them."""
    unknowns = [u for u in model.unknowns.values() if not (u.hidden or model.priors[u.name].discrete)]
    labels = [label for u in unknowns for label in model.element_names(u.name)] if posterior.is_chain else []
    is_diagnosed = ~np.isnan([summary[column].to_numpy() for column in ("r_hat", "ess_bulk", "ess_tail")]).all(axis=0)
    rows = {label: row for row, label in enumerate(summary.index.tolist()) if is_diagnosed[row]}
    return summary.take([rows[label] for label in labels if label in rows])


def of_draws(draws: np.ndarray, interval: Interval, weights: np.ndarray | None = None) -> np.ndarray:
    """The `ESTIMATES` of each column. One whose average is decided by a few far draws gets no mean and no sd."""
    return _weighted(draws, interval, weights)[1]


def errors_of_draws(draws: np.ndarray, interval: Interval, ess: np.ndarray, tail_ess: np.ndarray) -> np.ndarray:
    """The `ERRORS` of each column."""
    return _errors(Quantities(draws), interval, ess, tail_ess)


def _weighted(draws: np.ndarray, interval: Interval, weights: np.ndarray | None) -> tuple[Quantities, np.ndarray]:
    """Draws that serve for quantiles, and the `ESTIMATES`. With weights, they are evenly spaced picks by weight."""
    if weights is None:
        quantities = Quantities(draws)
        mean, sd = quantities.mean, quantities.sd
    else:
        picks = np.searchsorted(np.cumsum(weights)[:-1], (np.arange(len(weights)) + 0.5) / len(weights))
        quantities, mean = Quantities(draws[picks]), weights @ draws
        sd = np.sqrt(weights @ (draws - mean) ** 2)
    return quantities, _estimates(quantities.ordered, mean, sd, interval)


def _limits(ordered: np.ndarray, interval: Interval) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the interval's ends in each row."""
    size = ordered.shape[1]
    inside = min(int(interval.mass * size), size - 1)
    if interval.kind == "hdi":
        start = (ordered[:, inside:] - ordered[:, : size - inside]).argmin(axis=1)
    else:
        start = np.full(len(ordered), (size - inside) // 2)
    return start, start + inside


def _estimates(ordered: np.ndarray, mean: np.ndarray, sd: np.ndarray, interval: Interval) -> np.ndarray:
    median, is_fixed = ordered[:, (ordered.shape[1] - 1) // 2], ordered[:, 0] == ordered[:, -1]
    mean, sd = np.where(is_fixed, median, mean), np.where(is_fixed, 0.0, sd)
    reach = np.maximum(ordered[:, -1] - mean, mean - ordered[:, 0])
    is_probability = (ordered[:, 0] >= 0) & (ordered[:, -1] <= 1)
    for row in np.flatnonzero(((reach > FAR_OUT * sd) | np.isinf(sd)) & ~is_probability):
        if has_heavy_ends(ordered[row].astype(float)):
            mean[row] = sd[row] = np.nan
    each = np.arange(len(ordered))
    return np.transpose([mean, sd, median, *(ordered[each, end] for end in _limits(ordered, interval))])


def _errors(quantities: Quantities, interval: Interval, ess: np.ndarray, tail_ess: np.ndarray) -> np.ndarray:
    """A quantile's error is how far the draws move within the error of its rank (Vehtari and others 2021)."""
    ordered, size, each = quantities.ordered, quantities.size, np.arange(len(ess))
    ess, tail_ess = np.where(np.isnan(ess), size, ess), np.where(np.isnan(tail_ess), size, tail_ess)
    start, stop = _limits(ordered, interval)
    positions = np.array([np.full(len(ordered), size // 2), start, stop])
    shares, wander = (positions + 0.5) / size, np.zeros(positions.shape)
    if interval.kind == "hdi":
        smaller_tail = np.minimum(start, size - 1 - stop) / size
        wander[1:] = WANDER_FACTOR * smaller_tail**WANDER_POWER / np.cbrt(tail_ess)
    steps = np.ceil(size * np.hypot(np.sqrt(shares * (1 - shares) / [ess, tail_ess, tail_ess]), wander)).astype(int)
    low, high = np.maximum(positions - steps, 0), np.minimum(positions + steps, size - 1)
    moves = np.diff(ordered[each, np.array([low, positions, high])], axis=0)
    # A narrowest interval does not reach across a gap, as to a ratio's few negative draws.
    least = moves.min(axis=0)
    moves = np.minimum(moves, np.where((least > 0) & (wander > 0), GAP * least.astype(float), np.inf))
    variance, fourth = quantities.variance, quantities.fourth_moment
    of_sd = np.sqrt(np.maximum(fourth - variance**2, 0) / (4 * np.where(variance > 0, variance, 1) * tail_ess))
    if not quantities.is_two_valued:  # an sd that a few far draws decide has no error that they could show
        for row in np.flatnonzero(fourth > HIGH_KURTOSIS * variance**2):
            if has_heavy_ends(ordered[row], for_sd=True):
                of_sd[row] = np.nan
    return np.transpose([of_sd, *(moves.sum(axis=0) * steps / np.maximum(high - low, 1))])


def of_marginal(marginal: Family, interval: Interval, size: int) -> np.ndarray:
    spare = 1 - interval.mass

    def quantile(q: np.ndarray) -> np.ndarray:
        return np.broadcast_to(marginal.quantile(np.clip(q, 1e-12, 1 - 1e-12) if marginal.discrete else q), q.shape)

    below = np.full(size, spare / 2)
    if interval.kind == "hdi":
        # The narrowest interval: a search over the mass below it, on ever finer grids.
        each, low, high = np.arange(size), np.zeros(size), np.full(size, spare)
        for _ in range(7):
            options = np.linspace(low, high, 11)
            widths = quantile(np.minimum(options + interval.mass, 1)) - quantile(options)
            best = np.nan_to_num(widths, nan=np.inf, posinf=np.inf)
            best = np.where(best <= best.min(axis=0) * (1 + 1e-13), np.abs(options - spare / 2), np.inf).argmin(axis=0)
            below, low, high = (
                options[best, each],
                options[np.maximum(best - 1, 0), each],
                options[np.minimum(best + 1, 10), each],
            )
    ends = quantile(np.array([np.full(size, 0.5), below, np.minimum(below + interval.mass, 1)]))
    mean, sd, index, _ = np.broadcast_arrays(
        marginal.expectation(), marginal.deviation(), marginal.tail_index(), ends[0]
    )
    return np.transpose([np.where(index > 1, mean, np.nan), np.where(index > 1, sd, np.nan), *ends])
