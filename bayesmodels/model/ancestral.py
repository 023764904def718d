"""Draws unknowns from their priors, each given its parents."""

from collections.abc import Collection, Mapping

import numpy as np

from bayesmodels.catalog import Family
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.real import Normal
from bayesmodels.errors import InputError
from bayesmodels.model.columns import As, Use
from bayesmodels.model.model import Model
from bayesmodels.model.steps import clock_of


def draw_from_priors(
    model: Model,
    values: Mapping[str, np.ndarray],
    count: int,
    rng: np.random.Generator,
    names: Collection[str] | None = None,
) -> dict[str, np.ndarray]:
    """`values`, with every unknown that it lacks, or those among `names`, drawn `count` times."""
    drawn = dict(values)

    def draw(name: str) -> None:
        if name in drawn:
            return
        unknown = model.unknowns[name]
        # Chains that rest on each other's past advance together.
        together = (
            [other for other in model.ancestors({name}) if name in model.ancestors({other})]
            if unknown.starts
            else [name]
        )
        together = [other for other in together if other not in drawn]
        for parent in model.unknowns:
            if parent not in together and any(parent in model.unknowns[other].parents for other in together):
                draw(parent)
        if unknown.starts:
            _draw_chains(model, together, drawn, count, rng)
        else:
            own = _sample(model, name, model.prior(name, drawn), rng, (count, model.plate_of(name).size))
            drawn[name] = np.sort(own) if unknown.ordered else own

    for name in model.unknowns:
        if names is None or name in names:
            draw(name)
    return drawn


def _draw_chains(
    model: Model, names: list[str], drawn: dict[str, np.ndarray], count: int, rng: np.random.Generator
) -> None:
    stages = []
    for name in names:
        drawn[name] = np.zeros((count, model.plate_of(name).size))
        clock = (
            Use(clock_of(model.plates.levels_plate(model.unknowns[name].key)), As.LEVEL)
            if model.unknowns[name].starts
            else None
        )
        if clock is None:
            raise InputError(
                f"`{name}` and a chain rest on each other.", "Make it a chain too.", model.unknowns[name].where
            )
        for factor in model.prior_factors(name):
            steps = factor.plate.values(clock)
            order = np.argsort(steps, kind="stable")
            stages += [
                (steps[own[0]], factor, own) for own in np.split(order, np.flatnonzero(np.diff(steps[order])) + 1)
            ]
    for _, factor, own in sorted(stages, key=lambda stage: stage[0]):
        at_step = factor.part(own)
        law = at_step.evaluator(drawn)(factor.law)
        members = at_step.positions(model.unknowns[factor.name].ref.at)
        drawn[factor.name][:, members] = _sample(model, factor.name, law, rng, (count, len(own)))


def _sample(model: Model, name: str, law: Family, rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    if not law.proper:
        what = f"`{name}` has an improper prior and no data, so nothing can be drawn from it."
        raise InputError(what, "Give it a proper prior.", model.unknowns[name].where)
    drawn = law.sample(rng, size)
    if isinstance(law, Normal | JointNormal):  # an sd of 0 has no density, but is how one simulates no effect
        return np.where(law.sd == 0, law.expectation(), drawn)
    return drawn
