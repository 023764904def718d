"""Evaluates an unknown function: from its hidden unknowns where it was fitted, and elsewhere by a draw given them."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesmodels.arrays import Array, broadcast, is_known, take
from bayesmodels.catalog.processes import GP, Basis, Locations
from bayesmodels.catalog.processes.extension import Extension
from bayesmodels.catalog.processes.remainder import Remainder
from bayesmodels.catalog.processes.spline import Design, positions
from bayesmodels.errors import InputError
from bayesmodels.model.expr import Smooth
from bayesmodels.model.new_levels import level_keys
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.processes import trend_of, values_of
from bayesmodels.records import frozen

if TYPE_CHECKING:
    from bayesmodels.model.evaluate import Evaluator


class NotFitted(InputError):
    """A function is read where it has to be drawn, which Symbols cannot be."""


def function_values(evaluate: "Evaluator", node: Smooth) -> Array:
    structure = evaluate.plates.layouts[node.name].structure
    if isinstance(structure, Locations):
        return _surface(evaluate, node, structure)
    if node.args[0].is_data:
        return _curve(evaluate, node, structure)
    groups = np.maximum(evaluate.at_members(node.at), 0)
    return structure.at_unknown_phase(evaluate.values[values_of(node.name)], evaluate(node.args[0]), groups)


def read_points(evaluate: "Evaluator", node: Smooth) -> tuple[np.ndarray, np.ndarray]:
    """Members by columns, and each member's group: -1 if it has no value, and past the fitted ones for a new group."""
    points = np.column_stack([evaluate.at_members(arg) for arg in node.args]).astype(float)
    groups = np.array(evaluate.at_members(node.at), dtype=np.int64)
    if node.new_law and len(new := np.flatnonzero(groups < 0)):
        numbers = level_keys(evaluate, node.at)[new] >> np.uint64(2)  # with room to spare in a signed integer
        groups[new] = evaluate.plates[node.at.plate].size + numbers.astype(np.int64)
    is_lost = ~np.isfinite(points).all(axis=1) | (groups < 0)
    return np.where(is_lost[:, None], 0.0, points), np.where(is_lost, -1, groups)


def _law_at_members(evaluate: "Evaluator", node: Smooth, fitted: Array) -> Any:
    """A fitted group's, which no setting and no row of a table changes."""
    if not is_known(fitted):
        raise NotFitted(f"`{node.name}` is read where the model does not fit it.", "Ask for it in a question.")
    groups = np.maximum(evaluate.at_members(node.at), 0)
    return evaluate.on(evaluate.plates[node.at.plate])(node.law).map(lambda array: take(array, groups))


def _blanked(values: Array, is_lost: np.ndarray) -> Array:
    return np.where(is_lost, np.nan, values) if is_lost.any() and is_known(values) else values


@frozen(eq=False)
class _CurvePoints:
    u: np.ndarray
    is_lost: np.ndarray
    is_new: np.ndarray
    groups: np.ndarray
    """Each member's position among the fitted groups and then `new_groups`."""
    new_groups: np.ndarray
    design: Design
    remainder: Remainder | None

    @staticmethod
    def of(evaluate: "Evaluator", node: Smooth, basis: Basis) -> "_CurvePoints":
        points, groups = read_points(evaluate, node)
        u, count = positions(points[:, 0], basis.span), basis.group_count
        groups[~np.isfinite(u)] = -1  # too far out to be placed
        u[groups < 0] = 0
        new = np.unique(groups[groups >= count])
        own = np.where(groups < count, np.maximum(groups, 0), count + np.searchsorted(new, groups))
        design = Design.at(basis, u, own, count + len(new))
        return _CurvePoints(u, groups < 0, groups >= count, own, new, design, basis.remainder_at(u, groups))


def _curve(evaluate: "Evaluator", node: Smooth, basis: Basis) -> Array:
    if (key := (node, basis)) not in evaluate.plate.computed:
        evaluate.plate.computed[key] = _CurvePoints.of(evaluate, node, basis)
    points: _CurvePoints = evaluate.plate.computed[key]
    terms = []
    if (name := trend_of(node.name)) in node.parts:
        slopes = _with_new_groups(evaluate, points, name, 1)
        terms.append(_scaled_if_new(evaluate, node, points, "trend", take(slopes, points.groups) * (points.u - 0.5)))
    if (name := values_of(node.name)) in node.parts:
        weights = _with_new_groups(evaluate, points, name, basis.width)
        terms.append(_scaled_if_new(evaluate, node, points, "bend", points.design.times(weights)))
        if points.remainder:
            bend = _law_at_members(evaluate, node, weights).bend
            if node.new_law:
                bend = np.where(points.is_new, evaluate(node.new_law).bend, bend)
            terms.append(bend * points.remainder.draw(evaluate.rng(name, "remainder"), len(np.atleast_2d(weights))))
    return _blanked(sum(terms[1:], terms[0]), points.is_lost)


def _with_new_groups(evaluate: "Evaluator", points: _CurvePoints, name: str, width: int) -> Array:
    """The hidden unknown `name`, and after it `width` standard Normals for each new group."""
    fitted = evaluate.values[name]
    drawn = [evaluate.rng(name, group).standard_normal((len(fitted), width)) for group in points.new_groups.tolist()]
    return np.hstack([fitted, *drawn]) if drawn else fitted


def _scaled_if_new(evaluate: "Evaluator", node: Smooth, points: _CurvePoints, role: str, values: Array) -> Array:
    """Member by member, since those of one new group may differ in a column that its prior reads."""
    if not node.new_law:
        return values
    return values * np.where(points.is_new, getattr(evaluate(node.new_law), role), 1.0)


def _surface(evaluate: "Evaluator", node: Smooth, locations: Locations) -> Array:
    if (key := (node, locations)) not in evaluate.plate.computed:
        points, groups = read_points(evaluate, node)
        members = locations.locate(points, groups)
        new = _sharing_a_prior(evaluate, node, groups, np.flatnonzero((members < 0) & (groups >= 0)))
        evaluate.plate.computed[key] = points, groups, members, new
    points, groups, members, new = evaluate.plate.computed[key]
    fitted = evaluate.values[values_of(node.name)]
    values = take(fitted, np.maximum(members, 0))
    if new:
        law, values = _law_at_members(evaluate, node, fitted), np.array(broadcast(values, groups.shape))
        for own in new:
            group = int(groups[own[0]])
            is_new_group = group >= evaluate.plates[node.at.plate].size
            at_members = evaluate(node.new_law) if node.new_law and is_new_group else law
            of_group = at_members.map(lambda array: take(array, own[:1]))  # noqa: B023
            values[..., own] = _drawn(evaluate, node, of_group, group, points, own)
    return _blanked(values, groups < 0)


def _sharing_a_prior(evaluate: "Evaluator", node: Smooth, groups: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    """The members, split by their group and by the columns that a new group's prior reads."""
    read = [evaluate.plate.values(use) for use in sorted(node.new_law.uses)] if node.new_law else []
    table = pd.DataFrame(dict(enumerate([groups, *read]))).iloc[members]
    return [members[own] for own in table.groupby(list(table), dropna=False).indices.values()]


def _drawn(evaluate: "Evaluator", node: Smooth, law: GP, group: int, points: np.ndarray, own: np.ndarray) -> np.ndarray:
    """At the members `own`, given the fitted values and all that this evaluator has drawn: so they are one surface."""
    fitted, members = np.atleast_2d(evaluate.values[values_of(node.name)]), law.structure.members_of(group)
    # One question may give a new group several sds or lengths, and each then has a surface of its own.
    surface = node.name, group, b"" if len(members) else np.append(law.sd, law.length).tobytes()
    earlier, drawn = evaluate.surfaces.get(surface, (None, fitted[:, :0]))
    if (key := (node, own[0], earlier)) not in evaluate.plate.computed:
        known = earlier.points if earlier else law.structure.points[members]
        evaluate.plate.computed[key] = Extension.to(points[own], known, _members_in_all(evaluate))
    extension: Extension = evaluate.plate.computed[key]

    def values_at(places: np.ndarray) -> np.ndarray:
        if (is_fitted := places < len(members)).all():
            return np.take(fitted, members[places], axis=1)
        values = np.take(drawn, np.maximum(places - len(members), 0), axis=1)
        values[:, is_fitted] = fitted[:, members[places[is_fitted]]]
        return values

    if extension.conditionals:
        rng = evaluate.rng(node.name, group, drawn.shape[1])
        drawn = np.hstack([drawn, extension.draw(law, values_at(extension.read), rng)])
        evaluate.surfaces[surface] = extension, drawn
    return values_at(extension.wanted)


def _members_in_all(evaluate: "Evaluator") -> int:
    """A table that is taken a few rows at a time counts as a whole."""
    key = evaluate.plate.key
    return evaluate.plates[key].size if key.kind is Of.TABLE else evaluate.plate.size
