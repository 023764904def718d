"""Bayes factors, as ratios of marginal likelihoods: right however far in the tail the hypothesis lies."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from bayesmodels.catalog.composite import Rescaled
from bayesmodels.config.schema import Inference
from bayesmodels.errors import ImpossibleData, InputError, Problems, listing
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.inference.choose import infer
from bayesmodels.inference.posterior import Posterior
from bayesmodels.language.syntax import Statement
from bayesmodels.model.expr import Apply, Expr, Law, Named, Ref, laws_in, terms, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import rows_of
from bayesmodels.results.measures import check_same_measure
from bayesmodels.system.parallel import parallel_map

SAME_ROLES = {"loc": "mean", "scale": "sd"}


def hypothesis_models(analysis: Analysis, variant: list[Statement] | None = None) -> dict[str, Model]:
    """The model under each hypothesis. `analysis` already has the overrides of `variant`, if there are any."""
    model, models, problems = analysis.model, {}, Problems()
    # Only its evidence is read, and a question may have no meaning under a hypothesis.
    unasked = replace(analysis, config=replace(analysis.config, questions={}, decisions={}))
    for label, overrides in analysis.config.hypotheses.items():
        with problems.gathering(overrides[0].where):
            if not model.outcomes:
                raise InputError(f"the hypothesis `{label}` cannot be tested without data.", "Add data, or remove it.")
            models[label] = other = unasked.varied([*(variant or []), *overrides]).model
            # An improper prior has an arbitrary constant, which cancels only if both models have the very same prior.
            ours, theirs = _improper(model), _improper(other)
            if tested := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
                shown = listing(f"`{name}`" for name in tested)
                what = f"`{label}` has no Bayes factor, because the prior of {shown} is improper."
                raise InputError(what, "Give it a proper prior that says how large an effect you would expect.")
            _check_same_roles(label, model, other, {override.name for override in overrides})
            if _rows(other) != _rows(model):
                raise InputError(
                    f"`{label}` is fitted to other rows than the model, so the two cannot be compared.",
                    "Remove the incomplete rows.",
                )
            check_same_measure({"the model": model, f"the hypothesis `{label}`": other})
    problems.raise_any()
    return models


def _improper(model: Model) -> dict[str, tuple[list[str], list[str]]]:
    """Each such prior, with the numbers that have it: a hypothesis may fix only some of a list."""
    return {
        model.unknowns[name].part_of or name: (texts, list(model.element_names(name)))
        for name, texts in model.improper.items()
    }


def _check_same_roles(label: str, model: Model, other: Model, restated: set[str]) -> None:
    """Flat for a mean is not flat for the mean of logs: the Bayes factor would change with the data's unit."""
    priors = sorted(restated & model.unknowns.keys() & other.unknowns.keys())
    pairs = [(model.unknowns[name].law, other.unknowns[name].law) for name in priors]
    pairs += [(outcome.law, other.outcomes[name].law) for name, outcome in model.outcomes.items()]
    is_reworded = not restated.isdisjoint({*model.outcomes, *model.definitions, *priors})
    for name, laws in product(model.improper, pairs):
        # A group's effect stands for its flat mean, and brings it to whatever reads that effect.
        family = {own for own in model.unknowns if name in model.ancestors({own})}
        ours, theirs = (dict(_roles(family, law)) for law in laws)
        fewer, more = sorted((ours.keys(), theirs.keys()), key=len)
        nodes = list(walk(*ours.values()))
        within = {node.name for node in nodes if isinstance(node, Named)} & restated
        powers = (node for node in nodes if isinstance(node, Apply) and node.function == "^")  # as in `a * x^k`
        within.update(*(power.args[1].unknowns & (restated - other.unknowns.keys()) for power in powers))
        if within or (is_reworded and (not fewer <= more or bool(fewer) != bool(more))):
            what = f"`{label}` has no Bayes factor, because `{name}` has an improper prior and another meaning there."
            raise InputError(what, "Give it a proper prior, and the hypothesis one that suits its own scale.")


def _roles(names: set[str], law: Law) -> Iterator[tuple[tuple[str, ...], Expr]]:
    """Each term that they are in, after the outcome's scale, the argument, any link, and the term's text."""

    def within(path: tuple[str, ...], total: Expr) -> Iterator[tuple[tuple[str, ...], Expr]]:
        for term in (term for term in terms(total) if names & term.unknowns and not isinstance(term, Law)):
            if isinstance(term, Apply) and len(term.args) == 1:
                yield from within((*path, term.function), term.args[0])
            else:
                yield (*path, "" if isinstance(term, Ref) else term.text), term

    laws = laws_in(law, inline_only=True)
    scales = [own.fixed["scale"] for own in laws if own.family is Rescaled]
    for role, argument in (pair for own in laws for pair in own.arguments.items()):
        yield from within((*scales, SAME_ROLES.get(role, role)), argument)


def _rows(model: Model) -> dict[str, bytes]:
    return {name: model.plates.rows[rows_of(name)].tobytes() for name in model.outcomes}


def bayes_factors(
    models: dict[str, Model], posterior: Posterior, settings: Inference
) -> tuple[dict[str, dict[str, float]], list[str]]:
    """The natural log of each Bayes factor, for the hypothesis, with its error; and what went wrong."""

    def evidence(model: Model) -> tuple[float | None, float, list[str]]:
        try:
            other = infer(model, replace(settings, method="auto"))
        except InputError as error:
            # Only enumeration can show that the data are impossible; a search that found nothing shows nothing.
            if isinstance(error, ImpossibleData) and model.is_all_discrete:
                return -math.inf, 0.0, []
            return None, 0.0, [problem.what for problem in error.problems]
        return other.log_normaliser, other.log_normaliser_error, other.problems

    factors, problems = {}, []
    for label, (log, error, troubles) in zip(
        models, parallel_map(evidence, list(models.values()), "Testing hypotheses")
    ):
        log_bf = math.nan if log is None or posterior.log_normaliser is None else log - posterior.log_normaliser
        factors[label] = {
            "log_bf": log_bf,
            "mcse": math.nan if math.isnan(log_bf) else math.hypot(error, posterior.log_normaliser_error),
        }
        problems += [f"Under the hypothesis `{label}`: {trouble}" for trouble in troubles]
    return factors, problems
