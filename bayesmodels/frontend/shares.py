"""A share such as `w / sum(w, by=site)` adds up to 1 only while its sum runs over the rows that it is read at."""

import numpy as np
import pandas as pd

from bayesmodels.model import expr as e
from bayesmodels.model.columns import Columns
from bayesmodels.model.expr import Expr, Lookup, Reduce
from bayesmodels.model.plate_keys import ROWS_USED
from bayesmodels.model.plates import Plate


def denominators(expr: Expr, columns: Columns) -> dict[Lookup, Reduce]:
    """The model's sums of uncertain terms over rows, where it also reads a column that tells those terms apart."""
    nodes = list(e.walk(expr, inline_only=True))
    statements = [node for node in nodes if isinstance(node, e.Law) or (isinstance(node, e.Named) and node.name)]
    found = {}
    for node in nodes:
        if isinstance(node, Lookup) and isinstance(total := node.body, Reduce):
            if total.function == "sum" and total.plate == ROWS_USED and total.body.unknowns:
                own = {use for use in total.body.uses if not columns.is_constant_within(use, total.by.plate.indices)}
                if any(own & whole.uses and node in e.walk(whole, inline_only=True) for whole in statements):
                    found[node] = total
    return found


def has_fitted_terms(total: Reduce, table: Columns, fitted: Plate) -> bool:
    """Whether, in each group that it names, the table's rows are the very ones that `total` adds up."""
    read = total.body.uses | total.by.uses | (total.condition.uses if total.condition else set())
    if not (uses := sorted(filter(table.has, read))):
        return True  # it lacks the columns, which is the plainer complaint
    if not (table.fitted and all(map(table.fitted.has, uses))):
        return False
    ours, theirs = (pd.DataFrame({slot: own.values(use) for slot, use in enumerate(uses)}) for own in (table, fitted))
    if groups := [slot for slot, use in enumerate(uses) if use in total.by.uses]:
        theirs = theirs.merge(ours[groups].drop_duplicates())
    ours, theirs = (rows.sort_values(list(rows)) for rows in (ours, theirs))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-9, atol=0, equal_nan=True)
