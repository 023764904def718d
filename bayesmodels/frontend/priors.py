"""Refuses priors that could be computed with, but would mislead: one that strays out of its range, and a spike."""

import numpy as np

from bayesmodels.arrays import is_known
from bayesmodels.catalog import Family
from bayesmodels.catalog.choices import Listed
from bayesmodels.catalog.counts import Bernoulli
from bayesmodels.catalog.domains import LAW, LAWS, NUMBERS, POSITIVE, Domain
from bayesmodels.errors import InputError, Problems
from bayesmodels.frontend.expressions import example_prior
from bayesmodels.frontend.processes import is_zero
from bayesmodels.frontend.trials import states_of
from bayesmodels.model import expr as e
from bayesmodels.model.expr import Expr, Law, unwrap
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.plates import Plate

OF_MVNORMAL = {"sd": POSITIVE, "corr": Domain("above -1 and below 1", -1, 1)}
STRAY_PRIOR_MASS = 1e-3
TRIALS, TRIAL_SPREAD = 16, 3
"""The other unknowns take this many values, whose logs have this sd. A spike is there at all of them."""


def check_priors(model: Model) -> None:
    problems = Problems()
    with np.errstate(all="ignore"):
        for process in model.processes.values():
            with problems.gathering(process.law.where):
                _check_ranges(model, process.law)
                _check_no_spike(model, process.name, process.law, model.plates[process.key])
        for unknown in filter(model.has_own_prior, model.unknowns.values()):
            with problems.gathering(unknown.where):
                for factor in model.prior_factors(unknown.name):
                    _check_ranges(model, factor.law)
                    if unknown.key.kind is not Of.GAPS and not model.priors[unknown.name].discrete:
                        _check_no_spike(model, unknown.part_of or unknown.name, factor.law, factor.plate)
        for name, definition in model.definitions.items():  # an MvNormal leaves its arguments as `b@sd` and `a@corr`
            if "@" in name and (role := name.rpartition("@")[2]) in OF_MVNORMAL:
                with problems.gathering():
                    _check_range(model, definition, f"`{role}` of MvNormal", OF_MVNORMAL[role])
        for outcome in model.outcomes.values():
            with problems.gathering(outcome.where):
                _check_ranges(model, outcome.law)
    problems.raise_any()


def _check_ranges(model: Model, law: Law) -> None:
    for inner in reversed(e.laws_in(law, inline_only=True)):
        for name, argument in inner.arguments.items():
            if (domain := inner.family.domain_of(name)) not in (LAW, LAWS, NUMBERS):
                _check_range(model, argument, f"`{name}` of {inner.family.name}", domain)


def _check_range(model: Model, argument: Expr, role: str, domain: Domain) -> None:
    if isinstance(ref := unwrap(argument), e.Ref) and _strays(model.priors[ref.name], domain):
        what = f"`{ref.name}` is the {role}, which must be {domain.words}, but its prior allows other values."
        fix = f"Give it a prior such as {example_prior(domain)}, truncate this one with `lower=` and `upper=`,"
        raise InputError(what, f"{fix} or use a link.", model.unknowns[ref.name].where)


def _strays(prior: Family, domain: Domain) -> bool:
    lower, upper = prior.bounds()
    if domain.whole and not prior.discrete:
        return True
    if not is_known(lower, upper) or (np.all(lower >= domain.lower) and np.all(upper <= domain.upper)):
        return False
    if not (prior.proper and is_known(*prior.arrays())):
        return not prior.proper
    below, above = prior.log_tails(np.float64(domain.lower - 1e-9))[0], prior.log_tails(np.float64(domain.upper))[1]
    return bool(np.any(np.exp(below) + np.exp(above) > STRAY_PRIOR_MASS))


def _check_no_spike(model: Model, name: str, law: Law, plate: Plate) -> None:
    """No density has a scale of 0. A fit would take that state for impossible, and the other for certain."""
    for role, argument in law.arguments.items():
        is_scale = role in ("sd", "var") or law.family.parameters.get(role) is POSITIVE
        if is_scale and argument.unknowns and not is_zero(argument) and _vanishes(model, argument, plate):
            what = f"the `{role}` of `{name}` is 0 for some groups or states, and a prior needs it above 0."
            fix = f"To switch `{name}` off there, multiply it by the condition where it is used."
            raise argument.error(what, fix)


def _vanishes(model: Model, scale: Expr, plate: Plate) -> bool:
    names, rng = sorted(scale.unknowns), np.random.default_rng(0)
    values = {name: rng.lognormal(0, TRIAL_SPREAD, (TRIALS, model.plate_of(name).size)) for name in names}
    # A count is no switch: its 0 is seldom meant to matter.
    switches = {name: states_of(prior) for name in names if isinstance(prior := model.priors[name], Bernoulli | Listed)}
    for turn in range(max(map(len, switches.values()), default=1)):
        values |= {name: np.full_like(values[name], own[turn % len(own)]) for name, own in switches.items()}
        found = np.atleast_2d(model.evaluator(plate, values)(scale))
        is_zero_throughout = (found == 0).any(axis=0) & ((found == 0) | np.isnan(found)).all(axis=0)
        if is_zero_throughout.any():
            return True
    return False
