"""Compares fits by how well each predicts data that it has not seen: PSIS-LOO (Vehtari, Gelman and Gabry 2017)."""

import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from bayesmodels.catalog.composite import Between
from bayesmodels.data.labels import number_in
from bayesmodels.errors import InputError, listing
from bayesmodels.inference.choose import infer
from bayesmodels.inference.diagnostics import EVEN_WEIGHTS, MAX_PARETO_K
from bayesmodels.inference.resolution import with_fitted_neighbours
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import rows_of
from bayesmodels.records import frozen
from bayesmodels.results.added_levels import refuse_added
from bayesmodels.results.coverage import uncovered
from bayesmodels.results.draws import Draws, thinned
from bayesmodels.results.fit import Fit
from bayesmodels.results.measures import check_same_measure, observed
from bayesmodels.results.pointwise import Units, shared_log_likelihoods, units_of
from bayesmodels.results.series import history_indices, history_of_each_row, steps_to_score
from bayesmodels.results.steps_ahead import steps_ahead
from bayesmodels.system.parallel import parallel_map, single_threaded_blas

MOST_DRAWS = 4000
MOST_REFITS, MOST_INTEGRATED = 100, 2000
MOST_QUICK_REFITS, QUICK_METHODS = 500, ("exact", "grid", "proposal")
"""After one of these methods, up to this many are made, if that leaves none."""
HEAVY_K, MANY_HEAVY = 0.5, 0.15
"""Pareto k is noisy. If this share of the units are above this k, as in a random walk, the others pass by luck."""
LAST_CORRECTED = 20
"""If not all the doubted units can be scored again, this many of the last show how far out the rest are."""
MOST_LINES = 500
"""How many elements of unknowns are checked for what the draws do not cover."""
MAX_ERROR = 0.5
"""Of one refit's score, and of the total of the doubted units that get none."""
UNITS_A_JOB = 1000
COLUMNS = ["model", "elpd_loo", "se", "elpd_diff", "se_diff", "weight", "log_evidence"]


@frozen()
class Loo:
    elpd: np.ndarray
    """For each unit: the log density that a fit without it gives it."""
    refits: int
    problems: list[str]


def compare(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Best first. `elpd_diff` is a model's score less the best one's, and `weight` its share under stacking."""
    if len(fits) < 2:
        raise InputError("a comparison needs at least two fits.", "Name two different folders.")
    for fit in fits.values():
        fit.require_model()
        refuse_added(fit.model, "no level can be left out and predicted", "Compare the models under `hypotheses`.")
    first = next(iter(fits))
    models = {name: fit.model for name, fit in fits.items()}
    steps = steps_to_score(models)
    # Lags of different lengths use up different first rows, so only the steps that are scored must be the same.
    scored = {name: steps.scored_part(model) for name, model in models.items()} if steps else models
    if different := [name for name, model in scored.items() if not _have_same_data(model, scored[first])]:
        what = f"{listing(different)} and {first} were fitted to different data, so their scores cannot be compared."
        raise InputError(
            what, "Fit each to the same outcome and rows, in the same order; `missing: drop` can remove others."
        )
    if not fits[first].model.outcomes:
        raise InputError("these fits have no data to predict.", "Compare fits that have an outcome.")
    check_same_measure(scored)
    if steps:
        found = parallel_map(lambda name: Loo(*steps_ahead(fits[name], steps)), list(fits), "Scoring steps ahead")
        loos = dict(zip(fits, found))
        how = (
            f"predicting each of {len(steps.scored):,} steps of `{steps.clock}` one step ahead, "
            f"from {steps.first_label} on, given only the steps before it"
        )
    else:
        loos, how = _leave_each_out(fits)
    scores = np.column_stack([loo.elpd for loo in loos.values()])
    with np.errstate(invalid="ignore"):
        differences = scores - scores[:, [scores.sum(axis=0).argmax()]]
        errors = [np.sqrt(len(scores)) * array.std(axis=0) for array in (scores, differences)]
    evidence = [np.nan if fit.log_evidence is None else fit.log_evidence for fit in fits.values()]
    if steps and not all(_have_same_data(model, models[first]) for model in models.values()):
        evidence = [np.nan] * len(fits)  # they are densities of different rows
    columns = list(fits), scores.sum(axis=0), errors[0], differences.sum(axis=0), errors[1], _stacking(scores), evidence
    table = pd.DataFrame(dict(zip(COLUMNS, columns))).assign(
        units=len(scores),
        refits=[loo.refits for loo in loos.values()],
        trustworthy=[fit.trustworthy and not loo.problems for fit, loo in zip(fits.values(), loos.values())],
        scored_by=how,
    )
    table.attrs["scored_by"] = how
    table.attrs["problems"] = [
        f"{name}: {p}" for name, fit in fits.items() for p in (*fit.problems, *loos[name].problems)
    ]
    return table.sort_values("elpd_loo", ascending=False, ignore_index=True)


def _leave_each_out(fits: Mapping[str, Fit]) -> tuple[dict[str, Loo], str]:
    """Each fit's scores, and what was left out in words."""
    units = {name: units_of(fit.model, fit.result.values) for name, fit in fits.items()}
    grouped = [fit.model for fit in fits.values() if history_indices(fit.model)]
    rows = {name: _unit_of_each_row(fits[name].model, own) for name, own in units.items()}
    shared = _shared_units(rows, list(map(history_of_each_row, grouped)))
    loos = {name: leave_one_out(fit, units[name], shared[name]) for name, fit in fits.items()}
    count = len(next(iter(loos.values())).elpd)
    coarsest = min(units.values(), key=lambda own: sum(unit.size for unit in own))
    what = f"{count:,} whole histories" if grouped else " and ".join(unit.words for unit in coarsest)
    return loos, f"leaving out each of {what} in turn"


def _have_same_data(one: Model, other: Model) -> bool:
    """Equal values can come from different rows, as among many zeros. Tables of one size show if they do."""
    rows = [[model.plates.rows[rows_of(name)].tobytes() for name in sorted(model.outcomes)] for model in (one, other)]
    return _observed(one) == _observed(other) and (one.columns.size != other.columns.size or rows[0] == rows[1])


def _observed(model: Model) -> list[str]:
    columns = [_values(model, name) for name in sorted(model.outcomes)]
    for name in (name for name, outcome in sorted(model.outcomes.items()) if outcome.law.family is Between):
        lower, upper = (model.evaluator(model.plate_of(name))(end) for end in model.outcomes[name].law.inline[1:])
        if np.any(is_interval := np.isfinite(upper - lower) & (upper > lower)):  # `observed` has only its lower end
            columns.append(upper[is_interval])
    return [hashlib.sha256((column + 0.0).tobytes()).hexdigest() for column in columns]


def _values(model: Model, name: str) -> np.ndarray:
    """Classes go by their labels, since only one of two models may put them in order."""
    values, classes = observed(model, name), model.outcomes[name].classes
    if not classes:
        return values
    numbers, codes = list(map(number_in, classes)), values.astype(int) - 1
    if None not in numbers:
        return np.array(numbers, float)[codes]
    return np.unique(np.array(classes)[codes], return_inverse=True)[1]


def _unit_of_each_row(model: Model, units: list[Units]) -> np.ndarray:
    """For each observation, outcome after outcome, the number of the unit that it belongs to."""
    numbers, start = dict[str, np.ndarray](), 0
    for unit in units:
        numbers |= {name: start + positions for name, positions in unit.members().items()}
        start += unit.size
    return np.concatenate([numbers[name] for name in sorted(model.outcomes)])


def _shared_units(rows: dict[str, np.ndarray], histories: list[np.ndarray]) -> dict[str, np.ndarray]:
    """If one model must leave out whole sites, all do. Gives each model's units their numbers among the shared ones."""
    coarsest = np.unique(min(*rows.values(), *histories, key=np.max), return_inverse=True)[1]
    shared = []
    for own in (*rows.values(), *histories):
        shared.append(np.zeros(own.max() + 1, int))
        shared[-1][own] = coarsest
        if not np.array_equal(shared[-1][own], coarsest):
            what = "these models have hidden states on different levels, so no one thing can be left out of all."
            raise InputError(what, "Compare them by their log evidence instead.")
    return dict(zip(rows, shared))


def leave_one_out(fit: Fit, units: list[Units], shared: np.ndarray) -> Loo:
    values = thinned(fit.result.values, MOST_DRAWS)
    sampled, k = _by_importance(units, shared, values)
    is_uncovered, problems = uncovered(fit.model, units, shared, values, MOST_LINES)
    is_failed = is_uncovered | ~(k <= MAX_PARETO_K)
    doubted = waiting = _doubted(k, is_failed)
    elpd, left = sampled.copy(), doubted[:0]
    if fit.method == "field" and len(doubted) and not is_uncovered.any():
        tried, left = np.split(doubted, [MOST_INTEGRATED])
        scores = _by_field(fit, units, [shared == unit for unit in tried])
        elpd[tried], waiting = np.where(np.isfinite(scores), scores, sampled[tried]), tried[~np.isfinite(scores)]
    most = MOST_QUICK_REFITS if fit.method in QUICK_METHODS and len(waiting) <= MOST_QUICK_REFITS else MOST_REFITS
    refitted, left = waiting[:most], np.r_[waiting[most:], left]
    results = parallel_map(
        lambda unit: _refit(fit, units, shared == unit), refitted.tolist(), "Refitting without a row"
    )
    elpd[refitted] = [score for score, _ in results]
    problems += [f"A refit without one row failed: {problem}" for _, troubles in results for problem in troubles][:3]
    if len(left):
        last = doubted[~np.isin(doubted, left)][-LAST_CORRECTED:]
        if is_failed[left].any() or not _total_error(elpd[last] - sampled[last], len(left)) <= MAX_ERROR:
            problems.append(
                f"So many rows sway the fit that leave-one-out fails: {len(left):,} more would need a refit."
            )
    return Loo(elpd, len(refitted), problems)


def _total_error(corrections: np.ndarray, count: int) -> float:
    """Of so many scores that lack corrections like these. Heavy tails put all scores too high, so errors add up."""
    return float(count * np.hypot(corrections.mean(), corrections.std() / np.sqrt(len(corrections))))


def _doubted(k: np.ndarray, is_failed: np.ndarray) -> np.ndarray:
    """The units to score again, the worst first. Even weights have a k of 0."""
    is_doubted = is_failed | (k != 0) if np.mean(k > HEAVY_K) >= MANY_HEAVY else is_failed
    order = np.lexsort([-k, ~is_failed])
    return order[is_doubted[order]]


def _by_importance(units: list[Units], shared: np.ndarray, values: Draws) -> np.ndarray:
    """Each shared unit's score, and its Pareto k."""
    if shared.max() + 1 < len(shared):
        ((_, sums),) = shared_log_likelihoods(units, shared, values)
        return _psis(sums)
    jobs = [(unit, slice(start, start + UNITS_A_JOB)) for unit in units for start in range(0, unit.size, UNITS_A_JOB)]
    scored = parallel_map(
        lambda job: np.hstack([_psis(block) for block in job[0].log_likelihood(values, job[1])]), jobs, "Scoring"
    )
    return np.hstack(scored)[:, np.argsort(shared)]


def _psis(log_likelihood: np.ndarray) -> np.ndarray:
    """For draws by units: each unit's score, and its Pareto k."""
    lowest = log_likelihood.min(axis=0)
    with np.errstate(invalid="ignore"):
        mean_weight = np.exp(lowest - log_likelihood).mean(axis=0)  # the largest weight is 1
    scores, k = lowest - np.log(mean_weight), np.where(np.isfinite(lowest), 0.0, np.inf)
    # Even weights need no smoothing. Nor do bounded ones, whose worst draws all tie, and ArviZ refuses those.
    uneven = np.flatnonzero(mean_weight < 1 / EVEN_WEIGHTS)
    logs = log_likelihood.T[uneven]
    if (is_smoothed := np.ptp(np.partition(logs, 20, axis=1)[:, :21], axis=1) > 1e-9).any():
        from arviz_stats.base import array_stats

        logs, smoothed = logs[is_smoothed], uneven[is_smoothed]
        with warnings.catch_warnings(action="ignore"):  # about a large k, which is dealt with by refitting
            weights, k[smoothed] = array_stats.psislw(logs, axis=-1)  # it negates its input
        scores[smoothed] = special.logsumexp(weights + logs, axis=1)
    return np.array([scores, k])


def _by_kind(units: list[Units], is_chosen: np.ndarray) -> dict[Units, np.ndarray]:
    return dict(zip(units, np.split(is_chosen, np.cumsum([unit.size for unit in units])[:-1])))


def _observations(units: list[Units], is_chosen: np.ndarray) -> dict[str, np.ndarray]:
    """For each outcome, marks those of the chosen units."""
    masks = _by_kind(units, is_chosen).items()
    return {name: mask[positions] for unit, mask in masks for name, positions in unit.members().items()}


def _by_field(fit: Fit, units: list[Units], left_out: list[np.ndarray]) -> np.ndarray:
    """NaN for each score that still needs a refit."""
    from bayesmodels.inference.field.left_out import scores_without  # few fits need SciPy's sparse matrices

    model, summed = with_fitted_neighbours(fit.model, fit.result), {name for unit in units for name in unit.eliminated}
    if any(model.priors[name].discrete and name not in summed for name in model.fitted):  # units share that state
        return np.full(len(left_out), np.nan)
    observations, rng = [_observations(units, own) for own in left_out], np.random.default_rng(fit.settings.seed)
    with np.errstate(all="ignore"), single_threaded_blas():
        return scores_without(model, thinned(fit.result.values, MOST_DRAWS), observations, rng)


def _refit(fit: Fit, units: list[Units], is_left_out: np.ndarray) -> tuple[float, list[str]]:
    """The exact score, from a fit that keeps the levels and scaling but not these observations."""
    chosen, kept = _by_kind(units, is_left_out), _observations(units, ~is_left_out)
    try:
        result = infer(fit.model.keeping(kept), replace(fit.settings, method="auto"))
    except InputError as refusal:
        return np.nan, [refusal.problems[0].what]
    values = thinned(result.values, 5 * MOST_DRAWS)
    logs = sum(
        block.sum(axis=1) for unit, mask in chosen.items() if mask.any() for block in unit.log_likelihood(values, mask)
    )
    score = float(special.logsumexp(logs) - np.log(np.size(logs)))
    error = float(np.linalg.norm(special.softmax(logs))) if np.isfinite(score) else np.inf
    # For a far outlier, few draws of the refit give it any density; the ratio of the evidences is then far more exact.
    full, rest = fit.result, result
    if full.log_normaliser is not None and rest.log_normaliser is not None and fit.method != "laplace":
        if (ratio_error := np.hypot(full.log_normaliser_error, rest.log_normaliser_error)) < error:
            score, error = full.log_normaliser - rest.log_normaliser, ratio_error
    if error > MAX_ERROR and not result.problems:
        return score, ["hardly any of its draws can explain that row, so the row's score is not known."]
    return score, result.problems


def _stacking(scores: np.ndarray) -> np.ndarray:
    """The mixture of the models that predicts the left-out data best (Yao and others 2018), by EM."""
    densities = special.softmax(np.nan_to_num(scores, nan=-1e300, neginf=-1e300), axis=1)
    weights = np.full(scores.shape[1], 1 / scores.shape[1])
    for _ in range(20_000):
        before, weights = weights, weights * (densities.T @ (1 / (densities @ weights))) / len(scores)
        if np.abs(weights - before).max() < 1e-8:
            break
    return weights
