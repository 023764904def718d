"""Refuses `sum(z(year=2021))` if some sites have no row in that year. Only a forecast would count them."""

import numpy as np

from bayesmodels.data.types import Kind
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.expr import Expr, IndexMap, Named, Reduce, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of


def check_none_left_out(model: Model, expr: Expr) -> None:
    for total in walk(expr):
        if isinstance(total, Reduce) and total.function == "sum" and total.plate.kind is Of.LEVELS:
            for setting in walk(*total.children, inline_only=True):
                if isinstance(setting, Named) and setting.pinned:
                    _check_setting(model, total, setting)


def _check_setting(model: Model, total: Reduce, setting: Named) -> None:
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
