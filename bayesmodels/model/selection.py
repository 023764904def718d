"""Which members a reduction runs over."""

from collections.abc import Callable

import numpy as np

from bayesmodels.model.branches import needed_at
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Expr, Forecast, IndexMap, Reduce, Unseen, walk
from bayesmodels.model.plate_keys import Of, rows_of
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Plate
from bayesmodels.records import frozen

type EvaluateData = Callable[[Expr, Plate], np.ndarray]

FEWEST_MEMBERS = {"sum": 0, "mean": 1, "min": 1, "max": 1, "sd": 2}


@frozen()
class Selection:
    members: np.ndarray
    plate: Plate
    """The same members, as a plate."""
    groups: np.ndarray
    """Each one's position on the plate of `by`."""
    exists: np.ndarray
    """For each position on that plate: whether it had a member, before `where=` was applied."""
    has_enough: np.ndarray
    """And whether it is left with enough for the reduction to have a value."""


def select(node: Reduce, plates: Plates, evaluate: EvaluateData) -> Selection:
    whole = plates[node.plate]
    is_kept = _exists(node, whole, plates, evaluate)
    groups = evaluate(node.by, whole)
    if node.is_data and not (is_given := whole.is_given).all():
        # A summary of the data leaves out added rows, except in a group that has no others.
        is_kept &= is_given | ~np.isin(groups, groups[is_given])
    exists = np.bincount(groups[is_kept & (groups >= 0)], minlength=plates[node.by.plate].size) > 0
    if node.condition:
        _check_complete(node, node.condition, whole, is_kept)
        if node.condition.is_data:
            holds = evaluate(node.condition, whole)
            if np.isnan(holds[is_kept]).any():
                what = f"`{node.condition.text}` is neither true nor false in some of the data."
                raise node.condition.error(what, "Look for a log or a root of a negative number, or for 0 / 0.")
            is_kept &= holds != 0
    for part in (node.body, node.by):
        _check_complete(node, part, whole, is_kept)
    members = np.flatnonzero(is_kept & (groups >= 0))
    has_enough = np.bincount(groups[members], minlength=len(exists)) >= FEWEST_MEMBERS[node.function]
    plate = whole if len(members) == whole.size else whole.part(members)
    return Selection(members, plate, groups[members], exists, has_enough)


def _exists(node: Reduce, plate: Plate, plates: Plates, evaluate: EvaluateData) -> np.ndarray:
    """Not where an outcome that it reads is blank, nor where a lag or a picked level leads nowhere."""
    parts = [node.body, node.condition] if node.condition else [node.body]
    is_kept = np.ones(plate.size, dtype=bool)
    for use in {use for part in parts for use in part.uses}:
        if use.way is not As.ROW and rows_of(use.column) in plates.rows:
            is_kept &= ~np.isnan(plate.values(use))
    nodes = list(walk(*parts, inline_only=True))
    drawn = {node.ref.at for node in nodes if isinstance(node, Unseen | Forecast)}
    partial = [node for node in nodes if isinstance(node, IndexMap) and node.may_miss and node not in drawn]
    for part in parts if partial else ():
        needed = needed_at(part, lambda test: evaluate(test, plate))
        for index_map in (at for at in partial if at in needed):
            is_kept &= _is_reached(index_map, plate, evaluate) | _has_gap(index_map.uses, plate) | ~needed[index_map]
    return is_kept


def _is_reached(at: IndexMap, plate: Plate, evaluate: EvaluateData) -> np.ndarray:
    """A table's row is passed over only for a lag before the first step, and not for an unseen group or step."""
    if plate.key.kind is Of.TABLE and not at.plate.begins_late:
        return np.all([evaluate(subscript, plate) >= 0 for subscript in at.args], axis=0)
    return evaluate(at, plate) >= 0


def _has_gap(uses: frozenset[Use], plate: Plate) -> np.ndarray:
    return np.any([np.zeros(plate.size, bool), *(np.isnan(plate.values(use)) for use in uses)], axis=0)


def _check_complete(node: Reduce, part: Expr, plate: Plate, is_kept: np.ndarray) -> None:
    for use in sorted(part.uses):
        if len(gaps := np.flatnonzero(is_kept & np.isnan(plate.values(use)))):
            fix = f"`{node.text}` runs over these too. Fill it in, or remove them."
            raise plate.error(use.column, "is missing", gaps, fix)
