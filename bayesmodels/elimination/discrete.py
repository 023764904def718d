"""Arranges discrete unknowns into steps, from the outermost plate inwards (Obermeyer and others 2019)."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bayesmodels.elimination.chain import Chain
from bayesmodels.elimination.histories import Lagged
from bayesmodels.elimination.states import FIRST_WIDTH, GROWTH, MAX_CELLS, reach_of, shared_states, states_under
from bayesmodels.elimination.step import Step, members_around
from bayesmodels.elimination.summed import Summed
from bayesmodels.errors import InputError, listing
from bayesmodels.model.columns import As, Use
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of, PlateKey
from bayesmodels.model.plates import Plate
from bayesmodels.model.steps import Timeline

WIDENINGS_LEFT = 3
"""Room is left to widen a first window this often, which is how it is checked."""


def discrete_steps(model: Model, names: list[str], factors: list[Factor]) -> list[Step]:
    """One step for each set of the discrete unknowns `names` that share factors."""
    groups = [{name} for name in names]
    for factor in factors:
        if touching := [group for group in groups if group & factor.unknowns]:
            groups = [group for group in groups if group not in touching] + [set().union(*touching)]
    return [discrete_step(model, [name for name in names if name in group], factors) for group in groups]


def discrete_step(model: Model, names: list[str], factors: list[Factor]) -> Step:
    own = [factor for factor in factors if not factor.unknowns.isdisjoint(names)]
    where, shown = model.unknowns[names[0]].where, listing(f"`{name}`" for name in names)
    keys = sorted(
        dict.fromkeys(model.unknowns[name].key for name in names),
        key=lambda key: _size_of_units(model, key, names, own),
    )
    for key in keys:
        if step := _with_outermost(model, key, names, own):
            if step.work > MAX_CELLS:
                what = f"summing out {shown} takes {step.work:,} states times rows: more than {MAX_CELLS:,}."
                raise InputError(what, "Give them fewer possible values, or use a continuous unknown.", where)
            return step
    if len(keys) > 1 and not any(factor.pooled.intersection(names) for factor in own):
        what = f"the discrete unknowns {shown} act together, but their plates cross, so they cannot be summed out."
        fix = "One must be nested in the other. Or write one's probability in its place, or make it continuous."
        raise InputError(what, fix, where)
    what = f"{shown} cannot be summed out one group at a time, because a line of the model uses other groups' values."
    raise InputError(
        what, "Use sums of it and single levels only in questions, or in definitions that feed nothing.", where
    )


def _size_of_units(model: Model, key: PlateKey, names: list[str], factors: list[Factor]) -> int:
    is_chain = _is_chain([name for name in names if model.unknowns[name].key == key], model, factors)
    return (model.groups_of(key) if is_chain else model.plates[key]).size


def _is_chain(names: Collection[str], model: Model, factors: list[Factor]) -> bool:
    is_lagged = any(ref.name in names and ref.at.is_lag for factor in factors for ref in factor.refs)
    return is_lagged or any(model.unknowns[name].starts for name in names)


def _with_outermost(model: Model, key: PlateKey, names: list[str], factors: list[Factor]) -> Step | None:
    """None unless each factor, with all the unknowns that it reads, lies within one member of the plate `key`."""
    outer = [name for name in names if model.unknowns[name].key == key]
    finer = [name for name in names if name not in outer]
    direct = [factor for factor in factors if factor.unknowns.isdisjoint(finer)]
    nested = [factor for factor in factors if factor not in direct]
    member_of = {name: _positions_within(model, model.plate_of(name), key) for name in names}
    if key.kind is Of.ENTRIES or not all(_lies_in_one_member(factor, member_of) for factor in nested):
        return None
    room = MAX_CELLS // sum(factor.work for factor in factors)
    if _is_chain(outer, model, factors):
        timeline = Timeline(model.plates.levels_plate(key))
        if not all(Lagged.of(factor, outer, timeline) for factor in direct):
            return None
        states = {name: shared_states(name, model, room) for name in outer}
        inner = tuple(discrete_steps(model, finer, nested))
        return Chain(outer, model.groups_of(key), direct, states, timeline, inner=inner)
    if not all(_lies_in_one_member(factor, member_of) for factor in direct):
        return None
    states = {name: states_under(name, model.priors[name], room) for name in outer}
    step = Summed(outer, model.plates[key], direct, states, inner=tuple(discrete_steps(model, finer, nested)))
    windows = [name for name in outer if states[name].is_window]
    for name in windows:
        widest = FIRST_WIDTH * (MAX_CELLS / step.work) ** (1 / len(windows)) / GROWTH**WIDENINGS_LEFT
        states = states | {name: replace(states[name], reach=min(reach_of(name, model.priors[name], factors), widest))}
    return replace(step, states=states)


def _positions_within(model: Model, plate: Plate, key: PlateKey) -> np.ndarray | None:
    """For each member of `plate`, the one member of the plate `key` that it lies in. None if they are not nested."""
    if plate.key == key:
        return np.arange(plate.size)
    if plate.key.kind is Of.GAPS:
        is_nested = key.kind is Of.LEVELS
    else:
        is_settled = (
            model.columns.is_constant_within(Use(index, As.LEVEL), plate.key.indices) for index in key.indices
        )
        is_nested = key.kind is plate.key.kind is Of.LEVELS and all(is_settled)
    positions = members_around(model.plates, plate, key) if is_nested else None
    return positions if positions is not None and positions.min() >= 0 else None


def _lies_in_one_member(factor: Factor, member_of: dict[str, np.ndarray | None]) -> bool:
    found = []
    for ref in (ref for ref in factor.refs if ref.name in member_of):
        if (members := member_of[ref.name]) is None:
            return False
        found.append(members[factor.positions(ref.at)])
    return factor.pooled.isdisjoint(member_of) and all(np.array_equal(found[0], other) for other in found[1:])
