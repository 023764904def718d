"""Refuses totals that miss the sites without a row in some year, or count bottles that were never filled."""

import numpy as np

from bayesmodels.data.types import Kind
from bayesmodels.model.columns import As, Columns, Use, combination_codes
from bayesmodels.model.expr import Expr, IndexMap, Named, Reduce, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of


def check_members_surveyed(model: Model, expr: Expr) -> None:
    for total in walk(expr):
        if isinstance(total, Reduce) and total.function == "sum" and total.plate.kind is Of.LEVELS:
            _check_none_made_up(model, total)
            for setting in walk(*total.children, inline_only=True):
                if isinstance(setting, Named) and setting.pinned:
                    _check_setting(model, total, setting)


def _check_none_made_up(model: Model, total: Reduce) -> None:
    """Every group has every step. So under `z[site, year]`, `dna[site, year, bottle]` has each bottle in each year."""
    columns, indices = model.columns, total.plate.indices
    chains = [unknown.key.indices for unknown in model.unknowns.values() if unknown.starts]
    outer = [own for own in chains if len(own) > 1 and set(own) < set(indices)]
    if not (outer and total.body.unknowns) or any(set(own) == set(indices) for own in chains):
        return
    if not all(index in columns.dataset for index in indices):
        return
    members = model.evaluator().selection(total).plate

    def has_row(own: tuple[str, ...]) -> np.ndarray:
        codes = [members.values(Use(index, As.LEVEL)) for index in own]
        counts = [len(columns.labels(index)) for index in own]
        return np.isin(combination_codes(codes, counts, members.size), columns.groups(own))

    if len(made_up := np.flatnonzero(has_row(outer[0]) & ~has_row(indices))):
        inner = next(index for index in indices if index not in outer[0])
        what = (
            f"`{total.text}` would count `{members.labels[made_up[0]]}`, which has no row: a lag gives it every step."
        )
        fix = f"Give each {inner} a label of its own, and index by {inner} alone. Or add rows with a blank outcome."
        raise total.error(what, fix)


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
