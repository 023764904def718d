"""A posterior as ArviZ expects it: a DataTree with labelled coordinates."""

import math
from collections.abc import Container
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels.errors import InputError
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.expr import Replicate
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import rows_of
from bayesmodels.results.coverage import DRAWS_A_LINE, uncovered
from bayesmodels.results.draws import Draws, count_of, evaluate, thinned
from bayesmodels.results.hdf5 import Group
from bayesmodels.results.pointwise import GroupUnits, log_priors, top_level, units_of

if TYPE_CHECKING:
    import xarray as xr

SAVED_CELLS, IN_MEMORY_CELLS = 5_000_000, 100_000_000
"""Budgets for arrays that can be computed again from the draws."""
SMALLER = 5
"""The budget is this much smaller for a definition, and for a log likelihood at only some of the draws."""
DRAWS_PER_ROOT = 4
ROUNDING = 1e-6
MOST_LOST = 1e-3
"""The share of their range that simulated values may lose by being kept in single precision."""
DRAW_DIMENSIONS = ("chain", "draw")
SIMULATED_SHARE = 25
"""Draws from the prior may take one part in this many of the budget, and so may new data."""
PRIOR_DRAWS = 1000
FEWEST_DATA_SETS, MOST_DATA_SETS = 60, 100
"""ArviZ draws 50 curves. Even spacing can leave a few under the number that is asked for."""

type Variables = dict[str, tuple[np.ndarray, dict[str, Any]]]
"""Each variable's values, with the name and labels of its own dimension if it has one."""


def to_tree(model: Model, result: Posterior, budget: int, seed: int) -> "xr.DataTree":
    import xarray as xr

    groups = to_groups(model, result, budget, seed)
    groups["posterior"] = _with_free_variables(groups["posterior"], model, result)
    return xr.DataTree.from_dict({name: group.dataset() for name, group in groups.items()})


def to_groups(model: Model, result: Posterior, budget: int, seed: int) -> dict[str, Group]:
    """Beyond the draws, they have what takes at most `budget` cells to compute."""

    def dataset(variables: Variables, leading: dict[str, np.ndarray]) -> Group:
        arrays, coords = {}, dict(leading)
        for name, (values, own) in variables.items():
            dims = leading | own
            arrays[_name_in_tree(model, name)] = list(dims), values.reshape([len(labels) for labels in dims.values()])
            coords |= own
        return Group(arrays, coords)

    def one_chain(variables: Variables) -> Group:
        count = len(next(iter(variables.values()))[0])
        return dataset(variables, {"chain": np.arange(1), "draw": np.arange(count)})

    every = {"chain": np.arange(result.chains), "draw": np.arange(result.size // result.chains)}
    groups = {"posterior": dataset(_reported(model, result.values, budget // SMALLER), every)}
    if result.sample_stats:
        groups["sample_stats"] = dataset({name: (array, {}) for name, array in result.sample_stats.items()}, every)
    logs, spacing = _log_likelihood(model, result, budget)
    if logs:
        groups["log_likelihood"] = dataset(logs, every | {"draw": every["draw"][::spacing]})
    if spacing:
        names = [name for name in top_level(model) if name in model.reported] or top_level(model)
        priors = log_priors(model, result.values, names)
        groups["log_prior"] = dataset({name: (_untied(array), {}) for name, array in priors.items()}, every)
    if model.outcomes:
        groups["observed_data"] = dataset(_observed(model), {})
    rng = np.random.default_rng(seed)
    for name, simulate in (("prior", _prior), ("posterior_predictive", partial(_new_data, result))):
        # Some laws can be fitted but not drawn from, and that must not keep a fit from being saved.
        with np.errstate(all="ignore"), suppress(InputError):
            if variables := simulate(model, budget, rng):
                groups[name] = one_chain(variables)
    return groups


def _with_free_variables(posterior: Group, model: Model, result: Posterior) -> Group:
    """Those of the model that `build` gives. PyMC would draw from its prior any that a fit's tree lacked."""
    from bayesmodels.translation import outline  # a fit that is only saved has no need of it

    try:
        script = outline(model)
    except InputError:  # `build` refuses it too
        return posterior
    variables, coords = dict(posterior.variables), dict(posterior.labels)
    for name, free in script.free.items():
        if name in model.unknowns and name in variables:
            continue
        dims = list(DRAW_DIMENSIONS)
        for dimension in free.dimensions:
            labels = script.coords[dimension]
            if list(coords.get(dimension, labels)) != list(labels) or dimension in variables:
                dimension = _unused(dimension, {*coords, *variables, *script.free})
            coords[dimension] = labels
            dims.append(dimension)
        variables[name] = dims, free.at(result.values).reshape([len(coords[own]) for own in dims])
    return Group(variables, coords)


def _name_in_tree(model: Model, name: str) -> str:
    """NetCDF takes no slash, and an outcome may be called as a dimension of the draws is."""
    if "/" not in name and name not in DRAW_DIMENSIONS:
        return name
    names = {*model.unknowns, *model.definitions, *model.outcomes}
    earlier = [_name_in_tree(model, other) for other in names if other < name and _plain(other) == _plain(name)]
    return _unused(_plain(name), {*DRAW_DIMENSIONS, *names, *earlier})


def _plain(name: str) -> str:
    return name.replace("/", "_")


def _unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _reported(model: Model, values: Draws, budget: int) -> Variables:
    variables: Variables = {}
    for name, quantity in model.reported.items():
        plate = quantity.plate
        dims = {} if plate.key.is_single else {model.dimension(plate.key): plate.labels}
        if name in values:
            variables[name] = values[name], dims
        elif quantity.expr.unknowns <= values.keys() and (plate.size == 1 or count_of(values) * plate.size <= budget):
            variables[name] = evaluate(model, values, quantity.expr, plate), dims
    return variables


def _log_likelihood(model: Model, result: Posterior, budget: int) -> tuple[Variables, int]:
    """At every draw or, if those are too many, at draws that lie so far apart: 0 if there is no room for them."""
    # ArviZ takes the tail that it smooths to be 3 * draws / sqrt(ESS) long, with the ESS of all the draws.
    fewest = min(result.size, DRAWS_PER_ROOT * math.sqrt(result.size))
    if model.has_added_rows or not 0 < fewest * model.rows_used <= budget:  # added rows would pass for observations
        return {}, 0
    units = units_of(model, result.values)
    work = sum(unit.work for unit in units)
    cells = result.size * work
    spacing = 1 if cells <= budget else math.ceil(cells / (budget // SMALLER))
    if result.size / spacing < fewest:
        return {}, 0
    each, most_lines = np.arange(sum(unit.size for unit in units)), budget // (DRAWS_A_LINE * work)
    is_uncovered, unchecked = uncovered(model, units, each, result.values, most_lines)
    if is_uncovered.any() or unchecked:  # ArviZ's leave-one-out would be too high, and its Pareto k would not say so
        return {}, spacing
    by_chain = {name: array.reshape(result.chains, -1, array.shape[1]) for name, array in result.values.items()}
    values = {name: array[:, ::spacing].reshape(-1, array.shape[2]) for name, array in by_chain.items()}
    variables: Variables = {}
    for unit in units:
        logs = _untied(np.hstack(list(unit.log_likelihood(values)), dtype=np.float32))
        if isinstance(unit, GroupUnits):
            groups = _rows(model, unit.name, np.array(unit.step.plate.labels)[unit.groups])
            variables[_unused(f"{unit.name}_data", model.outcomes)] = logs, groups
        else:
            variables[unit.name] = logs, _row_numbers(model, unit.name)
    return variables, spacing


def _untied(logs: np.ndarray) -> np.ndarray:
    """ArviZ refuses weights whose largest are all equal, as under a discrete unknown or a flat prior.

    So one draw is moved outward by a rounding error: the least of each column, and both extremes of their sum.
    """
    columns = logs.reshape(len(logs), -1)
    totals = columns.sum(axis=1, dtype=float)
    if np.isfinite(totals).all():
        least = columns.argmin(axis=0), np.arange(columns.shape[1])
        columns[least] -= ROUNDING * np.maximum(np.abs(columns[least]), 1)
        for draw, sign in ((totals.argmin(), -1), (len(totals) - 1 - totals[::-1].argmax(), 1)):
            columns[draw] += sign * 2 * ROUNDING * np.maximum(np.abs(columns[draw]), 1)
    return columns.reshape(logs.shape)


def _prior(model: Model, budget: int, rng: np.random.Generator) -> Variables:
    """Of as many unknowns as there is room for, but for those that rest on an improper prior."""
    room, names = budget // SIMULATED_SHARE // PRIOR_DRAWS, list[str]()
    for name in sorted(model.unknowns, key=lambda name: model.plate_of(name).size):
        needed = model.ancestors({*names, name})
        if sum(model.plate_of(own).size for own in needed) > room:
            break
        if set(needed).isdisjoint(model.improper):
            names = needed
    values = draw_from_priors(model, {}, PRIOR_DRAWS, rng, names)
    variables = _reported(model, values, room * PRIOR_DRAWS) if values else {}
    return {name: (_compact(array) if dims else array, dims) for name, (array, dims) in variables.items()}


def _new_data(result: Posterior, model: Model, budget: int, rng: np.random.Generator) -> Variables:
    """With the hidden states of the posterior, so that each data set is one for the same groups."""
    rows = sum(model.plate_of(name).size for name in model.outcomes)
    if not 0 < rows * FEWEST_DATA_SETS <= budget // SIMULATED_SHARE:
        return {}
    values = thinned(result.draws, min(MOST_DATA_SETS, budget // SIMULATED_SHARE // rows))
    # The classes of a Multinomial share a seed, and so add up to their total.
    variables, seed = {}, int(rng.integers(2**62))
    for name, outcome in model.outcomes.items():
        plate = model.plate_of(name)
        drawn = evaluate(model, values, Replicate(name, outcome.law.uncensored), plate, seed)
        drawn = _as_recorded(model, name, drawn[:, plate.is_given])
        variables[name] = _compact(drawn) if drawn.dtype.kind == "f" else drawn, _row_numbers(model, name)
    return variables


def _compact(draws: np.ndarray) -> np.ndarray:
    """In single precision, unless that would blur them, as it does times in seconds since 1970."""
    single = draws.astype(np.float32)
    ranges, lost = np.ptp(draws, axis=0), np.abs(single - draws).max(axis=0)
    return draws if np.any(lost > MOST_LOST * ranges) else single


def _as_recorded(model: Model, outcome: str, values: np.ndarray) -> np.ndarray:
    """ArviZ tells counts and classes by their type, and has other plots for them."""
    factor = model.likelihood(outcome)
    with np.errstate(all="ignore"):
        whole = values.astype(np.int32)
        is_count = np.array_equal(whole, values) and factor.evaluator(model.placeholders())(factor.law).discrete
    return whole if is_count else values


def _observed(model: Model) -> Variables:
    factors = map(model.likelihood, model.outcomes)
    return {
        f.name: (_as_recorded(model, f.name, f.observed[f.plate.is_given]), _row_numbers(model, f.name))
        for f in factors
    }


def _row_numbers(model: Model, outcome: str) -> dict[str, Any]:
    numbers = model.plates.rows[rows_of(outcome)][model.plate_of(outcome).is_given] + 1
    return _rows(model, _name_in_tree(model, outcome), numbers)


def _rows(model: Model, name: str, labels: np.ndarray) -> dict[str, Any]:
    return {_unused(f"{name}_row", [_name_in_tree(model, outcome) for outcome in model.outcomes]): labels}
