"""The posterior without sampling: conjugate pairs, enumeration, and the prior where there are no data."""

from operator import itemgetter

import numpy as np

from bayesmodels.catalog import Family
from bayesmodels.catalog.numerics import IMPOSSIBLE
from bayesmodels.config.schema import Inference
from bayesmodels.elimination.discrete import discrete_step, discrete_steps
from bayesmodels.elimination.far_peaks import past_far_peaks
from bayesmodels.elimination.step import Step, refinements
from bayesmodels.errors import ImpossibleData, InputError, listing
from bayesmodels.inference import policy
from bayesmodels.inference.conjugate import conjugate_posterior
from bayesmodels.inference.posterior import Posterior, Tabulated, independent_draws
from bayesmodels.inference.propriety import improper_error
from bayesmodels.inference.recover import CELLS_AT_ONCE
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model

SETTLED = 1e-9
"""A change in a log sum that counts as none."""


def run(model: Model, settings: Inference, rng: np.random.Generator) -> Posterior | None:
    """None if some part of the model has no closed form."""
    factors = model.factors
    likelihood = [factor for factor in factors if factor.is_likelihood]
    discrete = [name for name in model.fitted if model.priors[name].discrete]
    marginals: dict[str, Family] = {}
    for name in (name for name in model.fitted if name not in discrete):
        own = [factor for factor in factors if name in factor.unknowns and factor.name != name]
        if model.unknowns[name].parents or any(f.unknowns != {name} or not f.is_likelihood for f in own):
            return None
        if not (marginal := conjugate_posterior(name, model.plate_of(name).size, model.priors[name], own)):
            return None
        marginals[name] = marginal

    posterior = Posterior("exact", "", settings.chains, marginals=dict(marginals), backend="numpy")
    size = independent_draws(settings, model.size)
    evidence: float = sum(np.sum(factor.log_density({})) for factor in likelihood if not factor.unknowns)
    for name, marginal in marginals.items():
        evidence += _conjugate_evidence(model, name, marginal, [f for f in factors if name in f.unknowns])
        posterior.values[name] = marginal.draw(rng, (size, model.plate_of(name).size))
    joint = _all_unknowns_jointly(model, likelihood)
    for first in [joint] if joint else discrete_steps(model, discrete, factors):
        step, log_sums, conditional = settled(first, model)
        evidence += log_sums.sum()
        tables = step.marginals(conditional)
        posterior.marginals |= {name: Tabulated.of_states(*table) for name, table in tables.items()}
        posterior.values |= _drawn(step, conditional, size, rng)
        if joint:
            posterior.states = {name: values for name, (values, _) in tables.items()}
            posterior.state_weights = conditional[0][:, 0] / conditional[0].sum()
    if not evidence > IMPOSSIBLE:
        raise ImpossibleData
    posterior.log_normaliser = float(evidence) if likelihood else None
    reasons = [_closed_form(model, name, marginal) for name, marginal in marginals.items()]
    if discrete:
        reasons.append(f"Every value of {listing(f'`{name}`' for name in discrete)} was enumerated.")
    posterior.reason = " ".join(reasons) or "No data bear on the unknowns, so the result is the prior itself."
    posterior.diagnostics["draws"] = size
    return posterior


def _drawn(step: Step, conditional: list[np.ndarray], count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    at_once, shared = (
        max(1, CELLS_AT_ONCE // step.recovery_size) if step.inner else count,
        [a[None] for a in conditional],
    )
    parts = [step.recover(shared, {}, min(at_once, count - done), rng)[0] for done in range(0, count, at_once)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _closed_form(model: Model, name: str, marginal: Family) -> str:
    labels = model.element_names(name)
    forms = [f"{label} is {marginal.map(itemgetter(i)).describe(named=False)}" for i, label in enumerate(labels[:4])]
    if len(labels) > len(forms):
        forms.append("and so on")
    return f"The prior is conjugate, so the posterior of {', '.join(forms)}."


def _conjugate_evidence(model: Model, name: str, marginal: Family, factors: list[Factor]) -> float:
    """Bayes' rule read backwards: at any point, the evidence is prior times likelihood over posterior."""
    unknown = model.unknowns[name]
    positive = [value > 0 for role, value in marginal.arguments().items() if role != "mean"]
    if len(bad := np.flatnonzero(~np.all(positive, axis=0))):
        labels = model.element_names(name)
        raise improper_error([labels[i] for i in bad]).at(unknown.where)
    arguments = marginal.arguments()
    point = arguments["scale"] / arguments["shape"] if "scale" in arguments else marginal.expectation()
    return float(
        sum(np.sum(factor.log_density({name: point})) for factor in factors) - np.sum(marginal.log_density(point))
    )


def _all_unknowns_jointly(model: Model, likelihood: list[Factor]) -> Step | None:
    """With only a few discrete numbers to know, their joint table makes every question exact."""
    names = list(model.unknowns)
    if not names or not all(model.unknowns[name].key.is_single and model.priors[name].discrete for name in names):
        return None
    try:
        step = discrete_step(model, names, [*(f for name in names for f in model.prior_factors(name)), *likelihood])
    except InputError:
        return None  # too many together; they may still be summed apart
    count = step.work // sum(factor.work for factor in step.factors)
    return step if count <= policy.MAX_JOINT_STATES and (step.is_exact or len(names) <= 2) else None


def settled(first: Step, model: Model) -> tuple[Step, np.ndarray, list[np.ndarray]]:
    """Widens the windows of unbounded counts until what they leave out is below rounding."""
    before, start = np.array(-np.inf), first if first.is_exact else first.started_at({})
    far = past_far_peaks(start, model, {}, policy.CHECKED_DRAWS, np.random.default_rng(0))
    at_least = -np.inf if far is start else far.integrate({})[0] - SETTLED
    for step in refinements(start):
        log_sums, conditional = step.integrate({})
        if not log_sums.min() > IMPOSSIBLE:
            raise ImpossibleData
        is_settled = all(inner.is_exact for inner in step.inner) or np.allclose(log_sums, before, rtol=0, atol=SETTLED)
        is_settled &= bool(np.all(log_sums >= at_least))
        if is_settled and step.left_out([array[None] for array in conditional])[0] < policy.MAX_LEFT_OUT_OF_EXACT:
            return step, log_sums, conditional
        before = log_sums
    what = f"{listing(f'`{name}`' for name in first.eliminated)} can take too many values to be summed out."
    raise InputError(what, "Give it a prior with a lighter tail or with `upper=`, or use a continuous unknown.")
