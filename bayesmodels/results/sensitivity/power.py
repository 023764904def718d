"""Power-scaling: how far each posterior moves when the prior, or the likelihood, counts 1% more or less."""

import numpy as np
import pandas as pd
from scipy import special

from bayesmodels.catalog.choices import Exactly
from bayesmodels.catalog.numerics import ROUNDING_OF_ARITHMETIC
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.model import Model
from bayesmodels.results.draws import Draws, count_of, evaluate_together, gathered, thinned
from bayesmodels.results.fit import Fit
from bayesmodels.results.pointwise import log_likelihood, log_priors, top_level
from bayesmodels.results.sensitivity.conflicts import conflicted
from bayesmodels.results.simulation.replicates import spaced

POWER = 1.01
THRESHOLD = 0.05
LEAST_DRAWS, MOST_DRAWS, MOST_CELLS = 400, 4000, 4e7
MOST_LEVELS = 30
CELLS_A_STATE = 4
CONFLICT, PRIOR_LED = "prior and data pull apart", "the prior outweighs the data"
SHARED = "both the prior and the data shape it"


def power_scaling(fit: Fit) -> pd.DataFrame:
    """Only top-level priors are scaled: a group's distribution is part of the model, not a belief."""
    analysis, model, columns = fit.analysis, fit.model, ["quantity", "prior", "likelihood"]
    if not model.fitted:
        return pd.DataFrame(columns=[*columns, "diagnosis"])
    values = thinned(fit.result.values, int(np.clip(MOST_CELLS / _cells(fit), LEAST_DRAWS, MOST_DRAWS)))
    prior = log_beliefs(model, values)
    likelihood, quantities = log_likelihood(model, values), _quantities(analysis, values)
    rows = [(label, sensitivity(draws, prior), sensitivity(draws, likelihood)) for label, draws in quantities.items()]
    table = pd.DataFrame(rows, columns=columns).assign(diagnosis="")
    table.loc[table["prior"] >= THRESHOLD, "diagnosis"] = SHARED
    # No power changes a flat prior, yet it is all that is known of an unknown that the data leave alone.
    is_flat = table["quantity"].isin([label for name in flat_priors(fit) for label in model.element_names(name)])
    if (is_led := ((table["diagnosis"] == SHARED) | is_flat) & (table["likelihood"] < THRESHOLD)).any():
        table.loc[is_led & ~table["quantity"].isin(_narrowed(fit, quantities)), "diagnosis"] = PRIOR_LED
    if (is_shared := table["diagnosis"] == SHARED).any():
        table.loc[is_shared & table["quantity"].isin(conflicted(fit)), "diagnosis"] = CONFLICT
    return table


def _believed(model: Model) -> list[str]:
    """Also those that only questions use, such as a cost."""
    unfitted = (u for u in model.unknowns.values() if u.name not in model.fitted and not model.is_process(u.name))
    return top_level(model) + [unknown.name for unknown in unfitted if not unknown.parents]


def flat_priors(fit: Fit) -> list[str]:
    logs = log_priors(fit.model, thinned(fit.result.values, LEAST_DRAWS), _believed(fit.model))
    return [name for name, own in logs.items() if np.allclose(own, own[0], rtol=0, atol=ROUNDING_OF_ARITHMETIC)]


def has_prior_to_scale(fit: Fit) -> bool:
    """No power changes a flat prior."""
    return bool(np.ptp(log_beliefs(fit.model, thinned(fit.result.values, LEAST_DRAWS))) > ROUNDING_OF_ARITHMETIC)


def log_beliefs(model: Model, values: Draws) -> np.ndarray:
    """Also of a chain's first step, and of a single number whose prior reads another, as `Normal(0, sigma)` does."""
    total = np.zeros(count_of(values)) + sum(log_priors(model, values, _believed(model)).values())
    for name in model.fitted:
        unknown = model.unknowns[name]
        if unknown.parents and unknown.key.is_single and not model.is_process(name):
            total += log_priors(model, values, [name])[name]
        elif unknown.starts and name not in model.hidden_states:
            starts = (own for own in model.prior_factors(name) if not own.law.unknowns)
            total += sum(own.log_density(values).sum(axis=-1) for own in starts if own.law.family is not Exactly)
    return total


def _quantities(analysis: Analysis, values: Draws) -> dict[str, np.ndarray]:
    model, found = analysis.model, dict[str, np.ndarray]()
    subjects, fixed = [], top_level(model)
    for name, quantity in model.reported.items():
        if name in fixed and quantity.plate.size > MOST_LEVELS:  # its own prior is scaled, so some levels stand in
            some = spaced(np.arange(quantity.plate.size), MOST_LEVELS)
            labels = np.array(quantity.plate.names(name))[some].tolist()
            found |= zip(labels, gathered(values[name][:, some], quantity.period).T)
        else:
            subjects.append((quantity.plate.names(name), [quantity]))
    subjects += [(q.names(label), list(q.parts)) for label, q in analysis.questions.items() if not q.is_probability]
    for names, quantities in subjects:
        if len(names) <= MOST_LEVELS:
            found |= zip(names, gathered(evaluate_together(model, values, quantities), quantities[0].period).T)
    return found


def _narrowed(fit: Fit, quantities: dict[str, np.ndarray]) -> list[str]:
    """Those whose variance the data have at least halved, or whose prior has none to compare.

    Power-scaling misses this above the groups of a hierarchy, where more weight on the rows moves only the groups.
    """
    analysis, rng = fit.analysis, np.random.default_rng(fit.settings.seed)
    lacking = {name: np.full((LEAST_DRAWS, fit.result.values[name].shape[1]), np.nan) for name in fit.model.improper}
    with np.errstate(all="ignore"):
        before = _quantities(analysis, draw_from_priors(fit.model, lacking, LEAST_DRAWS, rng))
        widths = {
            label: [np.ptp(np.quantile(x, [0.1, 0.9])) for x in (draws, before[label])]
            for label, draws in quantities.items()
        }
    return [label for label, (now, then) in widths.items() if not now >= then / np.sqrt(2)]


def _cells(fit: Fit) -> int:
    """How much work the likelihood is at one draw."""
    discrete = sum(fit.model.priors[name].discrete for name in fit.model.fitted)
    return 1 + fit.model.rows_used * (1 + CELLS_A_STATE * discrete)


def sensitivity(draws: np.ndarray, logs: np.ndarray) -> float:
    """The cumulative Jensen-Shannon distance that a change of power makes, per unit of log2 power."""
    if not (np.isfinite(draws).all() and np.isfinite(logs).all()):
        return np.nan
    if np.ptp(draws) == 0:
        return 0.0
    order = np.argsort(draws)
    gaps, plain = np.diff(draws[order]), np.arange(1, len(draws)) / len(draws)

    def distance(p: np.ndarray, q: np.ndarray) -> float:
        divergence = special.rel_entr(p, (p + q) / 2) + special.rel_entr(q, (p + q) / 2)
        return float(np.sqrt(max(gaps @ divergence / np.log(2), 0) / (gaps @ (p + q))))

    total = 0.0
    for power in (POWER, 1 / POWER):
        scaled = np.cumsum(special.softmax((power - 1) * logs[order]))[:-1].clip(0, 1)
        total += max(distance(plain, scaled), distance(1 - plain, 1 - scaled))
    return total / (2 * np.log2(POWER))
