"""Refuses totals that miss the sites without a row in some year, or count bottles that were never filled."""

import numpy as np

from bayesmodels.data.types import Kind
from bayesmodels.model.columns import As, Columns, Use, combination_codes
from bayesmodels.model.expr import Expr, IndexMap, Named, Reduce, Ref, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of, PlateKey


def check_members_surveyed(model: Model, expr: Expr) -> None:
    for total in (node for node in walk(expr) if isinstance(node, Reduce) and node.plate.kind is Of.LEVELS):
        for node in walk(*total.children, inline_only=True):
            if isinstance(node, Ref) and model.columns.clocks.intersection(node.at.plate.indices):
                _check_none_made_up(model, total, node)
            if isinstance(node, Named) and node.pinned and total.function == "sum":
                _check_setting(model, total, node)


def _check_none_made_up(model: Model, total: Reduce, ref: Ref) -> None:
    """Every group has every step. So under `z[site, year]`, `dna[site, year, bottle]` has each bottle in each year."""
    if not (is_made_up := _made_up(model, ref.at.plate)).any():
        return
    members = model.evaluator(model.evaluator().selection(total).plate).at_members(ref.at)
    if len(counted := members[(members >= 0) & is_made_up[members]]):
        label = model.element_names(ref.name)[counted[0]]
        what = f"`{total.text}` would count `{label}`, which has no row: a lag gives every group every step."
        inner = [index for index in ref.at.plate.indices if index not in model.columns.clocks][-1]
        fix = f"Give each {inner} a label of its own, index by {inner} alone, and pick a step with by= or where=."
        raise total.error(what, f"{fix} If it did exist, add its row with a blank outcome.")


def _made_up(model: Model, key: PlateKey) -> np.ndarray:
    """The members with no row: of groups that each belong to one step, or within a chain's step that has rows."""
    columns, plate = model.columns, model.plates.levels_plate(key)
    chains = [unknown.key.indices for unknown in model.unknowns.values() if unknown.starts]
    group = tuple(index for index in key.indices if index not in columns.clocks)
    is_chain = any(set(own) == set(key.indices) for own in chains)
    if is_chain or not group or not all(index in columns.dataset for index in key.indices):
        return np.zeros(plate.size, bool)

    def has_row(indices: tuple[str, ...]) -> np.ndarray:
        codes, counts = [plate.codes[index] for index in indices], [len(columns.labels(index)) for index in indices]
        return np.isin(combination_codes(codes, counts, plate.size), columns.groups(indices))

    if all(columns.is_constant_within(Use(index, As.LEVEL), group) for index in key.indices):
        return ~has_row(key.indices)
    outer = [own for own in chains if len(own) > 1 and set(own) < set(key.indices)]
    return has_row(outer[0]) & ~has_row(key.indices) if outer else np.zeros(plate.size, bool)


def _check_setting(model: Model, total: Reduce, setting: Named) -> None:
    """In `sum(z(year=2021))`, only a forecast would count all the sites."""
    evaluate = model.evaluator(model.plates[total.plate])
    is_counted = evaluate.at_members(total.condition) != 0 if total.condition and total.condition.is_data else True
    for at in walk(setting, inline_only=True):
        if not (isinstance(at, IndexMap) and at.may_miss and at.plate.kind is Of.LEVELS) or at.plate.begins_late:
            continue
        picked = [index for index in at.plate.indices if index in setting.pinned]
        if at.is_lag or not any(_is_an_occasion(model.columns, index, at.plate.indices) for index in picked):
            continue
        if len(lacking := np.flatnonzero((evaluate.at_members(at) < 0) & is_counted)):
            index, first = picked[0], evaluate.plate.labels[lacking[0]]
            what = f"`{total.text}` would leave out each {total.plate} that has no row for that `{index}`"
            fix = "To count them all, give them rows with a blank outcome."
            fix += f" To count only the others, do not set `{index}`, but add by={index} or where=({index} == ...)."
            raise total.error(f"{what}, as `{first}`.", fix)


def _is_an_occasion(columns: Columns, index: str, indices: tuple[str, ...]) -> bool:
    """Picking a site leaves its own plots or years, which are all that is meant. A clock has no missing step."""
    others = tuple(own for own in indices if own != index)
    if index in columns.clocks or index not in columns.dataset or not others:
        return False
    if columns.is_constant_within(Use(index, As.LEVEL), others):
        return False
    return index != indices[0] or columns.dataset[index].kind is not Kind.LABEL
