"""What makes a level that the fit does not have the same one, wherever a question mentions it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesmodels.catalog.processes.remainder import mixed
from bayesmodels.catalog.real import Normal
from bayesmodels.data.dataset import ROW
from bayesmodels.model.columns import As
from bayesmodels.model.expr import Column, Expr, IndexMap, Unseen
from bayesmodels.model.plate_keys import NEW_DATA, Of

if TYPE_CHECKING:
    from bayesmodels.model.evaluate import Evaluator


def level_keys(evaluate: "Evaluator", at: IndexMap) -> np.ndarray:
    """A hash of each member's levels. Each table numbers its unseen labels in its own way, so their text counts."""
    if (key := ("level keys", at)) not in evaluate.plate.computed:
        keys = np.zeros(evaluate.plate.size, np.uint64)
        for subscript in at.args:
            codes = np.nan_to_num(evaluate.at_members(subscript), nan=-1).astype(np.int64)
            own = codes.astype(np.uint64)
            if name := _labelled(evaluate, subscript):
                labels = evaluate.plates.tables[evaluate.plate.key.owner].labels(name)
                is_unseen = codes >= len(evaluate.plates.columns.labels(name))
                own[is_unseen] = pd.util.hash_array(np.array([labels[code] for code in codes[is_unseen]], object))
            elif evaluate.plate.key.kind is Of.TABLE and any(use.way is As.ROW for use in subscript.uses):
                own += pd.util.hash_array(np.array([evaluate.plate.key.owner], object))
            keys = mixed(keys + own)
        evaluate.plate.computed[key] = keys
    return evaluate.plate.computed[key]


def level_ranks(keys: np.ndarray, rng: np.random.Generator, draws: int) -> np.ndarray:
    """Draws by keys, uniform between 0 and 1. Each depends on its own key alone."""
    bits = mixed(rng.integers(2**64, size=(draws, 1), dtype=np.uint64) ^ keys) >> np.uint64(12)
    return (bits + 0.5) / 2**52


def may_recur(evaluate: "Evaluator", node: Unseen) -> bool:
    """Whether another reference may lead to the same levels. If not, they can be drawn faster than by their ranks."""
    at, key, plates = node.ref.at, evaluate.plate.key, evaluate.plates
    if key.kind is not Of.TABLE or plates.columns.clocks.intersection(at.plate.indices):
        return True
    if len(at.args) > 1 and node.law.family is Normal:  # as in u[site, crop] - u[site, wheat]
        return True
    for index, subscript in zip(at.plate.indices, at.args):
        if (picked := subscript.constant) is None:
            is_only_way = {use.column for use in subscript.uses} in ({index}, {ROW})
        else:
            is_only_way = picked < len(plates.columns.labels(index))
        if index in plates.columns.shared or not is_only_way:
            return True
    others = [table.dataset for name, table in plates.tables.items() if name != key.owner]
    names = [_labelled(evaluate, subscript) for subscript in at.args]
    return key.owner != NEW_DATA and any(name in table for name in filter(None, names) for table in others)


def _labelled(evaluate: "Evaluator", subscript: Expr) -> str | None:
    """The column of a table that gives it, unless that is a clock, whose steps are numbered alike everywhere."""
    if evaluate.plate.key.kind is Of.TABLE and isinstance(subscript, Column) and subscript.way is As.LEVEL:
        return None if evaluate.plates.columns.counts_steps(subscript.name) else subscript.name
    return None
